"""The `service` verbs."""

from argparse import Namespace

from taskyard.board.glancing import existing_home, permit_person
from taskyard.cli.verbs import Call, flag, verb
from taskyard.config.home import Home, locate
from taskyard.dispatch import service
from taskyard.dispatch.service import ManagerFailed


@verb(
    flag("--dry-run", "print the file, and change nothing"),
    flag("--no-start", "start it at the next login, not now"),
    examples="kanban service install --dry-run\nkanban service install",
)
def service_install(call: Call, options: Namespace) -> None:
    """Keep `kanban serve` running, as a systemd user unit or a launchd agent.

    It uses this home, this Python and your present PATH; run it again when one of them changes. Workers go on
    when the service stops or restarts.
    """
    permit_person("install the service")
    unit = service.for_home(locate())
    unit.is_installed()
    home = existing_home() if options.dry_run else Home()
    warnings = unit.warnings(home) if home else []
    call.out.warn(*warnings)
    started = not (options.dry_run or options.no_start)
    report = {
        "name": unit.name,
        "path": str(unit.path),
        "text": unit.text(),
        "warnings": warnings,
        "dry_run": options.dry_run,
        "started": started,
    }
    if options.dry_run:
        call.out.note(f"Would write {unit.path}:")
        call.out.result(report, unit.text().rstrip())
        return
    unit.write()
    try:
        unit.activate(start=started)
    except ManagerFailed as error:
        raise ManagerFailed(
            f"Wrote {unit.path}, but it is not in use: {error} Run `kanban service install` again from a full "
            f"login session. {unit.lingering} With no service manager, use `nohup kanban serve >> kanban.log 2>&1 &`."
        ) from None
    state = "is started" if started else "will start at your next login"
    lines = [f"Wrote {unit.path}", f"{unit.name} {state}. Its log: {unit.logs}", unit.lingering]
    call.out.result(report, "\n".join(lines))


@verb(examples="kanban service uninstall")
def service_uninstall(call: Call, options: Namespace) -> None:
    """Stop this home's service and remove its file. Workers go on."""
    permit_person("uninstall the service")
    unit = service.for_home(locate())
    warnings = []
    if installed := unit.is_installed():
        try:
            unit.deactivate()
        except ManagerFailed as error:
            warnings.append(f"{error} `kanban doctor` tells whether a dispatcher is still running.")
        unit.remove()
    call.out.warn(*warnings)
    call.out.result(
        {"name": unit.name, "path": str(unit.path), "removed": installed, "warnings": warnings},
        f"Removed {unit.path}. Workers go on." if installed else f"No service is installed for {unit.home}.",
    )
