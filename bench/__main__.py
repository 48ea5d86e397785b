"""The command line."""

import argparse
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from bench import chart, records, report
from bench.cases import CASES
from bench.errors import BenchmarkError, NotInstalledError
from bench.results import Entry, Figure
from bench.testbed import Testbed

MIN_ROWS = 10_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Times Spile and its peers in turns, checks every result and prints Markdown tables.",
        epilog="SPILE_BINARY names the program (default: build/spile); servers and files go under TMPDIR. "
        "Exits 1 if a contestant fails or its result is wrong; a missed target is only reported.",
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}, or what goes before a slash (default: all)")
    add("--rows", type=int, default=1_000_000, metavar="N", help="table size (default: %(default)s)")
    add("--runs", type=int, default=3, metavar="N", help="runs of each (default: %(default)s)")
    add(
        "--results", type=Path, metavar="FILE", help="keep each case's results in this file, and report all that it has"
    )
    add("--missing", action="store_true", help="run only the cases that the file of --results lacks")
    add("--report-only", action="store_true", help="run no case")
    add("--chart", type=Path, metavar="FILE", help="draw the results against their targets, as SVG")
    arguments = parser.parse_args()
    for name in arguments.cases:
        if not named(name):
            parser.error(f"no case is named {name}: choose from {', '.join(CASES)}")
    if arguments.rows < MIN_ROWS or arguments.rows % 1000:
        parser.error(f"--rows must be whole thousands, and at least {MIN_ROWS}")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if (arguments.missing or arguments.report_only) and not arguments.results:
        parser.error("--missing and --report-only need --results")
    return arguments


def named(name: str) -> list[str]:
    return [case for case in CASES if name in (case, case.partition("/")[0])]


def run_case(case: str, testbed: Testbed) -> Sequence[Entry]:
    report.progress(case)
    began = time.monotonic()
    try:
        entries = CASES[case](testbed)
    except NotInstalledError as error:
        entries = [Figure(f"Skipped: {error}", "")]
    report.progress(f"  {case} took {time.monotonic() - began:.0f} s")
    return entries


def main() -> int:
    arguments = parse_arguments()
    # Being terminated must remove the servers and files, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    known = records.read(arguments.results) if arguments.results else {}
    chosen = dict.fromkeys(case for name in arguments.cases or CASES for case in named(name))
    to_run = [case for case in chosen if not arguments.report_only and not (arguments.missing and case in known)]
    try:
        with ExitStack() as resources:
            testbed = Testbed(resources, arguments.rows, arguments.runs)
            for case in to_run:
                known[case] = records.Record(records.conditions(testbed.rows, testbed.runs), run_case(case, testbed))
                if arguments.results:
                    records.write(known, arguments.results)
    except BenchmarkError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("cancelled", file=sys.stderr)
        return 1
    finally:
        # A late failure does not cost the cases that have finished.
        if in_order := {case: known[case] for case in CASES if case in known}:
            print(report.markdown(in_order))
            if arguments.chart:
                arguments.chart.write_text(chart.svg(in_order))
    return 0


if __name__ == "__main__":
    sys.exit(main())
