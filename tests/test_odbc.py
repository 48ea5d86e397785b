"""What ODBC adds to the contract suites, on real servers."""

from datetime import date, datetime
from decimal import Decimal

import pytest

from tests.support.databases import PASSWORD
from tests.support.marks import ODBC_KINDS, every_capture, from_mysql, to_mysql
from tests.support.odbc_databases import MysqlConnection
from tests.support.probe import probe
from tests.support.program import WRONG_USAGE
from tests.support.samples import change_items, create_items, insert_item, numbers
from tests.support.waiting import wait_for

both_ends = pytest.mark.parametrize(("source_kind", "target_kind"), [(kind, kind) for kind in ODBC_KINDS])
from_odbc = pytest.mark.parametrize("source_kind", ODBC_KINDS)


@both_ends
@every_capture
@pytest.mark.parametrize("long_values", [False, True], ids=["in_blocks", "in_pieces"])
def test_values_arrive_exactly(route, source_kind, long_values):
    mysql = source_kind == "mysql"
    text = "größe \\ ' \" {d} ? \r\n\t😀 "
    cases = {
        "bigint": [-(2**63), 2**63 - 1],
        "decimal(38,14)": [Decimal("-" + "9" * 24 + "." + "9" * 14), Decimal("1E-14")],
        "decimal(60,20)": [Decimal("1" * 40 + "." + "2" * 20), Decimal(0)],
        "double precision": [0.1 + 0.2, -1.7976931348623157e308],
        "varchar(25)": [text, "😀" * 25],
        "varchar(1)": ["", " "],
        "date": [date(1, 1, 1), date(9999, 12, 31)],
        "datetime(6)" if mysql else "timestamp": [datetime(1, 1, 1, 0, 0, 0, 1), datetime(9999, 12, 31, 23, 59, 59)],
        "time(6)": ["00:00:00.000001", "23:59:59.999999"],
        "boolean": [True, False],
    }
    if mysql:
        cases["varbinary(4)"] = [b"", b"\0\xff'\\"]
    if long_values:
        cases["longtext" if mysql else "text"] = ["", ("x" + text) * 40_000]
        cases["longblob" if mysql else "bytea"] = [b"", bytes(range(256)) * 4001]
        cases["integer"] = [1, 2]
    columns = ", ".join(f"c{number} {declared}" for number, declared in enumerate(cases))
    rows = [*zip(*cases.values(), strict=True), [None] * len(cases)]
    route.source.execute(f"CREATE TABLE kinds (id integer PRIMARY KEY, {columns})")
    route.source.insert("kinds", [(number, *row) for number, row in enumerate(rows)])
    route.assert_catches_up("kinds")

    route.source.insert("kinds", [(10 + number, *row) for number, row in enumerate(rows)])
    route.source.execute("UPDATE kinds SET c0 = 1 WHERE id >= 10")
    assert route.assert_catches_up("kinds")["phase"] == "delta"
    route.spile.json("verify")


@from_mysql
def test_mysql_types_of_its_own_keep_their_values(route):
    route.source.execute(
        "CREATE TABLE kinds (id bigint unsigned PRIMARY KEY, f float, e enum('a', 'b'), y year, t timestamp(3))",
        "INSERT INTO kinds VALUES (18446744073709551615, 16777215, 'b', 2155, '2025-01-31 12:00:00.123')",
    )
    route.replicate("kinds")
    assert route.target.query("SELECT id, f, e, y, epoch_ms(t) FROM kinds") == [
        (2**64 - 1, 16777215, "b", 2155, 1738324800123)
    ]


@from_mysql
def test_date_that_does_not_exist_fails_the_job_and_is_not_taken_for_null(route):
    route.source.execute(
        "SET sql_mode = ''",
        "CREATE TABLE days (id int PRIMARY KEY, d date)",
        "INSERT INTO days VALUES (7, '0000-00-00')",
    )
    route.attempt("days").assert_failed("0000-00-00", "7")


@both_ends
@every_capture
def test_late_commit_below_drained_ids_is_delivered_and_not_waited_for(route):
    create_items(route.source)
    route.replicate("items")
    with route.source.transaction(insert_item(500)):
        change_items(route.source)
        assert route.replicate("items")["read"] == 3
    assert route.assert_catches_up("items")["read"] == 1


@from_mysql
@every_capture
def test_keys_that_the_collation_takes_for_equal_are_told_apart(route):
    route.source.execute("CREATE TABLE codes (k varchar(4) COLLATE latin1_swedish_ci PRIMARY KEY)")
    route.source.insert("codes", [("a",), ("b",), ("z",)])
    route.replicate("codes")
    route.source.execute("UPDATE codes SET k = 'A' WHERE k = 'a'", "UPDATE codes SET k = 'b ' WHERE k = 'b'")
    assert route.assert_catches_up("codes")["phase"] == "delta"


@from_mysql
def test_crash_between_batches_of_removed_log_rows_delivers_each_image_once(route):
    create_items(route.source)
    route.replicate("items", "--capture", "rows")
    route.source.execute(f"INSERT INTO items (id) SELECT 5000 + n FROM {numbers(2500)}")
    route.spile.crash("drain.removing", route.command("items"), passage=2)
    assert route.source.log_rows() == 1500

    change_items(route.source)
    assert route.assert_catches_up("items")["read"] == 2503
    assert route.source.log_rows() == 0


@from_mysql
@pytest.mark.parametrize("statements", [3, 4, 5, 8, 10])
def test_install_that_is_killed_between_statements_lets_writers_write_and_is_completed(route, statements):
    create_items(route.source)
    route.spile.crash("capture.changed", route.command("items"), passage=statements)
    change_items(route.source, 1)
    route.assert_catches_up("items")
    change_items(route.source, 2)
    assert route.assert_catches_up("items")["phase"] == "delta"
    route.spile.run("drop", "items").assert_done()
    assert route.source.spile_objects() == []


@from_mysql
def test_each_truncate_is_noticed_even_if_more_rows_come_back(route):
    create_items(route.source, 0)
    route.replicate("items")
    for first in (100, 200, 300):
        route.source.truncate("items")
        route.source.execute(f"INSERT INTO items (id) SELECT {first} + n FROM {numbers(first // 10)}")
        assert route.assert_catches_up("items")["phase"] == ("delta" if first == 100 else "repair")


@from_mysql
def test_trigger_with_another_body_is_put_back(route):
    create_items(route.source)
    route.replicate("items")
    name = route.source.triggers("items")[0]
    route.source.execute(f"DROP TRIGGER {name}", f"CREATE TRIGGER {name} AFTER DELETE ON items FOR EACH ROW SET @a = 1")
    for number, phase in ((1, "repair"), (2, "delta")):
        change_items(route.source, number)
        assert route.assert_catches_up("items")["phase"] == phase


@from_mysql
def test_cascade_that_is_added_later_stops_the_capture_until_it_is_gone(route):
    create_items(route.source)
    route.source.execute("CREATE TABLE plants (PRIMARY KEY (code)) SELECT DISTINCT plant AS code FROM items")
    route.replicate("items")
    route.source.execute("ALTER TABLE items ADD FOREIGN KEY (plant) REFERENCES plants (code) ON DELETE CASCADE")
    route.attempt("items").assert_failed("cascades")

    route.source.execute("ALTER TABLE items DROP FOREIGN KEY items_ibfk_1")
    assert route.assert_catches_up("items")["phase"] == "repair"


@from_mysql
def test_writer_keeps_its_row_count_and_insert_id(route):
    create_items(route.source, id="bigint AUTO_INCREMENT PRIMARY KEY")
    route.replicate("items")
    with route.source.connect() as connection:
        inserted = connection.execute("INSERT INTO items (name) VALUES ('a'), ('b')")
        assert (inserted.rowcount, connection.execute("SELECT last_insert_id()").fetchone()) == (2, (21,))


@from_odbc
def test_install_behind_a_long_transaction_lets_writers_pass_and_can_be_cancelled(route):
    create_items(route.source)
    with route.source.transaction(insert_item(500)):
        job = route.start("items")
        route.source.wait_for_blocked_statement()
        change_items(route.source)
        job.interrupt()
        job = route.start("items")
        route.source.wait_for_blocked_statement()
    job.wait().assert_done()
    route.assert_equal("items")


@from_mysql
@pytest.mark.parametrize("ending", ["wait", "interrupt"])
def test_capture_install_that_fails_leaves_nothing(route, ending):
    create_items(route.source)
    route.spile.environment["SPILE_LOCK_WAIT_SECONDS"] = "1"
    with route.source.transaction(insert_item(500)):
        job = route.spile.start("capture", "install", route.source.url, "items")
        route.source.wait_for_blocked_statement()
        getattr(job, ending)().assert_failed()
    assert route.source.spile_objects() == []


@to_mysql
def test_statement_that_waits_is_interrupted(route):
    create_items(route.source)
    route.replicate("items")
    change_items(route.source)
    route.spile.environment["SPILE_LOCK_WAIT_SECONDS"] = "3000"
    with route.target.transaction("DELETE FROM items"):
        job = route.start("items")
        waiting = "SELECT count(*) FROM information_schema.processlist WHERE info LIKE 'DELETE t%'"
        wait_for(lambda: route.target.value(waiting), "the delete to wait")
        assert "cancelled" in job.interrupt().stderr


@to_mysql
@pytest.mark.parametrize("point", ["apply.written", "apply.completing", "apply.swapping"])
def test_reload_with_other_columns_that_crashes_is_completed(route, point):
    create_items(route.source)
    route.replicate("items")
    before = route.target.rows("items")
    route.spile.crash(point, route.command("items", "--reload", "--columns", "id,name"))
    assert route.target.visible_rows("items") == ([] if point == "apply.swapping" else before)

    change_items(route.source)
    route.replicate("items")
    assert route.target.columns("items") == ["id", "name"]
    route.assert_equal("items", columns=["id", "name"])
    assert sorted(route.target.tables()) == ["_spile_chunks", "_spile_positions", "items"]


@to_mysql
def test_users_table_keeps_its_own_columns_and_one_that_merges_keys_is_refused(route):
    create_items(route.source)
    route.target.execute("CREATE TABLE items (id bigint PRIMARY KEY, name varchar(40), mine int)")
    route.replicate("items")
    route.target.execute("UPDATE items SET mine = 7")
    change_items(route.source)
    route.replicate("items")
    assert route.target.rows("items", where="id < 3") == [(1, "changed", 7)]

    route.target.execute("CREATE TABLE names (name varchar(40) PRIMARY KEY)")
    route.attempt("items", "--key", "name", "--table", "names").assert_failed("collation")


@pytest.mark.parametrize("source_kind", ["postgres", *ODBC_KINDS])
@pytest.mark.parametrize(("capture", "expected"), [("keys", "1D 2M 3I 4D 40I"), ("rows", "1D 2M 3M 3I 4D 40I")])
def test_only_deletes_by_an_archiving_user_are_drained_as_moved(source, source_kind, capture, expected):
    create_items(source)
    mysql = source_kind == "mysql"
    schema = source.schema
    if not mysql:
        source.execute("CREATE SCHEMA logs")
    arguments = [source.url, schema, "items", schema if mysql else "logs", capture, "it's me"]
    probe("install", *arguments)
    source.execute(
        "DELETE FROM items WHERE id = 1",
        "SET @spile_user = 'it''s me'" if mysql else "SET \"spile.user\" = 'it''s me'",
        "DELETE FROM items WHERE id IN (2, 3)",
        insert_item(3),
        "UPDATE items SET id = 40 WHERE id = 4",
    )
    assert probe("drain", *arguments).replace(" ", "").split() == expected.split()
    assert "not ok" not in probe("examine", *arguments)


@pytest.mark.parametrize("source_kind", ["postgres", "mysql"])
def test_script_grants_installs_and_removes(source, source_kind):
    create_items(source)
    mysql = source_kind == "mysql"
    schema = source.schema
    script = probe("script", source.url, schema, "items", schema, "keys")
    source.execute('DROP USER IF EXISTS "SPILE"', 'CREATE USER "SPILE"')
    source.execute(*(script.removeprefix("DELIMITER //").split("//")[:-1] if mysql else [script]))
    assert "CREATE TRIGGER" in script
    assert source.spile_objects() == []


@from_mysql
def test_writer_without_rights_on_the_log_is_captured(route, source):
    create_items(source)
    route.replicate("items")
    user = f"{source.name}_writer"
    source.execute(f"CREATE USER {user}", f"GRANT INSERT ON items TO {user}")
    login = {"host": "127.0.0.1", "port": source.server.port, "user": user, "database": source.name}
    with MysqlConnection(**login, autocommit=True, ssl_disabled=True) as connection:
        connection.execute("INSERT INTO items (id) VALUES (500)")
    assert route.assert_catches_up("items")["read"] == 1


@from_mysql
def test_remote_source_adds_its_credential_and_no_password_is_shown_or_stored(spile, source):
    create_items(source)
    password = PASSWORD + ";%"
    source.execute(
        f"CREATE USER {source.name} IDENTIFIED BY '{password}'",
        f"GRANT SELECT, TRIGGER, CREATE, DROP, INSERT, UPDATE, DELETE ON {source.name}.* TO {source.name}",
    )
    url = source.url.replace("SSLMODE=DISABLED", "GET_SERVER_PUBLIC_KEY=1")
    statement = f"""CREATE REMOTE SOURCE erp ADAPTER "odbc" CONFIGURATION 'url={{{url}}}'
        WITH CREDENTIAL TYPE 'PASSWORD' USING 'user={source.name};password={{{password}}}'"""
    spile.run("sql", "-c", statement).assert_done()
    spile.json("replicate", "erp", "items")

    definers = source.query(
        "SELECT DISTINCT definer FROM information_schema.triggers WHERE trigger_schema = database()"
    )
    assert definers == [(f"{source.name}@%",)]
    wrong = spile.run("objects", f"{url};UID={source.name};PWD={PASSWORD}").assert_failed("denied", "PWD")
    broken = spile.run("objects", f"{url};PWD=x;{PASSWORD}").assert_failed("braces", status=WRONG_USAGE)
    shown = [wrong.stderr, broken.stderr, spile.run("connection", "list").stdout, spile.run("status", "--json").stdout]
    assert PASSWORD not in "".join(shown)
    assert PASSWORD.encode() not in spile.stored_bytes()


def test_missing_driver_is_named(spile, tmp_path):
    spile.run("objects", f"odbc:DRIVER={tmp_path}/none.so;DATABASE=x").assert_failed("none.so", "DRIVER=")
