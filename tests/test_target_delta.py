"""What a Delta Lake target does beyond the contract of all targets. delta-rs is the reader, and the other writer."""

import json
import os
import random
import time
from dataclasses import replace
from datetime import date
from decimal import Decimal

import duckdb
import pyarrow
import pyarrow.compute
import pyarrow.parquet
import pytest

from tests.support.databases import quoted
from tests.support.dictionary import CLIENT, DOCUMENT, Field, create_sap_table
from tests.support.lakes import Lake
from tests.support.marks import from_postgres, to_delta
from tests.support.program import FAILED
from tests.support.samples import change_items, create_items, insert_item
from tests.support.subscriptions import Subscriptions, alter
from tests.test_types import NATIVE_POSTGRES_TYPES, replicate_by_load_and_by_delta

pytestmark = to_delta


@pytest.fixture
def loaded(route):
    """100 items in ten files."""
    create_items(route.source, 100)
    route.spile.environment["SPILE_CHUNK_ROWS"] = "10"
    route.replicate("items")


def set_properties(lake, **properties):
    lake.delta("items").alter.set_table_properties({f"delta.{name}": value for name, value in properties.items()})


def log_actions(lake, version):
    return map(json.loads, (lake.path / "items" / "_delta_log" / f"{version:020}.json").read_text().splitlines())


def make_old(*paths):
    long_ago = time.time() - 40 * 86_400
    for path in paths:
        os.utime(path, (long_ago, long_ago))


@pytest.mark.usefixtures("loaded")
def test_delta_rewrites_only_the_files_that_hold_a_changed_key_and_stores_its_position(route, target):
    before = target.data_files("items")
    route.source.execute("UPDATE items SET name = 'x' WHERE id IN (11, 12)", "DELETE FROM items WHERE id = 55")
    route.source.execute(insert_item(500))
    version = route.assert_catches_up("items")["version"]

    after = target.data_files("items")
    assert (len(before), len(before - after), len(after - before)) == (10, 2, 3)
    table = target.delta("items")
    assert table.transaction_version("spile:" + table.metadata().configuration["spile.subscription"]) == version
    assert [next(iter(action)) for action in log_actions(target, 1)].count("metaData") == 0
    assert [name for name in target.names("items") if not name.startswith(("_delta_log/0", "spile-"))] == []


@pytest.mark.usefixtures("loaded")
def test_delta_does_not_open_files_that_statistics_rule_out_and_an_idle_run_commits_nothing(route, target):
    adds = [action["add"] for action in log_actions(target, 0) if "add" in action]
    stats = {json.loads(add["stats"])["minValues"]["id"]: add for add in adds}
    assert json.loads(stats[11]["stats"], parse_float=Decimal) == {
        "numRecords": 10,
        "minValues": {"id": 11, "name": "item 11", "plant": "1000", "amount": Decimal("16.50"), "quantity": 110},
        "maxValues": {"id": 20, "name": "item 20", "plant": "3000", "amount": Decimal("30.00"), "quantity": 200},
        "nullCount": {"id": 0, "name": 0, "plant": 0, "amount": 0, "quantity": 0},
    }
    distant = target.path / "items" / stats[51]["path"]
    hidden = distant.rename(target.path / "hidden")
    change_items(route.source)
    route.replicate("items")
    hidden.rename(distant)

    route.assert_catches_up("items")
    assert target.delta("items").version() == 1


@from_postgres
def test_every_type_arrives_exactly(route, target):
    route.source.execute("CREATE EXTENSION citext", "CREATE DOMAIN price AS numeric(7,2)")
    written = replicate_by_load_and_by_delta(route, {name: each[1] for name, each in NATIVE_POSTGRES_TYPES.items()})
    route.source.execute("UPDATE typed SET boolean = boolean WHERE id IN (0, 100)")
    route.replicate("typed")

    with duckdb.connect() as connection:
        connection.register("typed", target.read("typed"))
        types = {name: type_name for name, type_name, *_ in connection.execute("DESCRIBE typed").fetchall()}
        for name, values in written.items():
            wanted = NATIVE_POSTGRES_TYPES[name][0]
            is_text = name in ("time", "interval", "uuid")
            assert types[name].startswith("VARCHAR" if is_text else wanted)
            arrived = connection.execute(f"SELECT {quoted(name)}::VARCHAR FROM typed ORDER BY id").fetchall()
            cast = f"SELECT unnest(?::VARCHAR[])::{wanted if is_text else types[name]}::VARCHAR"
            assert arrived == connection.execute(cast, [values]).fetchall(), name


@from_postgres
def test_no_statistic_hides_a_value_from_a_reader_that_filters(route, target):
    values = {
        "boolean": ["true", "false"],
        "real": ["0.1", "-3.4028235e38"],
        "double precision": ["0.30000000000000004", "5e-324"],
        "numeric(38,38)": ["0." + "9" * 38, "-0." + "0" * 37 + "1"],
        "text": ["日" * 300, "\\" + "ä" * 300],
        "varchar": ["", "x" * 70_000],
        "bytea": ["\\x00", "\\xff"],
        "date": ["0001-01-01", "9999-12-31"],
        "timestamp": ["1969-12-31 23:59:59.000001", "1999-12-31 23:59:59.999999"],
        "timestamptz": ["2025-03-30 02:30:00.000001+05:30"],
    }
    replicate_by_load_and_by_delta(route, values)
    dataset = target.delta("typed").to_pyarrow_dataset()
    rows = target.read("typed").cast(dataset.schema)
    for name, written in values.items():
        found = [dataset.count_rows(filter=pyarrow.compute.field(name) == value) for value in rows[name].drop_null()]
        assert found == [2] * 2 * len(written), name


@from_postgres
def test_file_with_a_nan_has_no_bounds_for_that_column(route, target):
    replicate_by_load_and_by_delta(route, {"real": ["1", "NaN"]})
    assert target.read("typed", '"real" > 5').num_rows == 2


def test_sap_table_with_a_namespace_gets_a_safe_folder_and_keeps_its_dates_and_times(route, target):
    fields = [CLIENT, DOCUMENT, Field("BUDAT", "DATS", 8), Field("/BIC/UZEIT", "TIMS", 6)]
    for name in ("/BIC/PX", "_BIC_PX"):
        create_sap_table(route.source, name, fields)
        route.source.insert(name, [("100", name, "20250131", "123000")])
    route.replicate("/BIC/PX", "_BIC_PX")
    route.source.insert("/BIC/PX", [("100", "later", "00000000", "240000")])
    route.replicate("/BIC/PX")

    [safe] = set(target.tables()) - {"_BIC_PX"}
    assert safe.startswith("BIC_PX-")
    assert target.rows(safe) == [("100", "/BIC/PX", date(2025, 1, 31), "12:30:00"), ("100", "later", None, "24:00:00")]
    assert len(target.rows("_BIC_PX")) == 1
    route.spile.json("verify")


def test_folder_may_be_relative_and_have_characters_of_a_pattern(route, tmp_path):
    create_items(route.source)
    for number in (1, 2):
        change_items(route.source, number)
        route.spile.json("replicate", route.source.url, "items", "--to", "delta:it's [a]=*/", "--table", "raw.items")
    route.spile.json("verify")
    (tmp_path / "it's [a]=*").rename(tmp_path / "plain")
    assert Lake(tmp_path / "plain").rows("raw.items") == route.source.rows("items")


@from_postgres
@pytest.mark.usefixtures("loaded")
def test_columns_are_added_widened_and_dropped_and_the_users_own_keep_their_values(route, source, target):
    rows = target.read("items")
    target.write("items", rows.append_column("note", rows["id"].cast("string")), mode="overwrite", schema_mode="merge")
    source.execute("ALTER TABLE items ADD posted timestamp DEFAULT '2025-01-02 03:04:05'")
    change_items(source, 1)
    route.assert_catches_up("items")
    assert "timestampNtz" in target.delta("items").protocol().reader_features

    source.execute("ALTER TABLE items ALTER quantity TYPE bigint", "ALTER TABLE items ALTER amount TYPE numeric(23,4)")
    source.execute("UPDATE items SET quantity = 5000000000 WHERE id = 50")
    route.assert_catches_up("items")
    for name in target.data_files("items"):
        assert pyarrow.parquet.read_schema(target.path / "items" / name).field("quantity").type == pyarrow.int64()
    assert target.rows("items", ["id", "note"], "id IN (1, 50, 1001)") == [(1, "1"), (50, "50"), (1001, None)]

    route.replicate("items", "--columns", "id,name", "--reload")
    assert target.columns("items") == ["id", "name", "note"]
    route.assert_equal("items", columns=["id", "name"])


def test_many_deltas_are_compacted_checkpointed_and_vacuumed_whatever_step_is_killed(route, source, target):
    create_items(source, 60)
    route.replicate("items")
    set_properties(target, deletedFileRetentionDuration="interval 0 seconds", checkpointInterval="4")
    folder = target.path / "items"
    change_items(source)
    route.spile.crash("apply.written", route.command("items"))
    (folder / "notes.txt").write_text("the user's")
    make_old(*folder.iterdir())

    killed = set()
    for number in range(2, 22):
        change_items(source, number)
        point = "delta.vacuumed" if "delta.vacuumed" not in killed else "delta.compacted"
        if route.spile.run_with_fault("" if point in killed else f"{point}:kill", route.command("items")).status:
            killed.add(point)
        route.assert_equal("items")
    assert len(killed) == 2
    assert len(target.data_files("items")) < 10
    assert "OPTIMIZE" in [entry["operation"] for entry in target.delta("items").history()]

    set_properties(target, checkpointInterval="1")
    make_old(*(folder / "_delta_log").iterdir())
    change_items(source, 22)
    route.replicate("items")
    # The killed compaction left a file that no version knows, which stays for a week.
    make_old(*folder.iterdir(), *(folder / "_delta_log").iterdir())
    unused = {name for name in target.names("items") if "/" not in name} - target.data_files("items")
    change_items(source, 23)
    assert route.assert_catches_up("items")["phase"] == "delta"
    assert len(list(folder.glob("_delta_log/*.json"))) == 2
    # What the last run itself removed may still be within the same millisecond.
    assert unused & set(target.names("items")) == {"notes.txt"}


@pytest.mark.usefixtures("loaded")
def test_upkeep_that_fails_is_reported_and_fails_no_job(route):
    set_properties(route.target, checkpointInterval="1")
    change_items(route.source)
    result = route.spile.run_with_fault("delta.vacuumed:fail", route.command("items")).assert_done()
    assert "the checkpoint of the Delta table items failed" in result.stderr
    route.assert_equal("items")


@pytest.mark.usefixtures("loaded")
def test_earlier_versions_stay_readable_by_default(route, target):
    first = target.rows("items")
    for number in range(1, 12):
        change_items(route.source, number)
        route.replicate("items")
    assert any(name.endswith(".checkpoint.parquet") for name in target.names("items"))
    assert sorted(tuple(row.values()) for row in target.delta("items", 0).to_pyarrow_table().to_pylist()) == first


@pytest.mark.usefixtures("loaded")
def test_maintenance_by_another_program_needs_no_repair_and_its_writes_do(route, target):
    target.delta("items").optimize.compact()
    target.delta("items").create_checkpoint()
    target.delta("items").vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
    change_items(route.source, 1)
    assert route.assert_catches_up("items")["phase"] == "delta"

    target.delta("items").update({"name": "'edited'"}, predicate="id = 30")
    target.write("items", target.read("items", "id = 40"), mode="append")
    assert route.assert_catches_up("items")["phase"] == "repair"
    assert route.spile.subscriptions()["items"]["rows"] == 100


@pytest.mark.usefixtures("loaded")
def test_writer_that_loses_the_race_for_a_version_takes_its_files_back(route, target):
    change_items(route.source)
    with route.spile.paused("apply.written", route.command("items")) as job:
        target.delta("items").delete("id = 70")
    job.wait().assert_failed("another writer", status=FAILED)
    assert len([name for name in target.names("items") if name.startswith("spile-")]) == 10
    assert route.assert_catches_up("items")["phase"] == "repair"


def test_kill_between_the_commits_of_two_tables_leaves_each_whole(route, source):
    for table in ("items", "others"):
        create_items(source, table=table)
    route.replicate("items", "others")
    for table in ("items", "others"):
        change_items(source, table=table)
    route.spile.crash("delta.committed", route.command("items", "others"))
    route.assert_equal("items")

    assert [each["read"] for each in route.attempt("items", "others").assert_done().json["objects"]] == [0, 3]
    route.assert_equal("others")


def test_table_with_a_feature_that_spile_does_not_write_is_refused_untouched(route, target):
    create_items(route.source)
    empty = pyarrow.table({"id": pyarrow.array([], "int64"), "plant": pyarrow.array([], "string")})
    for table, options, word in [
        ("a", {"configuration": {"delta.enableDeletionVectors": "true"}}, "deletionVectors"),
        ("b", {"configuration": {"delta.enableChangeDataFeed": "true"}}, "enableChangeDataFeed"),
        ("c", {"configuration": {"delta.appendOnly": "true"}}, "appendOnly"),
        ("d", {"partition_by": ["plant"]}, "partitioned"),
        ("e", {}, "constraints.positive"),
    ]:
        target.write(table, empty, **options)
        if not options:
            target.delta(table).alter.add_constraint({"positive": "id > 0"})
        before = target.names()
        route.attempt("items", "--table", table, "--reload").assert_failed(word, "hint:", status=FAILED)
        assert target.names() == before
    assert route.source.spile_objects() == []


def test_rows_and_files_that_spile_did_not_write_are_not_destroyed(route, target):
    create_items(route.source)
    create_items(target, 3)
    route.attempt("items").assert_failed("did not write", "--reload")
    route.assert_catches_up("items", "--reload")

    target.execute("DROP TABLE items")
    create_items(target, 3)
    route.attempt("items").assert_failed("did not write")
    assert len(target.rows("items")) == 3

    (target.path / "plain").mkdir()
    (target.path / "plain" / "part-0.parquet").write_bytes(b"PAR1")
    route.attempt("items", "--table", "plain").assert_failed("part-0.parquet", "no Delta table")


@pytest.mark.usefixtures("loaded")
def test_dropped_subscription_leaves_a_plain_table_and_a_damaged_log_is_named(route, target):
    route.spile.json("drop", "items")
    assert target.delta("items").metadata().configuration == {}
    route.assert_equal("items")

    (target.path / "items" / "_delta_log" / f"{0:020}.json").unlink()
    route.attempt("items", "--reload").assert_failed("version 0", "restore")


def test_load_whose_files_were_vacuumed_away_is_not_published(route, target):
    create_items(route.source, 30)
    route.spile.environment["SPILE_CHUNK_ROWS"] = "10"
    route.spile.crash("apply.written", route.command("items"))
    next((target.path / "items").glob("spile-*")).unlink()
    route.attempt("items").assert_failed("VACUUM")
    route.assert_catches_up("items")


@pytest.mark.parametrize("chunk_rows", ["2", "10"], ids=["two_chunks", "one_chunk"])
def test_keys_that_a_conversion_merges_fail_the_load(route, target, chunk_rows):
    create_sap_table(route.source, "BKPF", [CLIENT, DOCUMENT])
    route.source.execute('CREATE INDEX by_key ON "BKPF" ("MANDT", "BELNR")')
    route.source.insert("BKPF", [("100", key) for key in ["0", "A", "A ", "B"]])
    route.spile.environment["SPILE_CHUNK_ROWS"] = chunk_rows
    route.attempt("BKPF").assert_failed("not unique", "BELNR='A'")
    assert target.tables() == []


def test_upsert_keeps_deleted_rows_marked_and_a_history_is_refused(route, source, target):
    create_items(source, 4)
    sql = Subscriptions(route)
    sql.add_virtual_table("items")
    columns = "CHANGE TYPE COLUMN kind CHANGE TIME COLUMN changed CHANGE SEQUENCE COLUMN position"
    sql.attempt(sql.declaration("items", clauses=f"{columns} INSERT")).assert_failed("not a history")
    sql.load("items", clauses=f"{columns} UPSERT")
    change_items(source)
    sql.run(alter("items", "DELTA LOAD"))

    assert target.rows("main.items", ["id", "name", "kind"], '"position" > 0') == [
        (1, "changed", "A"),
        (2, "item 2", "D"),
        (1001, "new 1001", "A"),
    ]
    sql.spile.json("verify")


@pytest.mark.parametrize("scheme", ["delta", "parquet"])
def test_table_of_hundreds_of_columns_fits_in_memory(route, source, target, scheme):
    source.execute(f"CREATE TABLE wide (id integer PRIMARY KEY, {', '.join(f'c{n} text' for n in range(450))})")
    source.insert("wide", [(number, *["x"] * 450) for number in range(10)])
    for _ in range(2):
        source.execute("UPDATE wide SET c1 = c1 || 'y' WHERE id = 1")
        route.spile.json("replicate", source.url, "wide", "--to", f"{scheme}:{target.path}")
    route.spile.json("verify")


def test_random_changes_to_a_compound_key_end_equal(route, source):
    source.execute("CREATE TABLE stock (a text, b integer, c decimal(9,2), n integer, PRIMARY KEY (a, b, c))")
    route = replace(route, capture="rows")
    route.spile.environment["SPILE_CHUNK_ROWS"] = "7"
    generator = random.Random(7)

    def key():
        text = generator.choice(["", "a", "a b", "ä", "z" * 40, "z" * 200])
        return f"'{text}', {generator.randrange(3)}, {generator.choice(['-0.5', '0.25', '10'])}"

    for number in range(8):
        source.execute(
            *(f"INSERT OR REPLACE INTO stock VALUES ({key()}, {number})" for _ in range(6 if number else 90))
        )
        source.execute(*(f"DELETE FROM stock WHERE (a, b, c) = ({key()})" for _ in range(3)))
        route.replicate("stock")
        route.assert_equal("stock")
