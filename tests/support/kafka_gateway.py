"""TLS and a SASL PLAIN login in front of the mock cluster, which has neither."""

import asyncio
import ssl
import struct
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.databases import PASSWORD
from tests.support.kafka import KafkaCluster
from tests.support.postgres import find_program

USER = "replicator"
SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 17, 18, 36
AUTHENTICATION_FAILED = 58


def make_certificate(folder: Path, name: str) -> Path:
    """A self-signed one for 127.0.0.1; its key lies beside it."""
    path = folder / f"{name}.pem"
    options = ["-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}"]
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", path, "-keyout", path.with_suffix(".key")]
    subprocess.run([find_program("openssl"), "req", *options, *files], check=True, capture_output=True)
    return path


async def _frame(reader: asyncio.StreamReader) -> bytes:
    return await reader.readexactly(int.from_bytes(await reader.readexactly(4)))


async def _relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(1 << 16):
        writer.write(data)
    writer.close()


async def _serve(address: str, client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
    broker, to_broker = await asyncio.open_connection(*address.split(":"))
    with suppress(OSError, asyncio.IncompleteReadError):
        is_logged_in = False
        while not is_logged_in:
            request = await _frame(client)
            kind = int.from_bytes(request[:2])
            if kind == API_VERSIONS:
                to_broker.write(len(request).to_bytes(4) + request)
                answer = (await _frame(broker))[4:]
                if answer[:2] == bytes(2):
                    added = struct.pack(">6h", SASL_HANDSHAKE, 0, 1, SASL_AUTHENTICATE, 0, 0)
                    answer = answer[:2] + (int.from_bytes(answer[2:6]) + 2).to_bytes(4) + added + answer[6:]
            elif kind == SASL_HANDSHAKE:
                answer = struct.pack(">hih5s", 0, 1, 5, b"PLAIN")
            elif kind == SASL_AUTHENTICATE:
                is_logged_in = request.endswith(f"\0{USER}\0{PASSWORD}".encode())
                answer = struct.pack(">hhi", 0 if is_logged_in else AUTHENTICATION_FAILED, -1, 0)
            else:
                break
            to_client.write((len(answer) + 4).to_bytes(4) + request[4:8] + answer)
        else:
            await asyncio.gather(_relay(client, to_broker), _relay(broker, to_client))
    to_client.close()
    to_broker.close()


@contextmanager
def gateway(cluster: KafkaCluster, certificate: Path) -> Iterator[str]:
    """Yields HOST:PORT, which the cluster gives as its own address until the block ends."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        server = runner.run(
            asyncio.start_server(lambda *ends: _serve(cluster.address, *ends), "127.0.0.1", ssl=context, port=0)
        )
        port = server.sockets[0].getsockname()[1]
        cluster.control("broker_set_host_port", 1, b"127.0.0.1", port)
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()
            cluster.control("broker_set_host_port", 1, b"127.0.0.1", cluster.port)
