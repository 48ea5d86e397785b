"""Capture cases that only PostgreSQL can produce."""

import psycopg
import pytest

from tests.support.databases import CASE_INSENSITIVE_COLLATION, quoted
from tests.support.marks import every_capture, every_target, from_postgres
from tests.support.program import DONE, FAILED
from tests.support.samples import change_items, create_items, insert_item

pytestmark = from_postgres

# Spile's own waits for a lock must be well below this, or the business's writers queue behind them.
IMPATIENT_WRITER = "SET lock_timeout = '5s'"


def log_in_as_owner(source):
    """Gives `items` to an ordinary role, and lets Spile connect as that role."""
    role = source.create_role()
    source.execute(f"GRANT CREATE ON SCHEMA public TO {role}", f"ALTER TABLE items OWNER TO {role}")
    return source.url_as(role)


@every_capture
def test_late_commit_below_the_last_drained_id_is_delivered(route):
    create_items(route.source)
    route.replicate("items")
    with (
        route.source.transaction(insert_item(100), "DELETE FROM items WHERE id = 20"),
        route.source.transaction(insert_item(101), "DELETE FROM items WHERE id = 19") as abandoned,
    ):
        change_items(route.source)
        assert route.assert_catches_up("items")["read"] == 3
        abandoned.rollback()

    report = route.assert_catches_up("items")
    assert (report["phase"], report["read"]) == ("delta", 2)


@every_capture
@pytest.mark.parametrize("point", ["drain.read", "drain.queued"])
def test_commit_in_the_middle_of_a_drain_stays_in_the_log(route, point):
    create_items(route.source)
    route.replicate("items")
    with route.source.transaction(insert_item(100)) as slow:
        change_items(route.source, 1)
        with route.spile.paused(point, route.command("items")) as job:
            slow.commit()
            route.source.execute(IMPATIENT_WRITER, "UPDATE items SET name = 'again' WHERE id = 1")
    job.wait().assert_done()
    assert route.assert_catches_up("items")["phase"] == "delta"


@every_capture
def test_recovery_does_not_remove_a_log_row_that_the_crashed_drain_never_saw(route):
    create_items(route.source)
    route.replicate("items")
    change_items(route.source, 1)
    with route.source.transaction(insert_item(100)):
        change_items(route.source, 2)
        route.spile.crash("drain.queued", route.command("items"))
    assert route.assert_catches_up("items")["read"] == 7


def test_transaction_open_during_a_load_arrives_after_it(route):
    create_items(route.source)
    route.replicate("items")
    with route.source.transaction("UPDATE items SET name = 'uncommitted' WHERE id = 1", insert_item(100)):
        route.replicate("items", "--table", "second")
        route.assert_equal("items", table="second")
    route.replicate("items", "--table", "second")
    route.assert_equal("items", table="second")


def test_locked_rows_are_neither_skipped_nor_read_dirty(route):
    create_items(route.source)
    route.replicate("items")
    route.source.execute("UPDATE items SET name = 'committed' WHERE id <= 2")
    with route.source.transaction("UPDATE items SET name = 'dirty' WHERE id = 1", "DELETE FROM items WHERE id = 2"):
        route.assert_catches_up("items")
    route.assert_catches_up("items")


@every_capture
def test_row_changed_by_overlapping_transactions_ends_as_the_last_commit_left_it(route):
    create_items(route.source)
    route.replicate("items")
    with route.source.transaction(insert_item(100)) as older:
        route.source.execute("UPDATE items SET name = 'first' WHERE id = 1")
        older.execute("UPDATE items SET name = 'last' WHERE id = 1")
    route.assert_catches_up("items")


@every_capture
def test_keys_shifted_onto_each_other_by_one_statement_are_all_delivered(route):
    create_items(route.source, id="bigint PRIMARY KEY DEFERRABLE")
    route.replicate("items")
    route.source.execute("UPDATE items SET id = id + 1")
    route.assert_catches_up("items")


@every_capture
@pytest.mark.parametrize(
    ("key_type", "old_key", "new_key"),
    [("citext", "a", "A"), ("text COLLATE any_case", "a", "A"), ("bpchar", "a", "a "), ("numeric", "1.0", "1.00")],
)
def test_key_changed_to_one_that_its_type_calls_equal_replaces_the_row(route, key_type, old_key, new_key):
    route.source.execute(
        "CREATE EXTENSION citext",
        CASE_INSENSITIVE_COLLATION,
        f"CREATE TABLE words (word {key_type} PRIMARY KEY, n integer)",
        f"INSERT INTO words VALUES ('{old_key}', 1)",
    )
    route.replicate("words")
    route.source.execute(f"UPDATE words SET word = '{new_key}'")
    route.replicate("words")
    assert route.target.rows("words") == [(new_key, 1)]


@every_target
def test_chunks_of_a_key_in_dictionary_order_cover_every_row_once(route):
    route.source.execute('CREATE TABLE words (word text COLLATE "en-x-icu" PRIMARY KEY)')
    route.source.insert("words", [(word,) for word in "aAbBäÄzZ_-1éE"])
    route.spile.environment["SPILE_CHUNK_ROWS"] = "2"
    route.assert_catches_up("words")
    route.spile.run("verify").assert_done()


@every_capture
def test_copy_and_merge_are_captured(route):
    create_items(route.source)
    route.replicate("items")
    route.source.insert("items", [(100, "copied", None, None, None)])
    route.source.execute(
        "MERGE INTO items USING (VALUES (1), (2), (101)) AS given (id) ON items.id = given.id"
        " WHEN MATCHED AND items.id = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET name = 'merged'"
        " WHEN NOT MATCHED THEN INSERT (id) VALUES (given.id)"
    )
    assert route.assert_catches_up("items")["read"] == 4


@every_capture
def test_key_changed_by_the_users_own_trigger_is_captured(route):
    create_items(route.source)
    route.source.execute(
        "CREATE FUNCTION move() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := NEW.id + 500; RETURN NEW; END'",
        "CREATE TRIGGER zz_move BEFORE INSERT OR UPDATE ON items FOR EACH ROW EXECUTE FUNCTION move()",
    )
    route.replicate("items")
    change_items(route.source)
    route.assert_catches_up("items")


@pytest.fixture
def partitioned(route):
    route.source.execute(
        "CREATE TABLE parts (id integer PRIMARY KEY, name text) PARTITION BY RANGE (id)",
        "CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10)",
        "CREATE TABLE high PARTITION OF parts FOR VALUES FROM (10) TO (100) PARTITION BY RANGE (id)",
        "CREATE TABLE teens PARTITION OF high FOR VALUES FROM (10) TO (20)",
        "INSERT INTO parts SELECT n, 'part' FROM generate_series(1, 15) AS n",
    )
    route.assert_catches_up("parts")


@every_capture
@pytest.mark.usefixtures("partitioned")
def test_writes_through_a_partitioned_table_and_straight_to_its_partitions_are_captured(route):
    route.source.execute(
        "UPDATE parts SET id = 19 WHERE id = 1",
        "INSERT INTO low VALUES (0, 'direct')",
        "UPDATE high SET name = 'direct' WHERE id = 11",
        "DELETE FROM teens WHERE id = 12",
    )
    assert route.assert_catches_up("parts")["phase"] == "delta"


PARTITION_CHANGES = {
    "truncated": ["TRUNCATE teens", "INSERT INTO teens VALUES (17, 'new')"],
    "detached": ["ALTER TABLE parts DETACH PARTITION low", "INSERT INTO low VALUES (0, 'outside')"],
    "dropped": ["DROP TABLE low"],
    "attached": [
        "CREATE TABLE twenties (name text, id integer PRIMARY KEY)",
        "INSERT INTO twenties VALUES ('attached', 21)",
        "ALTER TABLE high ATTACH PARTITION twenties FOR VALUES FROM (20) TO (30)",
    ],
    "created": [
        "CREATE TABLE twenties PARTITION OF high FOR VALUES FROM (20) TO (30)",
        "INSERT INTO twenties VALUES (21, 'direct')",
    ],
    "changed_while_detached": [
        "ALTER TABLE parts DETACH PARTITION low",
        "DELETE FROM low WHERE id = 1",
        "ALTER TABLE parts ATTACH PARTITION low FOR VALUES FROM (0) TO (10)",
    ],
    "triggers_toggled": [
        "ALTER TABLE teens DISABLE TRIGGER USER",
        "DELETE FROM teens WHERE id = 11",
        "ALTER TABLE teens ENABLE TRIGGER USER",
    ],
}


@pytest.mark.usefixtures("partitioned")
@pytest.mark.parametrize("change", PARTITION_CHANGES)
def test_change_of_partitions_is_noticed(route, change):
    route.source.execute(*PARTITION_CHANGES[change])
    route.assert_catches_up("parts")

    route.source.execute("UPDATE high SET name = 'afterwards'")
    assert route.assert_catches_up("parts")["phase"] == "delta"

    route.spile.run("drop", "parts").assert_done()
    assert route.source.spile_objects() == []


UNLOGGED_CHANGES = {
    "rewritten": ["ALTER TABLE items ALTER quantity TYPE integer USING quantity + 1"],
    "triggers_disabled": ["ALTER TABLE items DISABLE TRIGGER USER", "DELETE FROM items WHERE id = 20"],
    "triggers_toggled": [
        "ALTER TABLE items DISABLE TRIGGER USER",
        "DELETE FROM items WHERE id = 20",
        "ALTER TABLE items ENABLE TRIGGER USER",
    ],
}


@pytest.mark.parametrize("change", UNLOGGED_CHANGES)
def test_change_that_fires_no_trigger_is_repaired(route, change):
    create_items(route.source)
    route.replicate("items")
    route.source.execute(*UNLOGGED_CHANGES[change])
    assert route.assert_catches_up("items")["phase"] == "repair"

    change_items(route.source)
    assert route.assert_catches_up("items")["phase"] == "delta"


def test_triggers_toggled_and_left_exactly_as_they_were_are_noticed(route):
    create_items(route.source)
    route.replicate("items")
    triggers = route.source.query("SELECT tgname, tgenabled::text FROM pg_trigger WHERE tgrelid = 'items'::regclass")
    route.source.execute(
        "ALTER TABLE items DISABLE TRIGGER USER",
        "DELETE FROM items WHERE id = 20",
        *(
            f"ALTER TABLE items ENABLE {'ALWAYS' if mode == 'A' else ''} TRIGGER {quoted(name)}"
            for name, mode in triggers
        ),
    )
    assert route.assert_catches_up("items")["phase"] == "repair"


def test_routine_maintenance_loses_nothing(route):
    create_items(route.source)
    route.replicate("items")
    change_items(route.source, 1)
    route.source.execute("VACUUM (FREEZE, ANALYZE)", "CREATE INDEX ON items (plant)")
    assert route.assert_catches_up("items")["phase"] == "delta"

    change_items(route.source, 2)
    route.spile.crash("drain.queued", route.command("items"))
    change_items(route.source, 3)
    route.source.execute("VACUUM FULL items", *(f"VACUUM FULL {quoted(log)}" for log in route.source.logs()))
    route.assert_catches_up("items")


@every_capture
def test_writes_in_the_replica_role_are_captured(route):
    create_items(route.source)
    route.replicate("items")
    route.source.execute("SET session_replication_role = replica", insert_item(100), "DELETE FROM items WHERE id = 1")
    route.assert_catches_up("items")


def test_owner_who_is_no_superuser_can_replicate(spile, source, target, route):
    create_items(source)
    command = ["replicate", log_in_as_owner(source), "items", "--to", target.url]
    spile.run(*command).assert_done()
    change_items(source)
    spile.run(*command).assert_done()
    route.assert_equal("items")


def test_row_security_that_hides_rows_is_an_error_and_deletes_nothing(spile, source, target, route):
    create_items(source)
    command = ["replicate", log_in_as_owner(source), "items", "--to", target.url]
    spile.run(*command).assert_done()
    before = target.rows("items")
    source.execute(
        "ALTER TABLE items ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
        "CREATE POLICY one_plant ON items USING (plant = '1000')",
        "UPDATE items SET name = 'hidden'",
    )
    spile.run(*command).assert_failed("security", status=FAILED)
    spile.run(*command, "--reload").assert_failed("security", status=FAILED)
    assert spile.run("verify", "--repair").status == FAILED
    assert target.rows("items") == before

    source.execute("ALTER TABLE items DISABLE ROW LEVEL SECURITY")
    spile.run(*command).assert_done()
    route.assert_equal("items")


def test_table_rewritten_while_a_drain_waits_for_it_is_not_taken_for_empty(route):
    create_items(route.source)
    route.replicate("items")
    route.source.execute("UPDATE items SET name = 'touched'")
    with route.source.transaction("ALTER TABLE items ALTER quantity TYPE integer USING quantity + 1"):
        job = route.start("items")
        route.source.wait_for_blocked_statement()

    assert job.wait().status in (DONE, FAILED)
    assert len(route.target.rows("items")) == 20
    route.assert_catches_up("items")


def test_table_rewritten_in_the_middle_of_a_load_loses_no_rows(route):
    create_items(route.source, 50)
    route.spile.environment["SPILE_CHUNK_ROWS"] = "10"
    with route.spile.paused("load.chunk_committed", route.command("items", "--threads", 1), passage=2) as job:
        route.source.execute(IMPATIENT_WRITER, "ALTER TABLE items ALTER quantity TYPE integer USING quantity + 1")

    assert job.wait().status in (DONE, FAILED)
    assert len(route.target.visible_rows("items")) in (0, 50)
    route.assert_catches_up("items")


def test_writers_do_not_queue_behind_a_set_up_that_waits_for_a_long_transaction(route):
    create_items(route.source)
    with route.source.transaction(insert_item(100)):
        job = route.start("items")
        route.source.wait_for_blocked_statement()
        route.source.execute(IMPATIENT_WRITER, insert_item(101))
        assert job.running
    job.wait().assert_done()
    route.assert_equal("items")


def test_writers_do_not_queue_behind_a_drop_that_waits_for_a_long_transaction(route):
    create_items(route.source)
    route.replicate("items")
    with route.source.transaction(insert_item(100)):
        job = route.spile.start("drop", "items")
        route.source.wait_for_blocked_statement()
        route.source.execute(IMPATIENT_WRITER, insert_item(101))
    job.wait().assert_done()
    assert route.source.spile_objects() == []


def test_set_up_gives_up_on_a_table_that_stays_locked_and_loads_nothing(route):
    create_items(route.source)
    route.spile.environment["SPILE_LOCK_WAIT_SECONDS"] = "1"
    with route.source.transaction(insert_item(100)):
        route.attempt("items").assert_failed("items", "lock", status=FAILED)
    assert route.source.spile_objects() == []
    assert route.target.visible_rows("items") == []
    route.assert_catches_up("items")


@every_capture
def test_writer_without_rights_on_the_log_and_with_its_own_search_path_is_captured(route):
    create_items(route.source)
    route.replicate("items")
    [log] = route.source.logs()
    role = route.source.create_role()
    route.source.execute(f"GRANT SELECT, INSERT, UPDATE, DELETE ON items TO {role}")

    with psycopg.connect(route.source.url_as(role), autocommit=True) as writer:
        writer.execute(f"CREATE TEMPORARY TABLE {quoted(log)} (decoy integer)")
        writer.execute("SET search_path = pg_temp")
        writer.execute("INSERT INTO public.items (id) VALUES (100)")
        writer.execute("UPDATE public.items SET id = 101 WHERE id = 1")
        writer.execute("DELETE FROM public.items WHERE id = 2")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            writer.execute(f"SELECT * FROM public.{quoted(log)}")
    assert route.assert_catches_up("items")["phase"] == "delta"


def test_tables_of_one_name_in_two_schemas_are_told_apart(route):
    for schema in ("east", '"West Side"'):
        route.source.execute(f"CREATE SCHEMA {schema}", f"CREATE TABLE {schema}.stock (id integer PRIMARY KEY)")
    route.attempt("stock").assert_failed("east", "West Side")

    for number in (1, 2):
        route.source.execute(f"INSERT INTO east.stock VALUES ({number})")
        route.source.execute(f'INSERT INTO "West Side".stock VALUES ({-number})')
        route.replicate("east.stock", "--table", "east")
        route.replicate("West Side.stock", "--table", "west")
    assert (route.target.rows("east"), route.target.rows("west")) == ([(1,), (2,)], [(-2,), (-1,)])


@pytest.mark.parametrize(
    ("statement", "reason"),
    [("ALTER TABLE items SET UNLOGGED", "unlogged"), ("CREATE TABLE heirs () INHERITS (items)", "inherit")],
    ids=["unlogged", "inherited"],
)
def test_table_whose_changes_triggers_cannot_see_is_refused(route, statement, reason):
    create_items(route.source)
    route.source.execute(statement)
    route.attempt("items").assert_failed("items", reason)
    assert route.source.spile_objects() == []


@every_capture
@pytest.mark.parametrize("key_type", ["citext", "bpchar"])
def test_few_keys_looked_up_and_many_found_by_a_scan_give_the_same_changes(route, key_type):
    route.source.execute(
        "CREATE EXTENSION citext",
        f"CREATE TABLE words (word {key_type} PRIMARY KEY, n integer)",
        "INSERT INTO words SELECT 'w' || n, n FROM generate_series(1, 2000) n",
    )
    route.replicate("words")
    respell = "upper(word)" if key_type == "citext" else "concat(word, ' ')"
    for first, last in ((1, 3), (4, 1500)):
        route.source.execute(
            f"UPDATE words SET word = {respell} WHERE n BETWEEN {first} AND {last} AND n % 3 = 0",
            f"DELETE FROM words WHERE n BETWEEN {first} AND {last} AND n % 3 = 1",
            f"UPDATE words SET n = -n WHERE n BETWEEN {first} AND {last} AND n % 3 = 2",
        )
        assert route.assert_catches_up("words")["phase"] == "delta"


@every_target
def test_characters_that_copy_escapes_arrive_at_every_place_in_a_text(route):
    route.source.execute("CREATE TABLE notes (note text PRIMARY KEY)")
    places = [(before, length - before) for length in range(26) for before in range(length + 1)]
    route.source.insert("notes", [("a" * left + mark + "z" * right,) for left, right in places for mark in "\t\n\r\\-"])
    route.assert_catches_up("notes")
