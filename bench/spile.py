"""Spile, run as a user runs it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.databases import TABLE, DuckDb, Postgres
from bench.errors import BenchmarkError
from bench.measure import Command, Measurement, measure_pipeline, output_of


def spile_command(workspace: str | Path, *arguments: str) -> Command:
    binary = Path(os.environ.get("SPILE_BINARY") or Path(__file__).resolve().parents[1] / "build" / "spile")
    if not binary.is_file():
        raise BenchmarkError(f"there is no {binary}: run `make`, or set SPILE_BINARY")
    return [binary, *arguments, "--workspace", workspace]


def generate_sample(database: Postgres, rows: int) -> None:
    """Fills an empty database with the sample purchasing system."""
    with tempfile.TemporaryDirectory(prefix="spile-bench-") as workspace:
        output_of(spile_command(workspace, "demo", "--into", database.url, "--items", str(rows)))


@dataclass(frozen=True)
class Subscription:
    """The table's subscription, in a workspace of its own."""

    command: Command
    target: Postgres | DuckDb

    def replicate(self) -> Measurement:
        """The whole command: capture and initial load the first time, the delta afterwards."""
        return measure_pipeline(self.command)


@contextmanager
def subscription(source: Postgres, target: Postgres | None, *options: str) -> Iterator[Subscription]:
    """A fresh workspace for replicating to `target`, or to `local.duckdb`. Leaving drops the subscription."""
    with tempfile.TemporaryDirectory(prefix="spile-bench-") as directory:
        workspace = Path(directory) / "workspace"
        destination = ["--to", target.url] if target else []
        command = spile_command(workspace, "replicate", source.url, TABLE, *destination, *options)
        yield Subscription(command, target or DuckDb(workspace / "local.duckdb"))
        output_of(spile_command(workspace, "drop", TABLE))
    if source.query("SELECT FROM pg_trigger WHERE NOT tgisinternal"):
        raise BenchmarkError("spile drop left triggers in the source, which would slow the next contestant")
