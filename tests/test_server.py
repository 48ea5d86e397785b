"""The HTTP server: who may do what, what it tells, and its limits."""

import json
import re
import ssl
import subprocess

import pytest

from tests.support.databases import PASSWORD
from tests.support.marks import from_postgres
from tests.support.postgres import free_port
from tests.support.program import WRONG_USAGE
from tests.support.samples import change_items, create_items
from tests.support.server import Server, new_token
from tests.support.waiting import wait_for
from tests.support.web import Answer, WebServer


@pytest.fixture
def web(spile, source):
    create_items(source, 4)
    spile.json("connection", "add", "erp", source.url)
    for name in ("mine", "other"):
        spile.json("service", "add", name, "erp", "items")
    return Server(spile)


def requests_of(web, name):
    """Each route of the OpenAPI document, for the service or flow `name`, and who it says may use it."""
    for path, methods in web.ask("GET openapi.json").ok()["paths"].items():
        for method, operation in methods.items():
            filled = path[1:].replace("{name}", name).replace("{source}", "erp").replace("{connection_id}", "1")
            yield f"{method.upper()} {filled}", operation["description"]


def test_each_route_refuses_a_missing_token_and_a_wrong_scope(web, spile):
    reader, consumer = new_token(spile, "--scope", "read"), new_token(spile, "--service", "mine")
    routes = list(requests_of(web, "mine"))
    assert len(routes) > 50
    for request, _ in [*routes, ("GET /metrics", ""), ("POST /mcp", ""), ("GET openapi.json", ""), ("GET nothing", "")]:
        assert web.ask(request, token="").status == web.ask(request, token="spile_wrong").status == 401, request
    for request, who in routes:
        assert (web.ask(request, token=reader).status != 403) == ("read" in who), request
        assert (web.ask(request, token=consumer).status != 403) == ("this service" in who), request
        if not request.startswith(("GET status", "GET jobs", "GET services", "GET flow", "POST services/mine/confirm")):
            assert who == "Needs a token for admin.", request
    assert all(web.ask(request, token=consumer).status == 403 for request, _ in requests_of(web, "other"))
    assert (web.ask("GET /metrics", token=consumer).status, web.ask("GET /healthz", token="").status) == (403, 200)


def test_each_route_leads_to_an_operation(web):
    for request, _ in requests_of(web, "none"):
        reply = web.ask(request)
        assert reply.status in (200, 400, 404, 422) and b"has no operation" not in reply.body, (request, reply.body)


def test_tokens_are_stored_hashed_and_end_with_their_revocation_or_service(web, spile):
    token = web.ask("POST tokens", {"name": "etl", "service": ["mine"]}).ok()["token"]
    assert token.encode() not in spile.stored_bytes()
    web.ask("GET services/mine", token=token).ok()
    spile.json("service", "drop", "mine")
    spile.json("service", "add", "mine", "erp", "items")
    assert web.ask("GET services/mine", token=token).status == 403
    spile.json("token", "revoke", "etl")
    assert web.ask("GET services/mine", token=token).status == 401


def test_link_signs_in_once(web):
    code = web.link.partition("#sign-in=")[2]
    assert web.ask("GET status", token=code).status == 401
    token = web.ask("POST sign-in", token=code).ok()["token"]
    assert web.ask("GET token", token=token).ok()["scope"] == "admin"
    assert web.ask("POST sign-in", token=code).status == 401


def test_other_hosts_and_origins_are_refused(web):
    assert web.ask("GET status", Host="spile.example").status == 403
    assert web.ask("GET status", Origin="http://spile.example").status == 403
    assert web.ask("GET status", Origin="null").status == 403
    assert web.ask("GET status", Origin=web.url).status == 200
    assert "default-src 'self'" in web.ask("GET /", token="").headers["Content-Security-Policy"]


def test_another_address_needs_tls_and_a_port_is_not_shared(web, spile, tmp_path):
    other = spile.with_workspace("other")
    other.run("serve", "--listen", "0.0.0.0:0").assert_failed("--tls-certificate", "--behind-proxy", status=WRONG_USAGE)
    other.run("serve", "--listen", f"127.0.0.1:{web.port}").assert_failed("cannot listen")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    options = ("--tls-certificate", str(certificate), "--tls-key", str(key), "--host", "spile.example")
    secure = Server(other, *options, tls=ssl.create_default_context(cafile=certificate))
    secure.ask("POST services", {"name": "s", "source": f"sqlite:{tmp_path}/source.sqlite", "object": "items"}).ok()
    assert [len(secure.ask("GET services/s/run", Host="spile.example").ok()) for _ in range(2)] == [4, 0]
    secure.stop()


@pytest.mark.parametrize(
    ("request_line", "body", "words"),
    [
        ("POST services", b"{", "not a JSON object"),
        ("POST services", b"[" * 100, "nested"),
        ("POST services", {"name": "x", "source": "erp"}, "object is missing"),
        ("POST services", {"name": "a/b", "source": "erp", "object": "items"}, "letters"),
        ("POST flows", {"file": "/etc/passwd"}, "no parameter file"),
        ("POST verify", {"names": "items"}, "array"),
        ("GET services/mine/run?format=xml", None, "parquet"),
        ("GET services/mine/rows?limit=-1", None, "limit"),
        ("GET services/mine/rows?where=id=1)or(id>0", None, ")"),
        ("GET connections/sqlite:x/objects", None, "stored connection"),
    ],
)
@pytest.mark.usefixtures("capped")
def test_mistakes_are_named(web, request_line, body, words):
    reply = web.ask(request_line, body)
    assert reply.status == 400 and words in reply.body.decode()


@pytest.mark.usefixtures("capped")
def test_body_past_the_limit_is_refused(web):
    assert web.ask("POST sql", b" " * (9 << 20)).status == 413


def test_sql_runs_in_one_session_and_stops_at_its_limit(web):
    statements = "CREATE TEMP TABLE t AS SELECT 1.50 AS a, NULL AS b; FROM t; FROM range(9999999); SELECT 1"
    _, shown, cut = web.ask("POST sql", {"sql": statements, "limit": 5}).ok()["results"]
    assert (shown["rows"], len(cut["rows"]), cut["truncated"]) == ([["1.50", None]], 5, True)
    assert "line 2" in web.ask("POST sql", {"sql": "SELECT 1;\nFROM missing"}).json["error"]


@from_postgres
def test_no_answer_and_no_audit_line_holds_a_secret(web, spile, source):
    url = source.url_as(source.create_role("SUPERUSER"))
    flow = json.dumps({"name": "f", "source": url, "hash_key": PASSWORD * 2, "objects": ["items"]})
    replies = [
        web.ask("POST connections", {"name": "erp", "url": url}),
        web.ask("POST services", {"name": "f", "source": url, "object": "items", "to": url, "table": "copy"}),
        web.ask("POST flows", {"text": flow}),
        web.ask("POST flows/f/run"),
    ]
    assert [reply.status for reply in replies] == [200] * 4
    replies += [web.ask(request) for request, _ in requests_of(web, "f") if request.startswith("GET")]
    replies += [web.ask("POST connections/test", {"source": url + "x"}), web.ask("GET /metrics")]
    audit = (spile.workspace / "audit.log").read_text()
    assert not any(PASSWORD in text for text in [audit, *(reply.body.decode() for reply in replies)])
    lines = [json.loads(line) for line in audit.splitlines()]
    assert [(line["operation"], line["by"].split()[0]) for line in lines[-4:]] == [
        ("token.create", "user"),
        ("connection.add", "token"),
        ("service.add", "token"),
        ("flow.deploy", "token"),
    ]


def test_metrics_have_lag_backlog_rows_and_failures(web, source):
    web.ask("POST replicate", {"source": "erp", "objects": ["items"], "name": 'a "b"'}).ok()
    source.execute("UPDATE items SET quantity = 'many' WHERE id = 3")
    assert "error" in web.ask("POST replicate", {"source": "erp", "objects": ["items"]}).ok()["objects"][0]
    values = dict(re.findall(r'spile_(\w+)\{subscription="a \\"b\\""\} (.*)', web.ask("GET /metrics").body.decode()))
    assert float(values.pop("lag_seconds")) > 0
    assert values == {
        "backlog_records": "1",
        "rows": "4",
        "read_records_total": "0",
        "applied_rows_total": "4",
        "failures_total": "1",
        "failing": "1",
    }


def test_webhook_hears_of_a_failure_and_of_lag_once_each_also_after_refusing(spile, source):
    alerts = []

    def respond(request):
        alerts.append(json.loads(request.body)["event"])
        return Answer(status=503 if len(alerts) == 1 else 200)

    create_items(source, 4)
    spile.json("replicate", source.url, "items")
    with WebServer(respond) as receiver:
        Server(spile, "--webhook", f"{receiver.origin}/hook", "--max-lag", "0.1")
        change_items(source)
        wait_for(lambda: len(alerts) == 2, "the alert about lag, and its second try")
        source.execute("UPDATE items SET quantity = 'many' WHERE id = 3")
        for _ in range(2):
            spile.run("replicate", source.url, "items").assert_failed()
        wait_for(lambda: len(alerts) > 2, "the alert about the failure")
    assert alerts == ["lag", "lag", "job_failed"]


def test_empty_list_never_means_everything(web):
    web.ask("GET services/mine/run").ok()
    assert web.ask("POST drop", {"names": []}).status == web.ask("POST tokens", {"service": []}).status == 400
    assert web.ask("GET services/mine").ok()["state"] == "initialized"


def test_only_administrators_see_locations(web, spile, source):
    web.ask(
        "POST services", {"name": "direct", "source": source.url, "object": "items", "to": "duckdb:out.duckdb"}
    ).ok()
    web.ask("GET services/direct/run").ok()
    reader = new_token(spile, "--scope", "read")
    for request in ("GET status", "GET services", "GET services/direct"):
        for name in (source.path.name, "out.duckdb"):
            assert name in str(web.ask(request).ok()) and name not in str(web.ask(request, token=reader).ok())


def test_only_administrators_see_a_path_in_an_error(web, spile, source):
    web.ask("POST services", {"name": "direct", "source": source.url, "object": "items"}).ok()
    web.ask("GET services/direct/run").ok()
    source.path.rename(source.path.with_suffix(".moved"))
    tokens = {"run": new_token(spile, "--service", "direct"), "rows": new_token(spile, "--scope", "read")}
    for request, token in [*((f"services/direct/{path}", tokens[path]) for path in tokens), ("status", tokens["rows"])]:
        assert source.path.name in web.ask(f"GET {request}").body.decode()
        shown = web.ask(f"GET {request}", token=token).body.decode()
        assert "(hidden)" in shown and source.path.parent.name not in shown


def test_only_administrators_see_what_a_driver_says_of_a_server(web, spile, source):
    target = f"postgresql://nobody@127.0.0.1:{free_port()}/hidden_database"
    web.ask("POST services", {"name": "direct", "source": source.url, "object": "items", "to": target}).ok()
    assert "refused" in web.ask("GET services/direct/run").body.decode()
    shown = web.ask("GET services/direct/run", token=new_token(spile, "--service", "direct")).body.decode()
    assert "cannot connect to (hidden)" in shown and "refused" not in shown and "127.0.0.1" not in shown


def test_one_connection_takes_requests_without_a_length_and_bodies_labelled_as_forms(web):
    connection = web.connect()
    headers = {"Authorization": f"Bearer {web.token}", "Content-Type": "application/x-www-form-urlencoded"}
    for method, path, body in [
        ("POST", "tokens", '{"name": "a"}'),
        ("DELETE", "tokens/a", None),
        ("GET", "jobs", None),
    ]:
        connection.request(method, f"/api/v1/{path}", body, headers)
        response = connection.getresponse()
        assert (response.read(), response.status)[1] == 200


def test_query_moves_no_cursor_and_an_insert_does(web):
    read = "FROM sap_odp_read_delta('SLT', 'items', 'P', secret => 'erp')"

    def last_rows(script):
        return web.ask("POST sql", {"sql": script}).ok()["results"][-1]["rows"]

    assert web.ask("POST sql", {"sql": f"{read}; SELECT nope"}).status != 200
    assert (
        len(last_rows(read)) == len(last_rows(f"CREATE TABLE t AS {read} LIMIT 0; INSERT INTO t {read}; FROM t")) == 4
    )
    assert last_rows(read) == []
