"""Each case's results with what they were measured on, and the file that keeps them between invocations."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bench import machine
from bench.measure import Measurement, output_of
from bench.results import Entry, Figure, Result, Verdict
from tests.support.postgres import find_program


@dataclass(frozen=True)
class Record:
    conditions: str
    entries: Sequence[Entry]


type Records = dict[str, Record]


def conditions(rows: int, runs: int) -> str:
    postgres_version = output_of([find_program("postgres"), "--version"]).split()[2]
    duckdb_version = output_of([find_program("duckdb"), "--version"]).split()[0].removeprefix("v")
    return (
        f"{machine.describe()}; PostgreSQL {postgres_version} with fsync on, DuckDB {duckdb_version}; "
        f"`python -m bench --rows {rows} --runs {runs}`"
    )


def write(records: Records, file: Path) -> None:
    file.write_text(json.dumps({case: asdict(record) for case, record in records.items()}, indent=1))


def read(file: Path) -> Records:
    stored = json.loads(file.read_text()) if file.exists() else {}
    return {case: Record(record["conditions"], [*map(_entry, record["entries"])]) for case, record in stored.items()}


def _entry(fields: dict[str, Any]) -> Entry:
    fields["verdict"] = fields["verdict"] and Verdict(**fields["verdict"])
    if "runs" not in fields:
        return Figure(**fields)
    fields["runs"] = [Measurement(**run) for run in fields["runs"]]
    return Result(**fields)
