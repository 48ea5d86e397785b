"""The servers and the sample data that the cases share. Each is made when a case first asks for it."""

import os
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

from bench.databases import TABLE, Postgres
from bench.errors import BenchmarkError, NotInstalledError
from bench.report import progress
from bench.shapes import PLAIN, Shape, reshape
from bench.spile import generate_sample
from tests.support import postgres

# No checkpoint and no vacuum starts by chance during a run: the cases do both between runs.
SETTINGS = {
    "fsync": "on",
    "shared_buffers": "1GB",
    "maintenance_work_mem": "256MB",
    "max_wal_size": "8GB",
    "checkpoint_timeout": "1h",
    "autovacuum": "off",
}
DEBIAN_SERVERS = Path("/usr/lib/postgresql")


class Testbed:
    """A source server with samples, whose table has `rows` rows unless a case asks otherwise, and a target server.

    Closing `resources` removes them. `programs` is the folder of another PostgreSQL than the test environment's.
    """

    def __init__(self, resources: ExitStack, rows: int, runs: int, programs: Path | None = None) -> None:
        self.rows = rows
        self.runs = runs
        self._resources = resources
        self._programs = programs
        self._samples: dict[tuple[int, Shape], Postgres] = {}
        self._on_debian: dict[Path, Testbed] = {}

    def on_debian(self, module: str, package: str) -> "Testbed":
        """The same on Debian's PostgreSQL, for a peer that needs the server module which `package` has."""
        found = max(DEBIAN_SERVERS.glob(f"*/lib/{module}*.so"), default=None)
        if found is None:
            raise NotInstalledError(f"it needs Debian's {package}")
        programs = found.parents[1] / "bin"
        return self._on_debian.setdefault(programs, Testbed(self._resources, self.rows, self.runs, programs))

    @property
    def sample(self) -> Postgres:
        return self.sample_of(self.rows)

    def sample_of(self, rows: int, shape: Shape = PLAIN) -> Postgres:
        """A shared sample. A case that changes its rows takes a copy."""
        if (rows, shape) not in self._samples:
            self._samples[rows, shape] = replace(self._generate(rows, shape), contents=f"{rows} rows, {shape.name}")
        return self._samples[rows, shape]

    def empty_target(self) -> AbstractContextManager[Postgres]:
        """An empty database on the target server."""
        return self._target_server.scratch()

    def settle(self, *databases: Postgres) -> None:
        """Goes before every timed run: caches the table and key of `databases`, and leaves no earlier write pending."""
        for database in databases:
            database.execute(
                "CREATE EXTENSION IF NOT EXISTS pg_prewarm",
                f"""SELECT pg_prewarm(indrelid), pg_prewarm(indexrelid) FROM pg_index JOIN pg_class ON oid = indrelid
                    WHERE relname LIKE '{TABLE}%'""",
            )
        for server in (self._source_server, self._target_server):
            server.execute("CHECKPOINT")
        os.sync()

    @cached_property
    def _source_server(self) -> Postgres:
        return self._start(SETTINGS | {"wal_level": "logical"})

    @cached_property
    def _target_server(self) -> Postgres:
        return self._start(SETTINGS)

    def _start(self, settings: dict[str, str]) -> Postgres:
        find_program = self._programs.joinpath if self._programs else postgres.find_program
        with patch.object(postgres, "find_program", find_program):
            return Postgres(self._resources.enter_context(postgres.PostgresServer(settings)).url())

    def _generate(self, rows: int, shape: Shape) -> Postgres:
        name = f"sample_{rows}_{shape.name.lower().replace(' ', '_')}"
        if shape is PLAIN:
            progress(f"  generating {rows:,} rows")
            self._source_server.execute(f"CREATE DATABASE {name}")
            sample = self._source_server.beside(name)
            generate_sample(sample.url, rows)
        else:
            template = self.sample
            progress(f"  generating {rows:,} rows, {shape.name}")
            self._source_server.execute(f"CREATE DATABASE {name} TEMPLATE {template.name} STRATEGY FILE_COPY")
            sample = reshape(self._source_server.beside(name), shape, rows)
        sample.execute("VACUUM ANALYZE")
        [(generated,)] = sample.query(f'SELECT count(*) FROM "{TABLE}"')
        if generated != rows // shape.tables:
            raise BenchmarkError(f"the sample has {generated:,} rows of {TABLE}, not {rows // shape.tables:,}")
        return sample
