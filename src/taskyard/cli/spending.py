"""Verbs for usage and budgets."""

from argparse import Namespace

from taskyard.board.accounting import GROUPINGS, Line
from taskyard.board.allowances import Allowance
from taskyard.board.spending import BudgetChange
from taskyard.cli.verbs import Call, arg, flag, verb
from taskyard.model import amounts, views
from taskyard.model.errors import InvalidInput, Refused
from taskyard.model.records import Amounts

_FILTERS = ("by", "since", "profile", "tenant")
_FIGURES = ("input_tokens", "output_tokens", "cached_tokens", "cost", "resets")
_WHOSE = (
    arg("task_id", metavar="ID", nargs="?", help="a task, with all that it creates"),
    arg("--profile", metavar="PROFILE", help="each day of a profile, over all boards"),
    arg("--tenant", metavar="NAME", help="each day of a tenant on this board"),
)


@verb(
    arg("task_id", metavar="ID", nargs="?", help="only this task and all that it created; in a run, its own"),
    arg("--by", choices=GROUPINGS, help="a row for each (default: profile, or task with an ID)"),
    arg("--since", metavar="TIME", help="runs started since: today, 7d or 2030-06-01"),
    arg("--profile", metavar="PROFILE", help="only this profile's runs"),
    arg("--tenant", metavar="NAME", help="only this tenant's"),
    flag("--report", "as a worker: record the run's totals so far, from the flags below"),
    arg("--input-tokens", metavar="N", help="cached ones included"),
    arg("--output-tokens", metavar="N", help="reasoning included"),
    arg("--cached-tokens", metavar="N", help="the part of the input that was read from a cache"),
    arg("--cost", metavar="USD", help="in US dollars, such as 0.42"),
    arg("--resets", metavar="TIME", help="before exit 75: when the rate limit ends, such as 20m or Unix seconds"),
    examples="""
        kanban usage --by day --since 7d
        kanban usage t_1a2b3c4d
        kanban usage --report --input-tokens 12000 --output-tokens 800 --cost 0.05
    """,
)
def usage(call: Call, options: Namespace) -> None:
    """Show tokens and cost, or report a worker's own."""
    given = vars(options)
    for name in _FILTERS if options.report else _FIGURES:
        if given[name] is not None:
            goes = "does not go" if options.report else "goes"
            raise InvalidInput(f"--{name.replace('_', '-')} {goes} with --report.", code="usage")
    board, out = call.board, call.out
    if options.report:
        run = board.report_usage(options.task_id, **{name: given[name] for name in _FIGURES})
        if run.over_budget:
            raise Refused(f"Recorded, and run {run.id} has ended. Stop and exit. {run.error}", code="budget_spent")
        out.result(views.run(run), f"Run {run.id}: {run.usage.spelled() if run.usage else 'recorded'}")
        return
    task_id = board.actor.task_id if options.task_id is None else options.task_id
    report = board.usage(task_id, **{name: given[name] for name in _FILTERS})
    if out.as_json:
        out.json(report.as_json())
    else:
        lines = [*report.lines, report.total._replace(key="total")] if len(report.lines) > 1 else report.lines
        out.table((report.by.upper(), "RUNS", "INPUT", "OUTPUT", "COST"), list(map(_row, lines)), "No such runs.")
    out.warn(*report.warnings)


def _row(line: Line) -> tuple[object, ...]:
    def known(figure: str, missing: int) -> str:
        return "unknown" if missing == line.runs else f"at least {figure}" if missing else figure

    tokens = (known(f"{count:,}", line.runs_without_tokens) for count in line.usage[:2])
    cost = known(line.usage.spelled_cost(), line.runs_without_cost)
    if 0 < line.runs_without_cost < line.runs:
        cost += f" (unknown for {amounts.spell('runs', line.runs_without_cost)})"
    return line.key, line.runs, *tokens, cost


@verb(examples="kanban budget list")
def budget_list(call: Call, options: Namespace) -> None:
    """List budgets, with what is used of each."""
    found = call.board.budgets()
    if call.out.as_json:
        return call.out.json([each.as_json() for each in found])
    rows = [
        (
            each.whose,
            "day" if each.until_ms else "life",
            _used(each) + f"; spent: {each.raise_command}" * bool(each.spent),
        )
        for each in found
    ]
    return call.out.table(("BUDGET", "PER", "USED"), rows, "No budgets. `kanban budget set` adds one.")


def _used(allowance: Allowance) -> str:
    return ", ".join(
        f"{'unknown' if used is None else amounts.spell(unit, used).split()[0]} of {amounts.spell(unit, limit)}"
        for unit, limit, used in zip(Amounts._fields, allowance.budget.limits, allowance.used, strict=True)
        if limit
    )


@verb(
    *_WHOSE,
    arg("--tokens", metavar="N", help="input and output together, such as 500k or 2M"),
    arg("--cost", metavar="USD", help="US dollars of reported cost, such as 1.50"),
    arg("--runs", metavar="N", help="runs started"),
    examples="""
        kanban budget set t_1a2b3c4d --tokens 2M
        kanban budget set --profile claude --cost 20 --runs 100
        kanban budget set --board default --tokens 50M
    """,
)
def budget_set(call: Call, options: Namespace) -> None:
    """Set or raise a budget.

    With no task, profile or tenant, it is for each day of the board. Limits that you leave out stay as they were.
    """
    limits = {unit: getattr(options, unit) for unit in Amounts._fields}
    _say(call, call.board.set_budget(options.task_id, profile=options.profile, tenant=options.tenant, **limits))


@verb(
    *_WHOSE,
    *(flag(f"--{unit}", f"only its limit on {unit}") for unit in Amounts._fields),
    examples="kanban budget unset t_1a2b3c4d\nkanban budget unset --profile claude --cost",
)
def budget_unset(call: Call, options: Namespace) -> None:
    """Remove a budget, or some of its limits."""
    units = [unit for unit in Amounts._fields if getattr(options, unit)]
    _say(call, call.board.unset_budget(options.task_id, profile=options.profile, tenant=options.tenant, units=units))


def _say(call: Call, change: BudgetChange) -> None:
    allowance, released, warnings = change
    heading = f"{'Daily budget' if allowance.until_ms else 'Budget'} of {allowance.whose}: {_used(allowance) or 'none'}"
    call.out.result(
        allowance.as_json() | {"released": [task.id for task in released], "warnings": warnings},
        "\n".join([heading, *(f"Released {task.id}" for task in released)]),
    )
    call.out.warn(*warnings)
