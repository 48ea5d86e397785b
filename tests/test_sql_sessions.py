"""Scripts, the shell, and sessions in this process and in the workspace's owner."""

import json
import re
import signal
import stat

import duckdb
import pytest

from tests.support.samples import create_items, numbers
from tests.support.shell import Shell
from tests.support.statements import rows, script, virtual_items
from tests.support.waiting import TIMEOUT_SECONDS, wait_for

ENDLESS = "SELECT count(*) FROM range(1000000000000000) WHERE range % 2 = 2"


@pytest.fixture
def new_shell(spile):
    shells = []

    def start():
        shells.append(Shell(spile))
        return shells[-1]

    yield start
    for shell in shells:
        shell.close()


@pytest.fixture(params=["owner", "visitor"])
def shell(request, spile, source, new_shell):
    """One that owns the workspace, and one whose statements run in a process that is in the middle of a load."""
    if request.param == "owner":
        yield new_shell()
        return
    create_items(source)
    with spile.paused("load.pinned", ["replicate", source.url, "items", "--to", "duckdb:other.duckdb"]):
        yield new_shell()


def is_free(spile):
    try:
        duckdb.connect(spile.workspace / "local.duckdb").close()
    except duckdb.IOException:
        return False
    return True


def test_script_is_split_only_at_its_own_semicolons(spile):
    text = (
        "\ufeff-- one; two\r\nSELECT 'a;''b' AS \"c;\"\"d\";;\r\n/* ; /* ; */ ; */ SELECT $x$;$$;$x$ AS a$b$;"
        "SELECT E'\\';' AS e, '\\' AS f -- ;\r\n; select 1 as last from dummy"
    )
    printed = spile.run("sql", "--format", "json", stdin=text).assert_done().stdout
    assert [json.loads(line) for line in printed.splitlines()] == [
        [{'c;"d': "a;'b"}],
        [{"a$b$": ";$$;"}],
        [{"e": "';", "f": "\\"}],
        [{"last": 1}],
    ]
    assert spile.run("sql", "--json", stdin=text).assert_done().json == [{"last": 1}]


@pytest.mark.parametrize(
    ("mistake", "where"),
    [("SELECT\nnothing", "LINE 4: nothing"), ("FROM nowhere", "line 3:"), (" SELECT 'open", "line 3, column 9")],
)
def test_script_stops_at_its_first_error_and_gives_the_line(spile, mistake, where):
    text = f"CREATE TABLE t AS SELECT 1 a;\n-- next\n{mistake};\nDROP TABLE t;"
    spile.run("sql", stdin=text).assert_failed(where, status=1)
    assert rows(spile, "FROM t") == [(1,)]


def test_large_result_arrives_whole_and_in_order(spile):
    query = "SELECT range AS a, CASE WHEN a % 2 = 0 THEN '' END AS b, [a] AS c FROM range(300000)"
    printed = spile.run("sql", "-c", query, "--format", "csv").assert_done().stdout
    assert printed.splitlines() == ["a,b,c", *(f"""{a},{"" if a % 2 else '""'},[{a}]""" for a in range(300000))]


def test_store_cannot_be_changed_by_mistake(spile):
    for statement in (
        "DROP TABLE spile_store.rejected_values",
        'WITH a AS (SELECT 1) DELETE FROM "Spile_Store".rejected_values',
        "USE spile_store",
        "SET search_path = 'spile_store.main'",
    ):
        script(spile, statement).assert_failed("only a SELECT")
    script(spile, "USE memory; DETACH local").assert_failed("cannot be detached")
    script(spile, "SET memory_limit = '1MB'").assert_failed("SPILE_MEMORY_LIMIT_MB")
    assert rows(spile, "CREATE TABLE t AS SELECT 'spile_store' a; FROM t") == [("spile_store",)]


def test_session_keeps_its_state_and_holds_the_file_only_in_a_transaction(spile, shell):
    shell.enter("CREATE TABLE t (a int); CREATE TEMP TABLE mine AS SELECT 40 a; SET VARIABLE b = 2;")
    shell.enter("PREPARE counted AS SELECT count(*) + 70 FROM t; CREATE REMOTE NONSENSE;")
    assert is_free(spile)
    script(spile, "FROM mine").assert_failed("mine")
    assert shell.enter("BEGIN; INSERT INTO t SELECT a + getvariable('b') FROM mine;").endswith("spile*> ")
    assert (is_free(spile), rows(spile, "FROM t")) == (False, [])
    assert shell.enter("SELECT 'a'::int;").endswith("spile*> ")
    shell.enter("ROLLBACK; BEGIN; INSERT INTO t SELECT a + getvariable('b') FROM mine;")
    assert shell.enter("COMMIT;").endswith("spile> ")
    assert (is_free(spile), rows(spile, "FROM t")) == (True, [(42,)])
    assert "71" in shell.enter("EXECUTE counted;")

    shell.enter("BEGIN; DELETE FROM t;")
    shell.kill()
    wait_for(lambda: is_free(spile), "the session's end")
    assert rows(spile, "FROM t") == [(42,)]


def test_ctrl_c_cancels_a_long_query_that_blocks_nobody(spile, shell, tmp_path):
    shell.enter("CREATE TEMP TABLE mine AS SELECT 42 a;")
    shell.press(f"COPY (SELECT 1) TO 'began.csv'; {ENDLESS};\n")
    wait_for((tmp_path / "began.csv").exists, "the query")
    elsewhere = spile.with_workspace("elsewhere/unused")
    elsewhere.run("sql", "-w", spile.workspace, "-c", "FROM M_REMOTE_REPLICATION_JOBS").assert_done()
    shell.press("\x03")
    assert "cancelled" in shell.until_prompt()
    assert "42" in shell.enter("FROM mine;")
    assert shell.leave() == 0


def test_read_that_is_cut_short_or_fails_lets_go_of_the_source(source, new_shell):
    create_items(source, 0)
    source.execute("PRAGMA journal_mode = DELETE", f"INSERT INTO items (id) SELECT n FROM {numbers(500_000)}")
    shell = new_shell()
    shell.enter(virtual_items(source) + "BEGIN; PREPARE first AS FROM V_ITEMS LIMIT 1;")
    for statement in ("FROM V_ITEMS LIMIT 1;", "EXECUTE first;", "SELECT error('stop at ' || id) FROM V_ITEMS;"):
        assert re.search(r"\(1 row|stop at 1", shell.enter(statement))
        source.execute("BEGIN EXCLUSIVE")


def test_shell_edits_lines_and_remembers_all_but_secrets(spile, new_shell):
    shell = new_shell()
    assert shell.enter("SELECT 'grü' ||").endswith("...> ")
    assert shell.enter("'n' AS colour;").startswith("colour\ngrün\n(1 row, ")
    shell.enter("SELECT 'given up")
    shell.press("\x03")
    assert shell.until_prompt().endswith("spile> ")
    shell.enter("CREATE REMOTE SOURCE s ADAPTER sqlite")
    assert "done" in shell.enter("CONFIGURATION 'url=sqlite:hidden';")
    assert "nowhere" in shell.enter("FROM nowhere;")
    assert "42" in shell.enter("SELECT 6 * 7;")
    assert shell.leave() == 0

    history = spile.workspace / "sql_history"
    assert "hidden" not in history.read_text()
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
    assert "42" in new_shell().enter("\x1b[A")


def test_idle_shell_keeps_its_owner_only_for_its_state_and_learns_of_its_end(spile, new_shell):
    first, visitor = new_shell(), new_shell()
    first.enter("SELECT 1;")
    visitor.enter("CREATE TABLE t AS SELECT 42 a;")
    assert first.leave() == 0

    second = new_shell()
    second.enter("SELECT 1;")
    visitor.enter("BEGIN; DELETE FROM t;")
    second.process.send_signal(signal.SIGTERM)
    second.process.wait(TIMEOUT_SECONDS)
    assert "open transaction" in visitor.enter("COMMIT;")
    assert "42" in visitor.enter("FROM t;")


def test_job_waits_for_a_session_that_has_its_target_file_open(route, new_shell):
    create_items(route.source)
    route.spile.environment["SPILE_LOCK_WAIT_SECONDS"] = "1"
    shell = new_shell()
    shell.enter(f"ATTACH '{route.target.path}' AS mine;")
    assert "waiting" in route.attempt("items").assert_failed("end the SQL session").stderr
    shell.enter("DETACH mine;")
    route.assert_catches_up("items")


def test_words_in_another_script_are_a_syntax_error(spile):
    assert (
        "syntax error" in spile.run("sql", "-c", "\u0420\u0435\u0434\u0435 \u0422\u0435\u0432\u0443\u0442\u043e").stderr
    )
