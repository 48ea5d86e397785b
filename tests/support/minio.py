"""A private S3 server, and a relay to it that can spoil answers."""

import http.client
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self

from tests.support.postgres import START_ATTEMPTS, TIMEOUT_SECONDS, find_program, free_port
from tests.support.waiting import wait_for

# Amazon's libraries, inside pyarrow and delta-rs, would otherwise look for a cloud's metadata service.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

ACCESS_KEY = "spile-tests"
SECRET_KEY = "sap/from+the&maple=7391"
REGION = "us-east-1"


class MinioServer:
    """A server in a temporary folder on a free loopback port; leaving the `with` block removes it."""

    def __enter__(self) -> Self:
        self._directory = Path(tempfile.mkdtemp(prefix="spile-minio-"))
        self._process: subprocess.Popen[bytes] | None = None
        try:
            # Another process can take the port between our look and the server's bind.
            if not any(self._start(free_port()) for _ in range(START_ATTEMPTS)):
                raise RuntimeError(f"MinIO did not start:\n{(self._directory / 'server.log').read_text()}")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait(TIMEOUT_SECONDS)
        shutil.rmtree(self._directory, ignore_errors=True)

    def crash(self) -> None:
        """Kills the server, and starts it again on the same port."""
        assert self._process
        self._process.kill()
        self._process.wait(TIMEOUT_SECONDS)
        assert self._start(self.port), (self._directory / "server.log").read_text()

    def _start(self, port: int) -> bool:
        self.port = port
        self.endpoint = f"http://127.0.0.1:{self.port}"
        environment = {
            "HOME": str(self._directory),
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        }
        command = [find_program("minio"), "server", f"--address=127.0.0.1:{self.port}", self._directory / "data"]
        log = self._directory / "server.log"
        with log.open("wb") as output:
            process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        self._process = process
        wait_for(lambda: process.poll() is not None or "API: " in log.read_text(), "MinIO to start")
        return process.poll() is None


# What a relay may do with a request, beside answering with a status of its own.
PASS_ON = "pass on"
LOSE_REPLY = "lose the reply"
IGNORE_CONDITION = "answer 200 for 412"


@contextmanager
def relay(server: MinioServer, decide: Callable[[str, str], str | int]) -> Iterator[str]:
    """An endpoint that does with each request what `decide` says for its method and path."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def serve(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            decision = decide(self.command, self.path)
            if isinstance(decision, int):
                self.answer(decision, {}, b"")
                return
            upstream = http.client.HTTPConnection("127.0.0.1", server.port)
            upstream.request(self.command, self.path, body, dict(self.headers))
            response = upstream.getresponse()
            content = response.read()
            upstream.close()
            if decision == LOSE_REPLY:
                self.close_connection = True
            elif decision == IGNORE_CONDITION and response.status == http.HTTPStatus.PRECONDITION_FAILED:
                self.answer(200, {}, b"")
            else:
                self.answer(response.status, {"ETag": response.getheader("ETag", "")}, content)

        def answer(self, status: int, headers: dict[str, str], content: bytes) -> None:
            self.send_response(status)
            for name, value in {**headers, "Content-Length": str(len(content))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_: object) -> None:
            pass

        disable_nagle_algorithm = True
        do_GET = do_PUT = do_POST = do_DELETE = serve

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()
