"""A peer of the catch-up: Debian's Bucardo, whose own database lies on the target's server."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from bench.databases import TABLE, Postgres, scratch_folder
from bench.errors import BenchmarkError, NotInstalledError
from bench.measure import Measurement, Stopwatch, output_of
from bench.testbed import Testbed
from tests.support.postgres import SUPERUSER, find_program

PROGRAM = Path("/usr/bin/bucardo")
SCHEMA = Path("/usr/share/bucardo/bucardo.schema")
# With its default of 6,000 keys in a statement, PostgreSQL spends most of the time planning.
STATEMENT_CHUNK_SIZE = 100
POLL_SECONDS = 0.1
TIMEOUT_SECONDS = 1800


def testbed_for(testbed: Testbed) -> Testbed:
    if not PROGRAM.exists():
        raise NotInstalledError("it needs Debian's bucardo")
    return testbed.on_debian("plperl", "postgresql-plperl-NN")


@dataclass(frozen=True)
class Sync:
    control: Postgres
    folder: Path

    def run(self, *arguments: str) -> None:
        login = [f"--{setting}" for setting in _login(self.control)]
        output_of(["/usr/bin/perl", PROGRAM, "--no-bucardorc", *login, *arguments])

    def catch_up(self) -> Measurement:
        """Starts the daemon for one run. The seconds are from Bucardo's own record, so none is spent asleep."""
        self.control.execute("TRUNCATE bucardo.syncrun")
        self.run("start", f"--log-destination={self.folder}", "--no-sendmail")
        try:
            self._wait_until(lambda: any(self.folder.glob("bucardo.kid.*.pid")))
            stopwatch = Stopwatch()
            self.run("kick", "bench")
            runs = "SELECT extract(epoch FROM ended - started), lastgood, status FROM bucardo.syncrun"
            runs += " WHERE lastgood OR lastbad"
            self._wait_until(lambda: bool(self.control.query(runs)))
            [(seconds, is_good, status)] = self.control.query(runs)
            if not is_good:
                raise BenchmarkError(f"Bucardo failed: {status}")
            return replace(stopwatch.read(), seconds=float(seconds))
        finally:
            self.run("stop")
            self._wait_until(lambda: not any(self.folder.glob("*.pid")))

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise BenchmarkError(f"Bucardo is stuck:\n{(self.folder / 'log.bucardo').read_text()}")
            time.sleep(POLL_SECONDS)


@contextmanager
def sync(source: Postgres, target: Postgres) -> Iterator[Sync]:
    """Puts Bucardo's triggers into the source, for a target that already holds its rows."""
    output_of([find_program("psql"), "--no-psqlrc", "--quiet", f"--file={SCHEMA}", target.url])
    with scratch_folder() as folder:
        bucardo = Sync(target.beside("bucardo"), folder)
        logs = (f"{name}={folder / name}" for name in ("reason_file", "warning_file", "log_conflict_file"))
        bucardo.run("set", f"piddir={folder}", *logs, f"statement_chunk_size={STATEMENT_CHUNK_SIZE}")
        bucardo.run("add", "db", "erp", *_login(source))
        bucardo.run("add", "db", "copy", *_login(target))
        bucardo.run("add", "table", f"public.{TABLE}", "db=erp", "relgroup=items")
        bucardo.run("add", "sync", "bench", "relgroup=items", "dbs=erp:source,copy:target", "autokick=0")
        yield bucardo
    target.execute("DROP DATABASE bucardo WITH (FORCE)")


def _login(database: Postgres) -> list[str]:
    address = urlsplit(database.url)
    return [f"dbhost={address.hostname}", f"dbport={address.port}", f"dbuser={SUPERUSER}", f"dbname={database.name}"]
