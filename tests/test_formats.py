"""State of a newer format is refused untouched, and state of an older Spile is taken up.

SPILE_OLD names that Spile: a program, or a commit, which is then built under build/old/. By default it is today's.
"""

import json
import os
import struct
import subprocess
from pathlib import Path

import pytest

from tests.support.appended import FileFolder
from tests.support.databases import SqliteDatabase, quoted
from tests.support.estate import Estate, files_in
from tests.support.kafka import POSITIONS, KafkaCluster
from tests.support.lakes import Lake
from tests.support.making import make
from tests.support.marks import APPENDED_KINDS, DATABASE_KINDS, contract_ends, contract_sources
from tests.support.program import BINARY, CHECKOUT, FAILED
from tests.support.samples import change_items, create_items
from tests.support.server import Server, new_token

REFUSAL = ("newer Spile", "format 2", "upgrade Spile")


@pytest.fixture
def items(route):
    create_items(route.source)
    route.replicate("items")
    change_items(route.source)


def assert_refused(spile, *commands):
    for command in commands:
        spile.run(*command).assert_failed(*REFUSAL, status=FAILED)


def test_newer_workspace_is_refused_untouched(route, items):
    SqliteDatabase(route.spile.workspace / "catalog.sqlite").execute("PRAGMA user_version = 2")
    before = files_in(route.spile.workspace.parent)
    commands = ["status", "drop items", "compact", "backup b", "serve --listen none", "sql -c VALUES(1)"]
    assert_refused(route.spile, route.command("items"), *map(str.split, commands))
    assert files_in(route.spile.workspace.parent) == before


def test_store_of_a_newer_duckdb_is_refused_untouched(route, items):
    store = route.spile.workspace / "store.duckdb"
    content = bytearray(store.read_bytes())
    # The header's checksum is an exclusive or over its words, each times a constant. The version starts at byte 12.
    checksum, magic_and_version = struct.unpack_from("<QQ", content)
    newer = magic_and_version & 0xFFFFFFFF | 9999 << 32
    for word in (magic_and_version, newer):
        checksum ^= word * 0xBF58476D1CE4E5B9 % 2**64
    struct.pack_into("<QQ", content, 0, checksum, newer)
    store.write_bytes(content)
    route.attempt("items").assert_failed(str(store), "upgrade Spile", status=FAILED)
    assert store.read_bytes() == content


@contract_sources
def test_newer_source_objects_are_refused_untouched(route, items):
    source, url = route.source, route.source.url
    create_items(source, table="more")
    [marker] = [name for name in source.tables() if name.endswith("_marker")]
    [capture] = route.spile.json("capture", "list", url)["captures"]
    source.execute(f'UPDATE {quoted(marker)} SET "format" = 2')

    def state():
        return source.spile_objects(), source.rows(marker), source.log_rows(), route.target.rows("items")

    before = state()
    replications = [route.command("items"), route.command("items", "--reload"), route.command("more")]
    captures = [["capture", action, url] for action in ("install", "remove", "adopt")]
    assert_refused(route.spile, *replications, *captures, ["verify", "--repair"])
    route.spile.run("drop", "items").assert_failed("newer Spile")
    assert_refused(route.spile.with_workspace("other"), ["capture", "remove", url, "--owner", capture["workspace"]])
    assert state() == before


def make_position_newer(target):
    """Returns what tells whether the target has changed since."""
    if isinstance(target, KafkaCluster):
        target.send(POSITIONS, b"items", json.dumps(target.receipt("items") | {"format": 2}).encode())
        return lambda: (target.messages(POSITIONS), sorted(map(repr, target.messages("items"))))
    if isinstance(target, Lake):
        target.delta("items").alter.set_table_properties({"spile.format": "2"}, raise_if_not_exists=False)
        return lambda: target.names()
    if isinstance(target, FileFolder):
        for path in [target.path / "items/_manifest.json", *target.path.glob("items/_spile/commits/*")]:
            path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
        return lambda: files_in(target.path)
    positions = "_spile.positions" if target.url.startswith("duckdb") else "_spile_positions"
    target.execute(f'UPDATE {positions} SET "format" = 2')
    return lambda: (sorted(target.tables()), target.query(f"SELECT * FROM {positions}"), target.rows("items"))


@pytest.mark.parametrize("target_kind", [*DATABASE_KINDS, "delta", "delta_s3", *APPENDED_KINDS], ids="to_{}".format)
def test_newer_target_position_is_refused_untouched(route, items):
    state = make_position_newer(route.target)
    before = state()
    assert_refused(route.spile, route.command("items"), route.command("items", "--reload"), ["verify", "--repair"])
    assert_refused(route.spile.with_workspace("other"), route.command("items", "--reload"))
    assert "could not remove the position" in route.spile.run("drop", "items").assert_done().stderr
    assert state() == before


@pytest.fixture(scope="session")
def old_program():
    name = os.environ.get("SPILE_OLD", str(BINARY))
    if Path(name).is_file():
        return Path(name).resolve()
    commit = subprocess.check_output(["git", "rev-parse", "--verify", f"{name}^{{commit}}"], cwd=CHECKOUT, text=True)
    folder = CHECKOUT / "build/old" / commit.strip()
    if not folder.exists():
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", CHECKOUT, folder], check=True)
        subprocess.run(["git", "checkout", "--quiet", commit.strip()], cwd=folder, check=True)
    make(folder)
    return folder / "build/spile"


def test_workspace_of_the_old_program_goes_on_with_deltas(route, old_program):
    route.spile.binary = old_program
    estate = Estate(route)
    token = new_token(route.spile)
    hashes = route.target.rows("flowed", where="id BETWEEN 10 AND 40")
    estate.change()
    # Changes wait in the queues and in the logs, and a drain is not settled.
    route.replicate("items")
    estate.change()
    route.spile.crash("drain.queued", route.command("items"))

    route.spile.binary = BINARY
    route.source.execute("UPDATE items SET quantity = 0 WHERE id BETWEEN 10 AND 40")
    assert estate.assert_catches_up() == {"delta"}
    assert route.target.rows("flowed", where="id BETWEEN 10 AND 40") == hashes
    assert estate.local.rows("mine") == [("my row",)]
    assert len(Server(route.spile).ask("GET status", token=token).ok()["subscriptions"]) == 6


@contract_ends
def test_captures_positions_and_half_done_loads_of_the_old_program_go_on(route, old_program):
    route.spile.binary = old_program
    route.spile.environment["SPILE_CHUNK_ROWS"] = "5"
    for table in ("items", "more"):
        create_items(route.source, table=table)
    route.replicate("items")
    change_items(route.source)
    route.spile.crash("load.chunk_committed", route.command("more", "--threads", 1), passage=2)

    route.spile.binary = BINARY
    change_items(route.source, 2)
    assert route.assert_catches_up("items")["phase"] == "delta"
    assert route.assert_catches_up("more")["scanned"] < 20
    route.spile.json("drop", "items", "more")
    assert route.source.spile_objects() == []


def test_odp_subscription_of_the_old_program_goes_on(orders, old_program):
    orders.spile.binary = old_program
    orders.replicate()
    orders.change()
    orders.spile.binary = BINARY
    assert orders.replicate()["scanned"] < len(orders.set.rows)
