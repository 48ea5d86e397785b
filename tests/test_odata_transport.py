"""Reaching an OData service: URLs, logons, retries, errors and links."""

import base64
import json
import ssl
import subprocess
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.gateway import PASSWORD, SERVICE, USER, Gateway, as_json, sap_error
from tests.support.orders import ORDERS, Orders, order, order_set
from tests.support.program import WRONG_USAGE, Spile
from tests.support.waiting import wait_for
from tests.support.web import Answer, Request, WebServer


def test_objects_and_describe_show_labels_and_the_key_without_odq_columns(orders: Orders) -> None:
    orders.gateway.quirks = {"odq_columns_in_key"}
    listed = orders.spile.json("objects", orders.gateway.url(), "about facts")["objects"]
    assert [(each["name"], each["description"]) for each in listed] == [(ORDERS, f"About {ORDERS}")]
    table = orders.spile.json("describe", orders.gateway.url(), ORDERS.lower())
    assert table["key"] == ["VBELN"]
    assert [(column["name"], column["description"]) for column in table["columns"]] == [
        ("VBELN", "Sales Document"),
        ("WERKS", "Plant"),
        ("NETWR", "Net Value"),
    ]
    assert orders.spile.json(*orders.command("--dry-run"))["objects"][0]["rows"] == 8
    orders.run("--capture", "keys").assert_failed("no triggers", status=WRONG_USAGE)
    orders.spile.run("capture", "list", orders.gateway.url()).assert_failed("no triggers")
    orders.spile.run("doctor", orders.gateway.url()).assert_done()
    assert orders.spile.run("doctor", orders.gateway.url(logon=False)).status == 1
    assert not orders.set.subscribed


def test_a_url_without_a_service_reaches_all_services_of_the_catalog(orders: Orders) -> None:
    url = orders.gateway.url(path="")
    listed = orders.spile.json("objects", url)["objects"]
    assert [(each["schema"], each["name"]) for each in listed] == [("ZORDERS_SRV", ORDERS), ("ZORDERS_SRV", "Plain")]
    for _ in range(2):
        orders.change()
        orders.spile.json("replicate", url, f"ZORDERS_SRV.{ORDERS}")
        assert orders.local.rows(ORDERS) == orders.expected()


def test_links_to_another_host_are_rebuilt_and_redirects_are_not_followed(orders: Orders) -> None:
    with WebServer(lambda _: Answer()) as stranger:
        orders.gateway.link_origin = stranger.origin + "/internal"
        orders.replicate()
        orders.change()
        orders.replicate()
        orders.gateway.fail("$metadata", Answer(status=302, headers={"location": stranger.origin}))
        orders.run().assert_failed("302", "no redirect")
    assert stranger.requests == []


def test_a_401_is_not_retried_and_no_secret_is_shown_or_stored(orders: Orders) -> None:
    url = f"odata+http://{USER}:${{SECRET}}@{orders.gateway.address}{SERVICE}/?sap-client=100&sap-language=DE"
    orders.spile.environment["SECRET"] = PASSWORD
    orders.spile.json("replicate", url, ORDERS, "Plain")
    assert all(request.query["sap-language"] == "DE" for request in orders.gateway.requests)
    assert orders.gateway.requests[-1].headers["cookie"] == "SAP_SESSIONID_TST_100=opaque"
    assert orders.spile.subscriptions()[ORDERS]["source"] == f"odata+{orders.gateway.origin}{SERVICE}?sap-client=100"
    orders.gateway.authorization = "changed"
    for command in (["replicate", url, ORDERS, "Plain"], ["verify"]):
        orders.gateway.requests.clear()
        result = orders.spile.run(*command).assert_failed("401", "Logon failed", "lock the user")
        assert (len(orders.gateway.requests), "s3cr" in repr(result)) == (1, False)
    assert b"s3cr" not in orders.spile.stored_bytes()


@pytest.mark.parametrize(
    ("rest", "word"),
    [
        ("//me:hid/den@127.0.0.1/srv", "%2F"),
        ("//127.0.0.1/srv?password=hid&den", "%26"),
        ("//127.0.0.1/srv?pasword=hidden", "did you mean password"),
        ("//127.0.0.1/srv?page_size=0", "whole number"),
        ("//127.0.0.1/srv?context=RFC", "SAPI"),
        ("//127.0.0.1/srv?user=me&access_token=hidden", "two ways"),
        ("//127.0.0.1/srv?access_token=hid%0Aden", "control character"),
        ("", "HOST"),
    ],
)
def test_a_wrong_url_is_explained_without_its_secrets(spile: Spile, rest: str, word: str) -> None:
    result = spile.run("connection", "add", "S4", f"odata+http:{rest}").assert_failed(word, status=WRONG_USAGE)
    assert "hid" not in result.stderr


def test_passing_faults_are_retried_after_the_time_that_the_server_asks_for(orders: Orders) -> None:
    orders.replicate()
    orders.change()
    orders.gateway.fail("$metadata", Answer(status=429, headers={"retry-after": "1"}))
    orders.gateway.fail("deltatoken", Answer(status=202))
    orders.gateway.spoil("skiptoken", lambda answer: replace(answer, sent_bytes=20))
    began = time.monotonic()
    orders.replicate()
    assert time.monotonic() - began >= 1

    orders.gateway.requests.clear()
    orders.gateway.fail("$metadata", Answer(b"Try later", 503), times=2)
    orders.run(settings="retries=1").assert_failed("503", "Try later")
    assert len(orders.gateway.requests) == 2


def test_a_silent_server_meets_the_time_out_or_ctrl_c(spile: Spile) -> None:
    ended = threading.Event()
    with WebServer(lambda _: Answer(status=0) if ended.wait(30) else Answer()) as server:
        url = f"odata+{server.origin}/srv?retries=0"
        process = spile.start("objects", url)
        wait_for(lambda: server.requests, "the request")
        process.interrupt().assert_failed("cancelled")
        spile.run("objects", url + "&timeout=1").assert_failed("sent nothing for 1 s", "timeout")
        ended.set()


def test_saps_errors_become_readable_messages(orders: Orders) -> None:
    orders.spile.run("objects", orders.gateway.url(path="/other")).assert_failed("No service found", "MAINT_SERVICE")
    reshaped = {"code": "X/1", "message": {"$": "Outer"}, "innererror": {"errordetails": {"message": "Inner"}}}
    for answer, words in [
        (sap_error(400, "/IWBEP/CM/1", "Zeile ungültig"), ["Zeile ungültig (/IWBEP/CM/1)", "20250131101500"]),
        (Answer(json.dumps({"error": reshaped}).encode(), 500), ["Outer; Inner (X/1)"]),
        (Answer(b'{"error": [1, {', 500), ["500"]),
        (Answer(b"\xff\x1b[2J" * 5000, 404), ["404", "ICF node"]),
    ]:
        orders.gateway.fail("$metadata", answer)
        message = orders.run().assert_failed(*words).stderr
        assert len(message) < 1000 and "\x1b" not in message


@pytest.mark.usefixtures("capped")
def test_broken_metadata_is_a_clear_error(orders: Orders) -> None:
    for change, word in [
        (lambda body: body[:900], "XML is broken"),
        (lambda _: b"", "XML is broken"),
        (lambda _: b"<html/>", "not an EDMX"),
        (lambda _: b"<a>" * 200_000, "XML is broken"),
        (lambda body: body.replace(b"Plant", b"\xff"), "not UTF-8"),
        (lambda body: body.replace(b'Version="1.0" xmlns', b'Version="4.0" xmlns'), "V4"),
        (lambda body: body.replace(b'Type="Edm.Decimal"', b'Type="ZORDERS_SRV.Plain"'), "contains itself"),
        (lambda body: body.replace(b"ZORDERS_SRV.Plain", b"Nowhere"), "does not define"),
        (lambda body: body + b" " * 2**21, "max_page_mb"),
    ]:
        orders.gateway.spoil("$metadata", lambda answer, change=change: replace(answer, body=change(answer.body)))
        orders.run(settings="max_page_mb=1").assert_failed(word)
    assert orders.set.initialisations == 0


def test_pages_that_never_end_or_lack_a_property_are_an_error(orders: Orders) -> None:
    orders.set.is_odp = False
    orders.gateway.fail(ORDERS, as_json({"results": [], "__next": f"{ORDERS}?$skiptoken=1"}), times=3)
    orders.run().assert_failed("in a circle")
    orders.gateway.fail(ORDERS, as_json({"results": [order(1)]}), times=2)
    orders.run(settings="paging=skip").assert_failed("in a circle")
    orders.gateway.fail(ORDERS, as_json({"results": [{"VBELN": "1", "WERKS": ""}]}))
    orders.run().assert_failed("lacks the property NETWR")


def test_a_service_without_paging_is_read_by_skipping_within_its_filter(orders: Orders) -> None:
    orders.set.is_odp = False
    orders.set.put(order(9, plant="2000"))
    orders.run(settings="paging=skip&filter=WERKS eq '1000'").assert_done()
    assert orders.local.rows(ORDERS) == orders.expected()[:8]
    assert [each.query["$skip"] for each in orders.gateway.requests if "$skip" in each.query] == ["0", "3", "6", "8"]


@pytest.mark.parametrize("refresh_token", ["", "re%2Bfresh"])
def test_oauth2_gets_a_new_token_before_the_last_expires(orders: Orders, refresh_token: str) -> None:
    def issue(_: Request) -> Answer:
        orders.gateway.authorization = f"Bearer token{len(server.requests)}"
        return Answer(json.dumps({"access_token": f"token{len(server.requests)}", "expires_in": "0"}).encode())

    with WebServer(issue) as server:
        settings = f"token_url={server.origin}/token&client_id=spile&client_secret=hidden&scope=ZORDERS_SRV_0001"
        url = orders.gateway.url(settings, f"refresh_token={refresh_token}", logon=False)
        orders.spile.json("replicate", url, ORDERS)
    assert orders.local.rows(ORDERS) == orders.expected()
    assert len(server.requests) == len(orders.gateway.requests)
    grant = f"refresh_token&refresh_token={refresh_token}" if refresh_token else "client_credentials"
    assert server.requests[0].body.decode() == f"grant_type={grant}&scope=ZORDERS_SRV_0001"
    assert server.requests[0].headers["authorization"] == "Basic " + base64.b64encode(b"spile:hidden").decode()


def test_a_refused_oauth2_client_and_a_given_access_token(orders: Orders) -> None:
    orders.gateway.fail("/sap/bc/sec/oauth2/token", Answer(b'{"error": "invalid_client"}', 401))
    orders.spile.run("objects", orders.gateway.url("client_id=a", logon=False)).assert_failed("invalid_client")
    orders.gateway.authorization = "Bearer given"
    assert orders.spile.json("objects", orders.gateway.url("access_token=given", logon=False))["objects"]


def test_a_proxy_comes_from_the_url_or_the_environment(orders: Orders) -> None:
    with WebServer(lambda _: Answer(b"Blocked by the proxy", 403)) as proxy:
        orders.run(settings=f"proxy=http://me:hidden@{proxy.address}").assert_failed("Blocked by the proxy")
        assert proxy.requests[0].target.startswith(orders.gateway.origin)
        assert "proxy-authorization" in proxy.requests[0].headers
        orders.spile.environment |= {"http_proxy": proxy.origin, "no_proxy": ""}
        orders.run().assert_failed("Blocked by the proxy")
        orders.spile.environment["no_proxy"] = "127.0.0.1"
        orders.replicate()


def make_certificate(folder: Path, name: str, *options: str) -> None:
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN={name}"
    files = f"-keyout {name}.key -out {name}.pem"
    subprocess.run([*command.split(), *files.split(), *options], cwd=folder, check=True, capture_output=True)


def test_tls_with_a_private_ca_another_server_name_and_a_client_certificate(spile: Spile, tmp_path: Path) -> None:
    make_certificate(tmp_path, "localhost", "-nodes")
    make_certificate(tmp_path, "client", "-passout", "pass:hidden")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "localhost.pem", tmp_path / "localhost.key")
    tls.load_verify_locations(tmp_path / "client.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    with Gateway({ORDERS: order_set()}, tls) as gateway:
        gateway.authorization = None
        client = "certificate_file=client.pem&key_file=client.key&key_password=hidden"
        url = gateway.url("retries=0", logon=False)
        spile.run("objects", f"{url}&{client}").assert_failed("certificate", "ca_file")
        spile.run("objects", f"{url}&{client}&ca_file=localhost.pem").assert_failed("127.0.0.1", "connect_to")
        named = url.replace("127.0.0.1", "localhost") + f"&connect_to={gateway.address}&ca_file=localhost.pem"
        spile.run("objects", named).assert_failed("no answer")
        assert gateway.requests == []
        spile.json("replicate", f"{named}&{client}", ORDERS)
        # From another folder, the relative paths mean the same files.
        (tmp_path / "elsewhere").mkdir()
        spile.with_workspace("elsewhere/unused").run("verify", "-w", spile.workspace).assert_done()
