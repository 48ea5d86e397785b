"""A private PostgreSQL server for tests and benchmarks."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Self
from urllib.parse import quote

import psycopg
from psycopg import sql

SUPERUSER = "postgres"
START_ATTEMPTS = 5
TIMEOUT_SECONDS = 120

# The superuser needs no password. Every other role does, so that a wrong one can be tested.
ACCESS_RULES = f"""
host all {SUPERUSER} 127.0.0.1/32 trust
host replication {SUPERUSER} 127.0.0.1/32 trust
host all all 127.0.0.1/32 scram-sha-256
"""


def find_program(name: str) -> Path:
    """A PostgreSQL program from the checkout's test environment, else from the PATH."""
    environment = Path(__file__).resolve().parents[2] / ".env" / "test" / "bin"
    found = shutil.which(name, path=environment) or shutil.which(name)
    if found is None:
        raise RuntimeError(f"cannot find {name}: `make test` installs it under .env/test")
    return Path(found)


def free_port() -> int:
    """A loopback port that nothing listens on at this moment."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _unprivileged_launcher(directory: Path) -> list[str]:
    """The words that go before a server program, which refuses to run as root. Hands `directory` to its user."""
    if os.geteuid() != 0:
        return []
    nobody = pwd.getpwnam("nobody")
    as_nobody = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
    # The programs may lie below a folder that only root can enter. Without the secure bit, the access(2) call by which
    # PostgreSQL looks for itself would ignore the capability.
    may_read = ["--securebits=+no_setuid_fixup", "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    mapped_to_nobody = ["unshare", "--user", f"--map-user={nobody.pw_uid}", f"--map-group={nobody.pw_gid}"]
    candidates = [(as_nobody, nobody.pw_uid), (as_nobody + may_read, nobody.pw_uid), (mapped_to_nobody, 0)]
    for launcher, owner in candidates:
        # setpriv itself still has root's rights when it starts a program, so the probe must look from inside one.
        probe = [*launcher, "test", "-x", str(find_program("postgres")), "-a", "-d", str(directory)]
        if shutil.which(launcher[0]) and subprocess.run(probe, capture_output=True).returncode == 0:
            os.chown(directory, owner, -1)
            return launcher
    raise RuntimeError("PostgreSQL does not run as root, and the user nobody cannot reach it: run as another user")


class PostgresServer:
    """A server in a temporary folder on a free loopback port; leaving the `with` block removes it.

    `settings` are server parameters, such as `{"fsync": "off"}`. `pid` changes with every start, `port` never.
    """

    def __init__(self, settings: dict[str, str] | None = None) -> None:
        self._settings = dict(settings or {})
        self._process: subprocess.Popen[bytes] | None = None
        self.port = 0

    def __enter__(self) -> Self:
        self._directory = Path(tempfile.mkdtemp(prefix="spile-postgres-"))
        try:
            self._launcher = _unprivileged_launcher(self._directory)
            self._initialise()
            self._start_on_free_port()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stop(signal.SIGQUIT)
        shutil.rmtree(self._directory, ignore_errors=True)

    @property
    def pid(self) -> int:
        """The postmaster's process id."""
        if self._process is None:
            raise RuntimeError("the server is not running")
        return self._process.pid

    def url(self, database: str = "postgres") -> str:
        """The superuser's libpq URI for `database`."""
        return f"postgresql://{SUPERUSER}@127.0.0.1:{self.port}/{quote(database, safe='')}"

    def create_database(self, name: str) -> str:
        """Makes an empty database and returns its URL."""
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return self.url(name)

    def restart(self, shutdown: signal.Signals = signal.SIGINT) -> None:
        """Shuts down, by default cleanly, which ends every connection, and starts again on the same port."""
        self._stop(shutdown)
        if not self._start():
            raise self._start_failure()

    def crash(self) -> None:
        # After SIGQUIT, the lock file is gone and the next start recovers from the log.
        self.restart(signal.SIGQUIT)

    def _initialise(self) -> None:
        options = ["--pgdata=data", f"--username={SUPERUSER}", "--encoding=UTF8", "--locale=C", "--no-sync"]
        command = [*self._launcher, str(find_program("initdb")), *options]
        result = subprocess.run(command, cwd=self._directory, capture_output=True, text=True)
        if result.returncode != 0:
            raise RuntimeError(f"initdb failed:\n{result.stderr}")
        (self._directory / "data" / "pg_hba.conf").write_text(ACCESS_RULES)

    def _start_on_free_port(self) -> None:
        # Another process can take the port between our look and the server's bind.
        for _ in range(START_ATTEMPTS):
            self.port = free_port()
            if self._start():
                return
        raise self._start_failure()

    def _start(self) -> bool:
        """Starts the server and waits until it accepts connections; false if it gave up instead."""
        settings = {"timezone": "UTC", **self._settings}
        settings |= {"listen_addresses": "127.0.0.1", "port": str(self.port), "unix_socket_directories": ""}
        command = [*self._launcher, str(find_program("postgres")), "-D", "data"]
        command += [f"--{name}={value}" for name, value in settings.items()]
        with (self._directory / "server.log").open("ab") as log:
            self._process = subprocess.Popen(
                command, cwd=self._directory, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            if self._is_ready():
                return True
            time.sleep(0.02)
        self._stop(signal.SIGQUIT)
        return False

    def _is_ready(self) -> bool:
        # Trying to connect could reach a stranger who took the port; the lock file speaks for this server alone.
        try:
            return "ready" in (self._directory / "data" / "postmaster.pid").read_text().split()
        except FileNotFoundError:
            return False

    def _stop(self, shutdown: signal.Signals) -> None:
        if self._process is not None:
            self._process.send_signal(shutdown)
            self._process.wait(TIMEOUT_SECONDS)
            self._process = None

    def _start_failure(self) -> RuntimeError:
        return RuntimeError(f"PostgreSQL did not start:\n{(self._directory / 'server.log').read_text()}")
