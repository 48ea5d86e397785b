"""`spile serve`, and a plain HTTP client for it."""

import http.client
import json
import signal
import ssl
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from tests.support.program import Spile
from tests.support.waiting import TIMEOUT_SECONDS


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    def ok(self) -> Any:
        assert self.status == 200, self.body
        return self.json


class Server:
    """On a free loopback port. Requests have an administrator's token unless they name another."""

    def __init__(
        self, spile: Spile, *options: str, tls: ssl.SSLContext | None = None, token: str = "", port: int = 0
    ) -> None:
        self.token = token or new_token(spile)
        self.process = spile.start("serve", "--listen", f"127.0.0.1:{port}", "--json", *options)
        started = json.loads(self.process.read_line())
        self.url, self.link = started["url"], started["console"]
        self.port = urlsplit(self.url).port or 0
        self._tls = tls

    def connect(self) -> http.client.HTTPConnection:
        if self._tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS, context=self._tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS)

    def ask(self, request: str, body: Any = None, token: str | None = None, **headers: str) -> Reply:
        """`request` is a method and a path, which is under /api/v1 unless it starts with a slash."""
        method, path = request.split(" ")
        if token != "":
            headers["Authorization"] = f"Bearer {token or self.token}"
        content = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        connection = self.connect()
        try:
            connection.request(method, path if path.startswith("/") else f"/api/v1/{path}", content, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def stop(self) -> None:
        self.process.send(signal.SIGTERM).assert_done()


def new_token(spile: Spile, *options: str) -> str:
    return spile.run("token", "create", *options).assert_done().stdout.strip()
