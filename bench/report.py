"""What the benchmark prints."""

import sys
from collections import defaultdict

from bench.records import Records
from bench.results import Figure, Result, Verdict, number

HEADER = [
    "| Case | Contestant | Rows | Seconds | Range | Rows/s | CPU s | Peak RSS, MiB | Ratio | Target | Result |",
    "|---|---|--:|--:|--:|--:|--:|--:|--:|---|---|",
]
FIGURE_HEADER = ["| Case | Measure | Value | Target | Result |", "|---|---|--:|---|---|"]
LEGEND = """\
Seconds and CPU seconds are medians, and the range is that of the seconds. CPU is the whole machine's, both servers
included. Peak RSS is the largest client process in any run, blank where there is none larger than the benchmark's own.
The ratio is speed, as a multiple of the line with 1.00× that it is grouped with."""


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def markdown(records: Records) -> str:
    """The table of every case's results, and what they were measured on."""
    entries = [(case, entry) for case, record in records.items() for entry in record.entries]
    races = [_line(case, entry) for case, entry in entries if isinstance(entry, Result)]
    figures = [
        _row([case, entry.what, entry.value, *_verdict(entry.verdict)])
        for case, entry in entries
        if isinstance(entry, Figure)
    ]
    parts = [
        [*HEADER, *races, "", LEGEND] if races else [],
        [*FIGURE_HEADER, *figures] if figures else [],
        _conditions(records),
    ]
    return "\n\n".join("\n".join(part) for part in parts if part)


def _conditions(records: Records) -> list[str]:
    """Cases are named only if they were not all measured alike."""
    cases = defaultdict(list)
    for case, record in records.items():
        cases[record.conditions].append(case)
    return [f"- {', '.join(names)}: {text}." if len(cases) > 1 else f"{text}." for text, names in cases.items()]


def _line(case: str, result: Result) -> str:
    seconds = [run.seconds for run in result.runs]
    cells = [
        case,
        result.contestant,
        f"{result.rows:,}" if result.rows else "",
        number(result.seconds),
        f"{number(min(seconds))}–{number(max(seconds))}" if len(seconds) > 1 else "",
        f"{result.rows / result.seconds:,.0f}" if result.rows else "",
        f"{result.cpu_seconds:.2f}",
        "" if result.peak_rss_bytes is None else f"{result.peak_rss_bytes / 2**20:,.0f}",
        "" if result.ratio is None else f"{result.ratio:.2f}×",
        *_verdict(result.verdict),
    ]
    return _row(cells)


def _verdict(verdict: Verdict | None) -> list[str]:
    return ["", ""] if verdict is None else [verdict.target, "met" if verdict.met else "**missed**"]


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
