"""A workspace under `spile serve`."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPResponse
from pathlib import Path
from typing import Any, cast
from urllib.request import ProxyHandler, Request, build_opener

from bench.errors import BenchmarkError
from bench.measure import output_of
from bench.spile import spile_command

WITHOUT_PROXY = build_opener(ProxyHandler({}))


def process_cpu_seconds(process_id: int) -> float:
    fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Server:
    workspace: Path
    process_id: int
    url: str
    token: str

    def ask(self, path: str, body: bytes | None = None) -> HTTPResponse:
        """GET, or POST with a body."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        return cast(HTTPResponse, WITHOUT_PROXY.open(Request(f"{self.url}/api/v1/{path}", body, headers)))

    def execute(self, statement: str) -> None:
        with self.ask("sql", json.dumps({"sql": statement}).encode()) as answer:
            answer.read()

    def peak_rss_bytes(self) -> int:
        return int(Path(f"/proc/{self.process_id}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024

    def query(self, statement: str) -> Any:
        return json.loads(output_of(spile_command(self.workspace, "sql", "--format", "json", "-c", statement)))

    def distribute(self, names: list[str], interval_seconds: float) -> None:
        script = "".join(
            f'ALTER REMOTE SUBSCRIPTION "{name}" DISTRIBUTE INTERVAL {interval_seconds};' for name in names
        )
        output_of(spile_command(self.workspace, "sql", "-c", script))


@contextmanager
def serving(workspace: Path) -> Iterator[Server]:
    token = output_of(spile_command(workspace, "token", "create")).strip()
    command = spile_command(workspace, "serve", "--listen", "127.0.0.1:0", "--json")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout and process.stderr
            if started := process.stdout.readline():
                # Its first message says that it runs; any other is a failure.
                process.stderr.readline()
                yield Server(workspace, process.pid, json.loads(started)["url"], token)
        finally:
            process.terminate()
        if messages := process.communicate()[1]:
            raise BenchmarkError(f"spile serve said:\n{messages}")
