"""What the benchmark prints."""

import sys
from collections.abc import Sequence

from bench import machine
from bench.measure import output_of
from bench.results import Figure, Result, Verdict
from tests.support.postgres import find_program

HEADER = [
    "| Case | Contestant | Rows | Seconds | Range | Rows/s | CPU s | Peak RSS, MiB | Ratio | Target | Result |",
    "|---|---|--:|--:|--:|--:|--:|--:|--:|---|---|",
]
FIGURE_HEADER = ["| Case | Measure | Value | Target | Result |", "|---|---|--:|---|---|"]
LEGEND = """\
Seconds and CPU seconds are medians, and the range is that of the seconds. CPU is the whole machine's, both servers
included. Peak RSS is the largest client process in any run, blank where there is none larger than the benchmark's own.
The ratio is speed, as a multiple of the line with 1.00×."""


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def markdown(results: dict[str, Sequence[Result | Figure]], rows: int, runs: int) -> str:
    """The table of every case's results, and what they were measured on."""
    entries = [(case, entry) for case, case_entries in results.items() for entry in case_entries]
    races = [_line(case, entry) for case, entry in entries if isinstance(entry, Result)]
    figures = [
        _row([case, entry.what, entry.value, *_verdict(entry.verdict)])
        for case, entry in entries
        if isinstance(entry, Figure)
    ]
    postgres_version = output_of([find_program("postgres"), "--version"]).split()[2]
    duckdb_version = output_of([find_program("duckdb"), "--version"]).split()[0].removeprefix("v")
    conditions = (
        f"{machine.describe()}; PostgreSQL {postgres_version} with fsync on, DuckDB {duckdb_version}; "
        f"`python -m bench {' '.join(results)} --rows {rows} --runs {runs}`."
    )
    parts = [
        [*HEADER, *races, "", LEGEND] if races else [],
        [*FIGURE_HEADER, *figures] if figures else [],
        [conditions],
    ]
    return "\n\n".join("\n".join(part) for part in parts if part)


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
        *_verdict(result.verdict),
    ]
    return _row(cells)


def _verdict(verdict: Verdict | None) -> list[str]:
    return ["", ""] if verdict is None else [verdict.target, "met" if verdict.met else "**missed**"]


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
