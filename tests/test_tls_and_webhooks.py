"""`spile serve` over TLS, and the alerts that it sends."""

import json
import ssl
from contextlib import closing

import pytest

from tests.support.kafka_gateway import make_certificate
from tests.support.samples import change_items, create_items
from tests.support.server import Server
from tests.support.waiting import wait_for
from tests.support.web import Answer, WebServer


def alerts_of(receiver):
    return [json.loads(request.body) for request in receiver.requests]


@pytest.fixture
def items(spile, source):
    create_items(source, 4)
    spile.json("replicate", source.url, "items")
    return source


def test_key_and_certificate_may_share_a_file_that_windows_has_saved(spile, tmp_path):
    certificate, both = make_certificate(tmp_path, "server"), tmp_path / "both.pem"
    both.write_text(certificate.with_suffix(".key").read_text() + certificate.read_text(), "utf-8-sig", newline="\r\n")
    options = ("--tls-certificate", str(both), "--tls-key", str(both))
    server = Server(spile, *options, tls=ssl.create_default_context(cafile=certificate))
    assert server.link.startswith("https://") and server.ask("GET services").ok() == {"services": []}


def test_a_failure_that_returns_after_a_job_without_changes_is_told_again(spile, source, tmp_path):
    create_items(source, 4)
    (tmp_path / "flow.json").write_text(json.dumps({"name": "copy", "source": source.url, "objects": ["items"]}))
    spile.json("flow", "deploy", "flow.json")
    spile.json("flow", "run", "copy")
    with WebServer(lambda _: Answer()) as receiver:
        Server(spile, "--webhook", receiver.origin)
        for told in (1, 2):
            source.execute("ALTER TABLE items RENAME TO gone")
            for _ in range(2):
                spile.run("flow", "run", "copy").assert_failed()
            wait_for(lambda told=told: len(receiver.requests) >= told, "the alert")
            source.execute("ALTER TABLE gone RENAME TO items")
            spile.json("flow", "run", "copy")
    first, second = alerts_of(receiver)
    assert first == second and (first["event"], first["subscription"]) == ("job_failed", "items")


def test_an_alert_that_is_refused_holds_up_no_other_and_the_cause_is_named(spile, items):
    create_items(items, 4, "other")
    spile.json("replicate", items.url, "other")
    for table in ("items", "other"):
        change_items(items, table=table)
    with WebServer(lambda request: Answer(status=400 if b"items" in request.body else 200)) as receiver:
        server = Server(spile, "--webhook", f"{receiver.origin}/secret-path", "--max-lag", "0.1")
        wait_for(lambda: len(receiver.requests) >= 3, "the other alert, and another try")
        messages = server.process.interrupt().stderr
    assert [alert["subscription"] for alert in alerts_of(receiver)[:3]] == ["items", "other", "items"]
    assert "status 400" in messages and "secret-path" not in messages


def test_a_webhook_is_reached_through_a_proxy(spile, items):
    change_items(items)
    with WebServer(lambda _: Answer()) as proxy, WebServer(lambda _: Answer()) as receiver:
        spile.environment |= {"http_proxy": proxy.origin, "no_proxy": ""}
        Server(spile, "--webhook", f"{receiver.origin}/hook", "--max-lag", "0.1")
        wait_for(lambda: proxy.requests, "the alert")
    assert (proxy.requests[0].target, receiver.requests) == (f"{receiver.origin}/hook", [])


def test_a_webhook_may_have_a_private_authority(spile, items, tmp_path):
    change_items(items)
    certificate, tls = make_certificate(tmp_path, "hooks"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    with WebServer(lambda _: Answer(), tls) as receiver:
        spile.environment |= {"no_proxy": "127.0.0.1", "SSL_CERT_FILE": str(certificate)}
        Server(spile, "--webhook", receiver.origin, "--max-lag", "0.1")
        wait_for(lambda: receiver.requests, "the alert")
    assert alerts_of(receiver)[0]["event"] == "lag"


def test_an_answer_over_tls_counts_only_when_it_was_read_whole(spile, source, tmp_path):
    create_items(source, 2000)
    spile.json("service", "add", "items", source.url, "items")
    certificate = make_certificate(tmp_path, "server")
    options = ("--tls-certificate", str(certificate), "--tls-key", str(certificate.with_suffix(".key")))
    server = Server(spile, *options, tls=ssl.create_default_context(cafile=certificate))
    with closing(server.connect()) as connection:
        connection.request("GET", "/api/v1/services/items/run", headers={"Authorization": f"Bearer {server.token}"})
        with connection.getresponse() as response:
            assert response.status == 200
    assert [len(server.ask("GET services/items/run").ok()) for _ in range(2)] == [2000, 0]


def test_each_mistake_with_tls_or_the_webhook_names_its_cause(spile, tmp_path):
    certificate = make_certificate(tmp_path, "server")
    key, other_key = certificate.with_suffix(".key"), make_certificate(tmp_path, "other").with_suffix(".key")
    for files, cause in [
        ((tmp_path / "missing.pem", key), "missing.pem: No such file"),
        ((key, certificate), f"certificate {key}"),
        ((certificate, other_key), f"key {other_key}"),
        (("", key), "--tls-certificate is empty"),
    ]:
        result = spile.run("serve", "--listen", "127.0.0.1:0", "--tls-certificate", files[0], "--tls-key", files[1])
        assert cause in result.stderr
    assert "no HTTP URL" in spile.run("serve", "--listen", "none", "--webhook", "http://").stderr
