"""A private MySQL server for tests and benchmarks, and the ODBC driver that reaches it."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Self

from tests.support.postgres import START_ATTEMPTS, TIMEOUT_SECONDS, free_port

ENVIRONMENT = Path(__file__).resolve().parents[2] / ".env" / "mysql"
DRIVER = ENVIRONMENT / "lib" / "libmyodbc9w.so"


class MysqlServer:
    """A server in a temporary folder on a free loopback port; leaving the `with` block removes it.

    `settings` are server options, such as `{"innodb-doublewrite": "off"}`. The user root needs no password.
    """

    def __init__(self, settings: dict[str, str] | None = None) -> None:
        self._settings = dict(settings or {})
        self._process: subprocess.Popen[bytes] | None = None
        self.port = 0

    def __enter__(self) -> Self:
        if not DRIVER.exists():
            raise RuntimeError(f"cannot find {DRIVER}: `make test` installs it")
        self._directory = Path(tempfile.mkdtemp(prefix="spile-mysql-"))
        try:
            self._launch("--initialize-insecure").wait(TIMEOUT_SECONDS)
            # Another process can take the port between our look and the server's bind.
            if not any(self._start(free_port()) for _ in range(START_ATTEMPTS)):
                raise RuntimeError(f"MySQL did not start:\n{(self._directory / 'server.log').read_text()}")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        shutil.rmtree(self._directory, ignore_errors=True)

    def connection_string(self, database: str, login: str = "UID=root") -> str:
        return f"DRIVER={DRIVER};SERVER=127.0.0.1;PORT={self.port};DATABASE={database};SSLMODE=DISABLED;{login}"

    def crash(self) -> None:
        """Kills the server, and starts it again on the same port."""
        self._stop()
        (self._directory / "server.log").unlink()
        assert self._start(self.port), (self._directory / "server.log").read_text()

    def _launch(self, *options: str) -> subprocess.Popen[bytes]:
        # The server runs as root only if told to; for other users the option does nothing.
        command = [str(ENVIRONMENT / "bin" / "mysqld"), "--no-defaults", "--user=root", "--mysqlx=off"]
        command += [f"--datadir={self._directory / 'data'}", f"--tmpdir={self._directory}", *options]
        command += [f"--{name}={value}" for name, value in self._settings.items()]
        with (self._directory / "server.log").open("ab") as log:
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        return self._process

    def _start(self, port: int) -> bool:
        """Starts the server and waits until it accepts connections; false if it gave up instead."""
        self.port = port
        process = self._launch("--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self._directory / 's'}")
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            # Trying to connect could reach a stranger who took the port; the log speaks for this server alone.
            if "ready for connections" in (self._directory / "server.log").read_text():
                return True
            time.sleep(0.02)
        self._stop()
        return False

    def _stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait(TIMEOUT_SECONDS)
            self._process = None
