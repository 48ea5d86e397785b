"""Buckets, on MinIO. A relay plays the answers that a store gives only under load."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.soak.traps import new_board
from tests.support.appended import FILE_KINDS, FileFolder
from tests.support.marks import to_s3
from tests.support.minio import ACCESS_KEY, IGNORE_CONDITION, LOSE_REPLY, PASS_ON, SECRET_KEY, relay
from tests.support.program import FAILED, WRONG_USAGE
from tests.support.samples import change_items, create_items

pytestmark = to_s3


def command(route, url):
    return ["replicate", route.source.url, "items", "--to", url]


def test_load_deltas_kills_and_checkpoints_end_equal(route, source, target):
    create_items(source, 50)
    route.spile.environment["SPILE_CHUNK_ROWS"] = "10"
    route.spile.crash("load.chunk_written", route.command("items"), passage=3)
    route.assert_catches_up("items")
    target.delta("items").alter.set_table_properties(
        {"delta.checkpointInterval": "2", "delta.deletedFileRetentionDuration": "interval 0 seconds"}
    )
    first = target.data_files("items")
    for number, point in enumerate(["apply.written", "delta.committed", "apply.committed"], start=1):
        change_items(source, number)
        route.spile.crash(point, route.command("items"))
        assert route.assert_catches_up("items")["phase"] == "delta"

    route.spile.json("verify")
    assert "_delta_log/_last_checkpoint" in target.names("items")
    assert len(first - set(target.names("items"))) == 1
    assert [path for path in route.spile.workspace.rglob("s3-*")] == []


@pytest.mark.parametrize("kind", FILE_KINDS)
def test_change_files_go_to_a_bucket(route, target, kind, tmp_path):
    create_items(route.source)
    route.spile.environment["SPILE_CHUNK_ROWS"] = "8"
    arguments = command(route, target.url.replace("delta:", f"{kind}:"))
    for number in (1, 2):
        change_items(route.source, number)
        route.spile.crash("files.committed", arguments)
        route.spile.json(*arguments)
    route.spile.json("verify")
    assert FileFolder(kind, target.copy().path).rows("items") == route.source.rows("items")


def test_keys_come_from_the_url_a_stored_connection_or_the_environment_and_are_never_shown(route, target):
    spile = route.spile
    create_items(route.source)
    place = f"delta:{target.uri}?endpoint={target.server.endpoint}"
    spile.run(*command(route, place)).assert_failed("no keys", "AWS_ACCESS_KEY_ID", status=WRONG_USAGE)
    wrong = spile.run(*command(route, target.url_with(secret_access_key="wrong-secret")))
    wrong.assert_failed("403 SignatureDoesNotMatch", "hint:", status=FAILED)
    assert "wrong-secret" not in repr(replace(wrong, command=""))

    variables = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}
    variables["AWS_ENDPOINT_URL"] = target.server.endpoint
    spile.run(*command(route, f"delta:{target.uri}"), environment=variables).assert_done()
    change_items(route.source, 1)
    by_reference = f"{place}&access_key_id={ACCESS_KEY}&secret_access_key=${{SECRET}}"
    spile.run(*command(route, by_reference), environment={"SECRET": SECRET_KEY}).assert_done()
    change_items(route.source, 2)
    spile.json("connection", "add", "lake", target.url)
    spile.json(*command(route, "lake"))

    route.assert_equal("items")
    assert spile.subscriptions()["items"]["target"] == place
    shown = str(
        [spile.json("connection", "list"), spile.sql("FROM duckdb_settings()"), spile.sql("FROM REMOTE_SOURCES")]
    )
    assert "maple" not in shown and b"maple" not in spile.stored_bytes()


def test_mistakes_in_the_url_are_named_without_its_secret(route, target):
    create_items(route.source)
    for url, words in [
        (target.url.replace("bucket-", "missing-"), ["NoSuchBucket", "make the bucket"]),
        (target.url + "&maple=syrup", ["a parameter other than"]),
        (target.url_with(endpoint="maple@127.0.0.1"), ["its endpoint"]),
        (target.url.replace("s3://", "s3://key:maple@"), ["no bucket"]),
        (target.url.replace("s3://", "gs://"), ["that kind of place"]),
    ]:
        assert "maple" not in route.spile.run(*command(route, url)).assert_failed(*words).stderr


@pytest.mark.parametrize("trouble", [LOSE_REPLY, 409, 503])
def test_commit_whose_first_answers_are_trouble_is_made_once(route, target, trouble):
    spoilt = []

    def decide(method, path):
        if method != "PUT" or not path.endswith(".json") or spoilt.count(path) == 2:
            return PASS_ON
        spoilt.append(path)
        return trouble

    create_items(route.source)
    with relay(target.server, decide) as endpoint:
        for number in (1, 2):
            change_items(route.source, number)
            route.spile.json(*command(route, target.url_with(endpoint=endpoint)))
    route.assert_equal("items")
    assert target.delta("items").version() == 1
    assert sum("_delta_log" in path for path in spoilt) == 4


def test_commit_that_is_never_answered_keeps_its_files_and_is_found_by_the_next_run(route, target):
    create_items(route.source)
    with relay(
        target.server, lambda method, path: LOSE_REPLY if method == "PUT" and "01.json" in path else PASS_ON
    ) as at:
        arguments = command(route, target.url_with(endpoint=at))
        route.spile.json(*arguments)
        change_items(route.source)
        route.spile.run(*arguments).assert_failed("no answer", status=FAILED)
        route.assert_equal("items")
        [report] = route.spile.json(*arguments)["objects"]
    assert (report["phase"], report["read"]) == ("delta", 0)


def test_writer_that_loses_the_race_for_a_version_does_not_overwrite_it(route, target):
    create_items(route.source)
    route.replicate("items")
    change_items(route.source)
    with route.spile.paused("apply.written", route.command("items")) as job:
        target.delta("items").delete("id = 7")
    job.wait().assert_failed("another writer")
    assert target.rows("items", where="id = 7") == []
    route.assert_catches_up("items")


def test_store_that_ignores_the_condition_is_refused(route, target):
    create_items(route.source)
    with relay(target.server, lambda *_: IGNORE_CONDITION) as endpoint:
        route.spile.run(*command(route, target.url_with(endpoint=endpoint))).assert_failed("If-None-Match")
    assert target.names() == []


def test_listing_goes_past_its_first_page(route, target):
    create_items(route.source)
    drafts = [f"{target.root}/items/.{number}.tmp" for number in range(1000)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: target.files.open_output_stream(name).close(), [*drafts, f"{target.root}/items/z"]))
    route.attempt("items").assert_failed("holds z")


@pytest.mark.usefixtures("capped")
def test_large_file_goes_up_in_parts(route, source, target):
    source.execute("CREATE TABLE items (id integer PRIMARY KEY, content blob)")
    source.insert("items", [(number, random.Random(number).randbytes(100_000)) for number in range(200)])
    paths = []
    with relay(target.server, lambda _, path: paths.append(path) or PASS_ON) as endpoint:
        route.spile.json(*command(route, target.url_with(endpoint=endpoint)))
    assert sum("partNumber" in path for path in paths) == 2
    route.assert_equal("items")


def test_clock_that_the_store_refuses_is_named(route, tmp_path):
    create_items(route.source)
    board, environment = new_board(tmp_path / "traps")
    board.clock_shift_seconds = 3600
    route.spile.run(*route.command("items"), environment=environment).assert_failed("clock")
