"""Runs the spile program as a user would."""

import json
import os
import re
import resource
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from tests.support.waiting import TIMEOUT_SECONDS, wait_for

CHECKOUT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("SPILE_BINARY", CHECKOUT / "build" / "spile")).resolve()

DONE = 0
FAILED = 1
WRONG_USAGE = 2
KILLED = -signal.SIGKILL

Argument = str | int | Path


@dataclass(frozen=True)
class Result:
    command: str
    status: int
    stdout: str
    stderr: str

    def __repr__(self) -> str:
        return f"`spile {self.command}` exited with {self.status}\n{self.stdout}{self.stderr}"

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)

    def assert_done(self) -> Self:
        assert self.status == DONE, repr(self)
        return self

    def assert_failed(self, *words: str, status: int | None = None) -> Self:
        """The program gave up in an orderly way, and its message holds all of `words` in any letter case."""
        assert self.status in ((FAILED, WRONG_USAGE) if status is None else (status,)), repr(self)
        for word in ("error: ", *words):
            assert word.lower() in self.stderr.lower(), f"no {word!r} in the message of {self!r}"
        return self


class Process:
    """A command that runs while the test goes on."""

    def __init__(self, popen: subprocess.Popen[str], command: str) -> None:
        self._popen = popen
        self.pid = popen.pid
        self._command = command
        self._result: Result | None = None

    @property
    def running(self) -> bool:
        return self._popen.poll() is None

    def wait(self, stdin: str | None = None) -> Result:
        if self._result is None:
            stdout, stderr = self._popen.communicate(stdin, timeout=TIMEOUT_SECONDS)
            self._result = Result(self._command, self._popen.returncode, stdout, stderr)
        return self._result

    def read_line(self) -> str:
        assert self._popen.stdout
        line = self._popen.stdout.readline()
        assert line, repr(self.wait())
        return line

    def interrupt(self) -> Result:
        """Presses Ctrl-C."""
        return self.send(signal.SIGINT)

    def signal(self, number: int) -> None:
        self._popen.send_signal(number)

    def send(self, number: int) -> Result:
        self.signal(number)
        return self.wait()

    def kill(self) -> Result:
        self._popen.kill()
        return self.wait()

    def peak_memory_bytes(self) -> int:
        """The most memory held so far; 0 once the process has ended."""
        peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{self.pid}/status").read_text())
        return int(peak[1]) * 1024 if peak else 0


class Spile:
    """The program, bound to one workspace. Commands run in the folder that holds the workspace."""

    def __init__(self, workspace: Path, processes: list[Process]) -> None:
        self.workspace = workspace
        self.binary = BINARY
        self.environment = {"SPILE_LOCK_WAIT_SECONDS": "20"}
        self.max_memory_bytes: int | None = None
        self._processes = processes

    def with_workspace(self, name: str) -> "Spile":
        return Spile(self.workspace.parent / name, self._processes)

    def start(
        self, *arguments: Argument, environment: dict[str, str] | None = None, max_file_bytes: int | None = None
    ) -> Process:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SPILE_", "PG", "AWS_"))}
        words = [str(argument) for argument in arguments]
        self.workspace.parent.mkdir(parents=True, exist_ok=True)
        popen = subprocess.Popen(
            [self.binary, *words],
            cwd=self.workspace.parent,
            env={**inherited, "SPILE_WORKSPACE": str(self.workspace), **self.environment, **(environment or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            preexec_fn=None if max_file_bytes is None else partial(_limit_file_size, max_file_bytes),
        )
        if self.max_memory_bytes:
            resource.prlimit(popen.pid, resource.RLIMIT_DATA, (self.max_memory_bytes, self.max_memory_bytes))
        self._processes.append(Process(popen, " ".join(words)))
        return self._processes[-1]

    def run(self, *arguments: Argument, stdin: str | None = None, **options: Any) -> Result:
        return self.start(*arguments, **options).wait(stdin)

    def json(self, *arguments: Argument) -> Any:
        """The document that a command prints when it succeeds."""
        return self.run(*arguments, "--json").assert_done().json

    def run_with_fault(self, fault: str, arguments: Sequence[Argument]) -> Result:
        return self.run(*arguments, environment={"SPILE_FAULT": fault})

    def crash(self, point: str, arguments: Sequence[Argument], *, action: str = "kill", passage: int = 1) -> None:
        """Runs a command that is killed at `point`, or meets an error there, which it may survive."""
        result = self.run_with_fault(f"{point}:{action}:{passage}", arguments)
        assert result.status in ((KILLED,) if action == "kill" else (DONE, FAILED)), f"at {point}: {result!r}"

    @contextmanager
    def paused(self, point: str, arguments: Sequence[Argument], *, passage: int = 1) -> Iterator[Process]:
        """Holds a command at `point` until the block ends."""
        flag = self.workspace.with_suffix(".paused")
        fault = {"SPILE_FAULT": f"{point}:pause:{passage}", "SPILE_FAULT_FILE": str(flag)}
        process = self.start(*arguments, environment=fault)
        wait_for(lambda: flag.exists() or not process.running, point)
        assert flag.exists(), f"{point} was not reached: {process.wait()!r}"
        try:
            yield process
        finally:
            flag.unlink()

    def subscriptions(self) -> dict[str, Any]:
        """What `spile status` says, by name."""
        return {entry["name"]: entry for entry in self.json("status")["subscriptions"]}

    def sql(self, statement: str) -> Any:
        return self.run("sql", "-c", statement, "--format", "json").assert_done().json

    def stored_bytes(self) -> bytes:
        """The content of all files in the workspace."""
        return b"".join(path.read_bytes() for path in self.workspace.rglob("*") if path.is_file())


def _limit_file_size(max_bytes: int) -> None:
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))
