"""A peer of the catch-up: Debian's Bucardo, whose own database lies on the target's server."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from bench.databases import TABLE, Postgres, scratch_folder
from bench.errors import BenchmarkError, NotInstalledError
from bench.measure import Measurement, Stopwatch, measure_pipeline, output_of
from bench.testbed import Testbed
from tests.support.postgres import SUPERUSER, find_program

PROGRAM = Path("/usr/bin/bucardo")
SCHEMA = Path("/usr/share/bucardo/bucardo.schema")
# Its default is 6,000 keys in a statement, and slower.
STATEMENT_CHUNK_SIZE = 100
POLL_SECONDS = 0.1
START_STOP_TIMEOUT_SECONDS = 20
RUN_TIMEOUT_SECONDS = 600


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
        # Not `output_of`, which would wait for the daemon to close its output.
        measure_pipeline(["/usr/bin/perl", PROGRAM, "--no-bucardorc", "--sendmail=0", *login, *arguments])

    def catch_up(self) -> Measurement:
        """Starts the daemon for one run. The seconds are from Bucardo's own record, so none is spent asleep."""
        self.control.execute("TRUNCATE bucardo.syncrun")
        self.run("start", f"--log-destination={self.folder}")
        try:
            self._wait_until(lambda: any(self.folder.glob("bucardo.ctl.*.pid")))
            stopwatch = Stopwatch()
            self.run("kick", "bench")
            runs = "SELECT extract(epoch FROM ended - started), lastgood, status FROM bucardo.syncrun"
            runs += " WHERE lastgood OR lastbad"
            self._wait_until(lambda: bool(self.control.query(runs)), RUN_TIMEOUT_SECONDS)
            [(seconds, is_good, status)] = self.control.query(runs)
            if not is_good:
                raise BenchmarkError(f"Bucardo failed: {status}")
            return replace(stopwatch.read(), seconds=float(seconds))
        finally:
            # What `bucardo stop` does, but also when its database is gone.
            (self.folder / "fullstopbucardo").touch()
            self._wait_until(lambda: not any(self.folder.glob("*.pid")))

    def _wait_until(self, condition: Callable[[], bool], timeout_seconds: int = START_STOP_TIMEOUT_SECONDS) -> None:
        deadline = time.monotonic() + timeout_seconds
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
        # The target's columns have neither the source's defaults nor its NOT NULL.
        options = ["autokick=0", "strict_checking=false"]
        bucardo.run("add", "sync", "bench", "relgroup=items", "dbs=erp:source,copy:target", *options)
        yield bucardo
    target.execute("DROP DATABASE bucardo WITH (FORCE)")


def _login(database: Postgres) -> list[str]:
    address = urlsplit(database.url)
    return [f"dbhost={address.hostname}", f"dbport={address.port}", f"dbuser={SUPERUSER}", f"dbname={database.name}"]
