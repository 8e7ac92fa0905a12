"""`kanban doctor`."""

from argparse import Namespace
from collections import Counter

from taskyard.cli.console import cell
from taskyard.cli.verbs import Call, verb
from taskyard.dispatch.doctor import examine


@verb(examples="kanban doctor\nkanban doctor --board default --json")
def doctor(call: Call, options: Namespace) -> int:
    """Check the install, the settings, each profile and each board.

    It changes nothing and starts no agent. Exits 1 if it finds a problem; warnings alone exit 0.
    """
    out, findings = call.out, []
    for finding in examine(call.slug):
        findings.append(finding)
        if not out.as_json:  # One by one, since a large board takes a while.
            out.line(f"{finding.status:<8} {finding.check:<16} {cell(finding.message)}")
            if finding.next_step:
                out.line(f"{'':<25} -> {finding.next_step}")
            out.out.flush()
    counts = Counter(finding.status for finding in findings)
    out.result(
        {"ok": not counts["problem"], "checks": [finding._asdict() for finding in findings]},
        f"\nProblems: {counts['problem']}. Warnings: {counts['warning']}.",
    )
    return int(counts["problem"] > 0)
