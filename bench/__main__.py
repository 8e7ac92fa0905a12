"""Measure Taskyard against Hermes, and print a Markdown table. Progress goes to standard error."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from bench import machine, report
from bench.measuring import BenchError
from bench.rows import ONLY_WHEN_NAMED, ROWS, WITH_CLAUDE
from bench.sides import Arena


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    choices = f"{', '.join(ROWS)} (default: all but {', '.join(ONLY_WHEN_NAMED)})"
    parser.add_argument("rows", metavar="ROW", nargs="*", help=choices)
    parser.add_argument(machine.ISOLATED, action="store_true", dest="isolated", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"Unknown row {unknown[0]!r}. Choose from: {', '.join(ROWS)}.")
    chosen = options.rows or [name for name in ROWS if name not in ONLY_WHEN_NAMED]

    if options.isolated:
        machine.bring_loopback_up()
    else:
        machine.install()
        if any(name in WITH_CLAUDE for name in chosen):
            machine.install_claude()
        machine.restart_isolated_if_possible()

    setting = machine.describe(isolated=options.isolated)
    results = []
    try:
        # Not in /tmp: that is often in memory, where syncing costs nothing.
        with tempfile.TemporaryDirectory(prefix="bench-", dir=machine.TOOLS) as stock:
            for name in chosen:
                print(f"Measuring {name}...", end=" ", file=sys.stderr, flush=True)
                started = time.monotonic()
                with tempfile.TemporaryDirectory(dir=stock) as folder:
                    results += ROWS[name](Arena(Path(folder), Path(stock)))
                print(f"{time.monotonic() - started:.0f} s", file=sys.stderr)
    finally:
        if results:
            print(f"\n{report.table(results)}\n\n{setting}")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"\nThe benchmark failed. {error}")
