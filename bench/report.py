"""What the benchmark prints."""

import sys

from bench import machine
from bench.measure import output_of
from bench.results import Result
from tests.support.postgres import find_program

HEADER = [
    "| Case | Contestant | Rows | Seconds | Range | Rows/s | CPU s | Peak RSS, MiB | Ratio | Target | Result |",
    "|---|---|--:|--:|--:|--:|--:|--:|--:|---|---|",
]
LEGEND = """\
Seconds and CPU seconds are medians, and the range is that of the seconds. CPU is the whole machine's, both servers
included. Peak RSS is the largest client process in any run, blank where there is none larger than the benchmark's own.
The ratio is speed, as a multiple of the line with 1.00×."""


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def markdown(results: dict[str, list[Result]], rows: int, runs: int) -> str:
    """The table of every case's results, and what they were measured on."""
    lines = [_line(case, result) for case, case_results in results.items() for result in case_results]
    postgres_version = output_of([find_program("postgres"), "--version"]).split()[2]
    duckdb_version = output_of([find_program("duckdb"), "--version"]).split()[0].removeprefix("v")
    conditions = (
        f"{machine.describe()}; PostgreSQL {postgres_version} with fsync on, DuckDB {duckdb_version}; "
        f"`python -m bench {' '.join(results)} --rows {rows} --runs {runs}`."
    )
    return "\n".join([*HEADER, *lines, "", conditions, "", LEGEND])


def _line(case: str, result: Result) -> str:
    seconds = [run.seconds for run in result.runs]
    cells = [
        case,
        result.contestant,
        f"{result.rows:,}",
        f"{result.seconds:.2f}",
        f"{min(seconds):.2f}–{max(seconds):.2f}" if len(seconds) > 1 else "",
        f"{result.rows / result.seconds:,.0f}",
        f"{result.cpu_seconds:.1f}",
        "" if result.peak_rss_bytes is None else f"{result.peak_rss_bytes / 2**20:,.0f}",
        "" if result.ratio is None else f"{result.ratio:.2f}×",
        "" if result.verdict is None else result.verdict.target,
        "" if result.verdict is None else ("met" if result.verdict.met else "**missed**"),
    ]
    return f"| {' | '.join(cells)} |"
