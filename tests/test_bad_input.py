"""A mistake gives one clear message with a hint, shows no secret and leaves nothing behind."""

import socket

import pytest

from tests.support.databases import PASSWORD
from tests.support.marks import every_source, from_postgres, to_postgres
from tests.support.program import FAILED, WRONG_USAGE
from tests.support.samples import create_items


@pytest.fixture(autouse=True)
def items(source):
    create_items(source)


@pytest.fixture
def assert_refused(spile, source):
    def check(arguments, *words, status=None):
        result = spile.run("replicate", *arguments).assert_failed(*words, "hint: ", status=status)
        assert sum(line.startswith("error: ") for line in result.stderr.splitlines()) == 1, result
        assert PASSWORD not in result.stdout + result.stderr
        assert source.spile_objects() == []
        assert spile.subscriptions() == {}

    return check


@pytest.fixture
def closed_port():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.mark.parametrize(
    ("url", "word"),
    [
        ("erp", "erp"),
        ("sqlite:", "sqlite"),
        ("duckdb:other.duckdb", "source"),
        (f"postgress://user:{PASSWORD}@127.0.0.1:{{port}}/erp", "postgress"),
        (f"postgresql://user:{PASSWORD}@[127.0.0.1:{{port}}/erp", "URL"),
        (f"postgresql://user:{PASSWORD}%zz@127.0.0.1:{{port}}/erp", "URL"),
        (f"postgresql://127.0.0.1:{{port}}/erp?password={PASSWORD}&colour=red", "URL"),
    ],
    ids=["unknown_name", "no_path", "target_only", "scheme", "bracket", "escape", "parameter"],
)
def test_wrong_source_url_is_refused(assert_refused, closed_port, url, word):
    assert_refused([url.format(port=closed_port), "items"], word)


@pytest.mark.parametrize("url", ["warehouse", "sqlite:other.sqlite", "duckdb:"])
def test_wrong_target_url_is_refused(assert_refused, source, url):
    assert_refused([source.url, "items", "--to", url], url.partition(":")[0])


def test_missing_sqlite_file_is_named_and_not_created(assert_refused, tmp_path):
    assert_refused(["sqlite:typo.sqlite", "items"], "typo.sqlite")
    assert not (tmp_path / "typo.sqlite").exists()


def test_source_file_that_is_no_database_is_named(assert_refused, tmp_path):
    (tmp_path / "notes.txt").write_text("not a database\n" * 100)
    assert_refused(["sqlite:notes.txt", "items"], "notes.txt")


@pytest.mark.parametrize(
    "url",
    [
        f"postgresql://user:{PASSWORD}@127.0.0.1:{{port}}/erp",
        f"postgresql://127.0.0.1:{{port}}/erp?password={PASSWORD}",
    ],
    ids=["before_the_host", "as_a_parameter"],
)
def test_unreachable_server_is_named_without_its_password(assert_refused, source, closed_port, url):
    url = url.format(port=closed_port)
    assert_refused([url, "items"], str(closed_port), status=FAILED)
    assert_refused([source.url, "items", "--to", url], str(closed_port), status=FAILED)


@from_postgres
def test_wrong_password_is_reported_and_not_shown(assert_refused, source):
    role = source.create_role()
    assert_refused([source.url_as(role, PASSWORD + "-typo"), "items"], "password", role, status=FAILED)


@from_postgres
def test_wrong_database_is_named(assert_refused, source):
    assert_refused([source.server.url("nowhere"), "items"], "nowhere", status=FAILED)


@every_source
@pytest.mark.parametrize(
    ("arguments", "word", "status"),
    [
        (["itmes"], "itmes", None),
        (["items", "itmes"], "itmes", None),
        (["nothing*"], "nothing*", None),
        (["items", "--columns", "id,colour"], "colour", WRONG_USAGE),
        (["items", "--key", "colour"], "colour", WRONG_USAGE),
        (["items", "--where", "colour = 'red'"], "colour", WRONG_USAGE),
    ],
    ids=["table", "second_table", "wildcard", "column", "key", "filter"],
)
def test_unknown_name_is_repeated_in_the_message(assert_refused, source, arguments, word, status):
    assert_refused([source.url, *arguments], word, status=status)


@pytest.mark.parametrize(
    "options",
    [
        ["--threads", "0"],
        ["--threads", "many"],
        ["--max-rows-per-second", "-1"],
        ["--capture", "everything"],
        ["--types", "pretty"],
        ["--follow", "--interval", "-1"],
        ["--colour"],
    ],
    ids=" ".join,
)
def test_wrong_option_is_wrong_usage(assert_refused, source, options):
    option = [word for word in options if word.startswith("--")][-1]
    assert_refused([source.url, "items", *options], option, status=WRONG_USAGE)


def test_one_table_name_for_several_objects_is_wrong_usage(assert_refused, source):
    create_items(source, table="others")
    assert_refused([source.url, "items", "others", "--table", "both"], "--table", status=WRONG_USAGE)


@from_postgres
def test_table_is_not_replicated_onto_itself(assert_refused, source):
    rows = source.rows("items")
    assert_refused([source.url, "items", "--to", source.url, "--reload"], "items")
    assert source.rows("items") == rows


@from_postgres
@pytest.mark.parametrize(
    ("grants", "word"),
    [
        (["GRANT CREATE ON SCHEMA public TO {role}"], "items"),
        (["GRANT CREATE ON SCHEMA public TO {role}", "GRANT ALL ON items TO {role}"], "own"),
        (["ALTER TABLE items OWNER TO {role}"], "public"),
    ],
    ids=["no_rights", "not_the_owner", "no_create"],
)
def test_missing_privilege_in_the_source_is_named(assert_refused, source, grants, word):
    role = source.create_role()
    source.execute(*(grant.format(role=role) for grant in grants))
    assert_refused([source.url_as(role), "items"], word, status=FAILED)


@to_postgres
def test_missing_privilege_in_the_target_is_named(assert_refused, source, target):
    assert_refused([source.url, "items", "--to", target.url_as(target.create_role())], "permission", status=FAILED)


@to_postgres
def test_read_only_target_is_reported(assert_refused, source, target):
    target.execute(f"ALTER DATABASE {target.name} SET default_transaction_read_only = on")
    assert_refused([source.url, "items", "--to", target.url], "read-only", status=FAILED)


@pytest.mark.parametrize("path", ["notes.txt", "notes.txt/below.duckdb"])
def test_target_path_that_cannot_hold_a_database_is_named_and_left_alone(assert_refused, source, tmp_path, path):
    (tmp_path / "notes.txt").write_text("mine\n" * 5000)
    assert_refused([source.url, "items", "--to", f"duckdb:{path}"], "notes.txt", status=FAILED)
    assert (tmp_path / "notes.txt").read_text() == "mine\n" * 5000


def test_workspace_that_cannot_be_made_is_named(assert_refused, source, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert_refused([source.url, "items", "-w", "notes.txt/workspace"], "notes.txt", status=FAILED)


def test_failure_under_json_prints_one_document_with_error_and_hint(spile):
    document = spile.run("replicate", "sqlite:typo.sqlite", "items", "--json").assert_failed().json
    assert "typo.sqlite" in document["error"] and document["hint"]


def test_unknown_command_is_wrong_usage(spile):
    spile.run("replicat").assert_failed(status=WRONG_USAGE)
