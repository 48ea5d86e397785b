"""Spile's subscription of a source's tables, as most cases run it."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.check import check_copy
from bench.databases import Copy, DuckDb, Postgres, Sink, scratch_folder
from bench.errors import BenchmarkError
from bench.files import files
from bench.measure import Command, Measurement, measure_pipeline, output_of
from bench.spile import spile_command
from bench.testbed import Testbed

DUCKDB, POSTGRES = "DuckDB", "PostgreSQL"
DATABASES = (DUCKDB, POSTGRES)


@dataclass(frozen=True)
class Subscription:
    """`folder` holds the workspace, and a target that is files. `arguments` are those of the command that runs it."""

    source: Postgres
    target: Copy
    folder: Path
    arguments: list[str]

    @property
    def workspace(self) -> Path:
        return self.folder / "workspace"

    @property
    def databases(self) -> list[Postgres]:
        return [database for database in (self.source, self.target) if isinstance(database, Postgres)]

    def command(self, *arguments: str) -> Command:
        return spile_command(self.workspace, *arguments)

    def load(self) -> Measurement:
        """The first run's whole command: capture and initial load."""
        return self._run("initial")

    def delta(self) -> Measurement:
        """A later run's whole command."""
        return self._run("delta")

    def check(self) -> None:
        check_copy(self.source, self.target)

    def _run(self, phase: str) -> Measurement:
        with tempfile.TemporaryFile("w+") as output:
            measurement = measure_pipeline(self.command(*self.arguments, "--json"), output=output)
            output.seek(0)
            phases = {entry["phase"] for entry in json.load(output)["objects"]}
        # A repair gives the right rows too, and would be timed under the wrong name.
        if phases != {phase}:
            raise BenchmarkError(f"Spile's run was {' and '.join(phases)}, not {phase}")
        return measurement


@contextmanager
def subscription(testbed: Testbed, source: Postgres, to: str | Sink, *options: str) -> Iterator[Subscription]:
    """A fresh workspace and target. `to` is one of `DATABASES` or a format of files. Leaving drops the subscription."""
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        target: Copy
        if isinstance(to, Sink):
            target = to
        elif to == DUCKDB:
            target = DuckDb(folder / "workspace" / "local.duckdb")
        else:
            target = stack.enter_context(testbed.empty_target()) if to == POSTGRES else files(folder / "files", to)
        destination = [] if isinstance(target, DuckDb) else ["--to", target.url]
        spile = Subscription(source, target, folder, ["replicate", source.url, *source.tables, *destination, *options])
        yield spile
        # Only a shared sample outlives the case, and triggers left in it would slow the next contestant.
        if source.contents:
            output_of(spile.command("drop", *source.tables))
            if source.query("SELECT FROM pg_trigger WHERE NOT tgisinternal"):
                raise BenchmarkError("spile drop left triggers in the source")


def spile_load(testbed: Testbed, source: Postgres, to: str | Sink) -> Measurement:
    """One checked initial load."""
    with subscription(testbed, source, to) as spile:
        testbed.settle(source)
        measurement = spile.load()
        spile.check()
    return measurement
