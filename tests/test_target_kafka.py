"""Kafka, on librdkafka's mock cluster: the envelope, transactions, and settings."""

import json
import time
from collections import Counter
from dataclasses import replace

import pytest
from confluent_kafka import KafkaError

from tests.support.databases import PASSWORD
from tests.support.kafka import END_TRANSACTION, INIT_PRODUCER_ID, POSITIONS, PRODUCE
from tests.support.kafka_gateway import USER, gateway, make_certificate
from tests.support.marks import from_postgres
from tests.support.program import FAILED, WRONG_USAGE
from tests.support.samples import change_items, create_items


@pytest.fixture
def target_kind():
    return "kafka"


def test_records_are_debeziums_with_a_tombstone_after_each_delete(route):
    create_items(route.source, 2)
    route.replicate("items")
    route.source.execute("DELETE FROM items WHERE id = 1")
    route.replicate("items")

    loaded, deleted, tombstone = [value for key, value in route.target.messages("items") if key == b'{"id":1}']
    loaded, deleted = json.loads(loaded), json.loads(deleted)
    row = {"id": 1, "name": "item 1", "plant": "2000", "amount": "1.50", "quantity": 10}
    assert (loaded["op"], loaded["before"], loaded["after"]) == ("r", None, row)
    assert (deleted["op"], deleted["before"], deleted["after"]) == ("d", {"id": 1}, None)
    assert [event["source"]["snapshot"] for event in (loaded, deleted)] == ["true", "false"]
    assert (deleted["source"]["connector"], deleted["source"]["table"]) == ("spile", "items")
    assert abs(deleted["ts_ms"] / 1000 - time.time()) < 600
    assert tombstone is None


def test_topic_that_differs_from_another_only_in_a_dot_is_refused(route):
    create_items(route.source)
    route.replicate("items", "--table", "sales_items")
    route.attempt("items", "--table", "sales.items").assert_failed("sales_items", "--table")
    assert route.target.tables() == ["sales_items"]


@pytest.mark.usefixtures("capped")
def test_names_that_are_too_long_for_a_topic_get_topics_of_their_own(route):
    create_items(route.source)
    for ending in "ab":
        route.replicate("items", "--table", f"{'s' * 128}.{'t' * 127}{ending}", "--name", ending)
    assert [(len(topic), len(route.target.messages(topic))) for topic in route.target.tables()] == [(249, 20)] * 2


def test_topic_prefix_is_on_every_topic(route):
    create_items(route.source)
    route.target.url += "?topic.prefix=erp."
    route.replicate("items", "--table", "sales.items")
    assert len(route.target.messages("erp.sales.items")) == 20
    assert [key for key, _ in route.target.messages("erp." + POSITIONS)] == [b"erp.sales.items"]


def test_load_that_outlasts_half_the_time_out_goes_on_in_another_transaction(route):
    create_items(route.source, 3000)
    route.target.url += "?transaction.timeout.ms=2000"
    with route.spile.paused("kafka.sent", route.command("items")) as job:
        time.sleep(1.1)
    job.wait().assert_done()
    assert len(route.target.messages(POSITIONS)) > 1
    assert len(route.target.messages("items")) == 3000


def test_load_killed_between_its_transactions_sends_only_the_rest(route):
    create_items(route.source, 50)
    route.target.url += "?transaction.max.records=10"
    route.spile.crash("kafka.part_committed", route.command("items"), passage=2)
    assert len(route.target.messages("items")) == 20

    change_items(route.source)
    report = route.assert_catches_up("items")
    assert (report["phase"], report["scanned"]) == ("initial", 0)
    sent = Counter(row["id"] for _, row in route.target.records("items"))
    assert {key for key, count in sent.items() if count > 1} == {1, 2}


def test_delta_killed_between_its_transactions_sends_only_the_rest(route):
    create_items(route.source, 30)
    route.target.url += "?transaction.max.records=4"
    route.replicate("items", "--where", "plant = '1000'")
    route.source.execute("UPDATE items SET plant = CASE plant WHEN '1000' THEN '2000' WHEN '2000' THEN '1000' END")
    route.spile.crash("kafka.part_committed", route.command("items"), passage=2)

    assert route.replicate("items")["phase"] == "repair"
    route.assert_equal("items", where="plant = '1000'")
    assert Counter(operation for operation, _ in route.target.records("items")) == {"L": 10, "X": 10, "I": 10}


def test_position_does_not_move_before_the_commit(route):
    create_items(route.source)
    route.replicate("items")
    before = route.target.receipt("items")
    change_items(route.source)
    route.spile.crash("kafka.sent", route.command("items"))
    assert route.target.receipt("items") == before
    assert route.assert_catches_up("items")["read"] == 3


def test_writer_whose_position_was_taken_sends_nothing(route):
    create_items(route.source)
    route.replicate("items")
    change_items(route.source)
    with route.spile.paused("apply.written", route.command("items")) as job:
        replace(route, spile=route.spile.with_workspace("rival")).replicate("items", "--reload")
        before = route.target.messages("items")
    job.wait().assert_failed("another", status=FAILED)
    assert Counter(route.target.messages("items")) == Counter(before)


@pytest.mark.parametrize(
    ("request_kind", "error", "words"),
    [
        (INIT_PRODUCER_ID, KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED, "transactional ids"),
        (INIT_PRODUCER_ID, KafkaError.INVALID_TRANSACTION_TIMEOUT, "transaction.timeout.ms"),
        (PRODUCE, KafkaError.INVALID_PRODUCER_EPOCH, "another run has taken over"),
        (PRODUCE, KafkaError.TOPIC_AUTHORIZATION_FAILED, "allow the user"),
        (PRODUCE, KafkaError.MSG_SIZE_TOO_LARGE, "max.message.bytes"),
    ],
)
def test_refusal_of_the_broker_is_explained_and_loses_nothing(route, request_kind, error, words):
    create_items(route.source)
    route.replicate("items")
    route.source.execute("UPDATE items SET name = 'changed' WHERE id = 1")
    route.target.fail_next(request_kind, error)
    route.attempt("items").assert_failed("topic items", words, status=FAILED)
    route.assert_catches_up("items")


@pytest.mark.parametrize("request_kind", [PRODUCE, END_TRANSACTION])
def test_connection_lost_in_a_transaction_repeats_nothing(route, request_kind):
    create_items(route.source)
    route.target.fail_next(request_kind, KafkaError._TRANSPORT)
    route.replicate("items")
    assert len(route.target.messages("items")) == 20


@pytest.mark.usefixtures("capped")
def test_row_that_is_too_large_fails_its_table_alone(route):
    create_items(route.source, name="text")
    create_items(route.source, table="others")
    route.target.url += "?message.max.bytes=5000"
    route.replicate("items", "others")
    route.source.execute(f"UPDATE items SET name = substr('{'x' * 5000}', id * 100) WHERE id IN (1, 9)")
    change_items(route.source, table="others")
    route.attempt("items", "others").assert_failed("id='1'", "message.max.bytes", status=FAILED)
    route.assert_equal("others")
    route.source.execute("UPDATE items SET name = '' WHERE id = 1")
    route.assert_catches_up("items")


def test_topic_with_someone_elses_records_is_refused(route):
    create_items(route.source)
    route.target.send("items", b"theirs", b"\xff")
    route.attempt("items").assert_failed("did not write", status=FAILED)
    assert route.target.messages("items") == [(b"theirs", b"\xff")]


def test_verify_reads_the_topic_and_repair_corrects_what_others_wrote(route):
    create_items(route.source)
    route.replicate("items")
    for key, value in [(b'{"id":1}', None), (b'{"id":2}', b"not JSON"), (None, b"no key"), (b"\xff", b"{}")]:
        route.target.send("items", key, value)
    [verdict] = route.spile.run("verify", "--json").json["subscriptions"]
    assert (verdict["missing"], verdict["extra"], verdict["different"]) == (2, 0, 0)
    route.spile.run("verify", "--repair")
    route.spile.run("verify").assert_done()


def test_position_is_found_behind_many_others(route):
    create_items(route.source)
    route.replicate("items")
    route.target.send(POSITIONS, b"another", b"{}", times=3000)
    change_items(route.source)
    assert route.replicate("items")["phase"] == "delta"


def test_topic_that_ends_before_its_position_says_is_repaired(route):
    create_items(route.source)
    route.replicate("items")
    route.target.send(POSITIONS, b"items", json.dumps(route.target.receipt("items") | {"least_end": 21}).encode())
    assert route.assert_catches_up("items")["phase"] == "repair"
    assert route.replicate("items")["phase"] == "delta"


@from_postgres
def test_key_whose_text_would_change_asks_for_a_reload(route):
    route.source.execute("CREATE TABLE rates (id numeric(5,1) PRIMARY KEY)", "INSERT INTO rates VALUES (1.5)")
    route.replicate("rates")
    route.source.execute("ALTER TABLE rates ALTER id TYPE numeric(7,2)")
    route.attempt("rates").assert_failed("key column id", "--reload", status=FAILED)
    route.replicate("rates", "--reload")
    live = {key for key, value in dict(route.target.messages("rates")).items() if value}
    assert live == {b'{"id":"1.50"}'}


def test_broker_that_is_down_is_named_and_the_next_run_catches_up(route):
    create_items(route.source)
    route.replicate("items")
    change_items(route.source)
    route.target.control("broker_set_down", 1)
    route.attempt("items").assert_failed(route.target.address, "refused", status=FAILED)
    route.target.control("broker_set_up", 1)
    route.assert_catches_up("items")


def test_tls_and_a_login_work_and_the_password_shows_nowhere(route, tmp_path):
    create_items(route.source)
    make_certificate(tmp_path, "stranger")
    with gateway(route.target, make_certificate(tmp_path, "broker")) as address:

        def attempt(password, authority):
            route.target.url = f"kafka://{address}?user={USER}&password={password}&ssl.ca.location={authority}.pem"
            return route.attempt("items")

        results = [
            attempt(PASSWORD + "x", "broker").assert_failed("log in", status=FAILED),
            attempt(PASSWORD, "stranger").assert_failed("certificate", status=FAILED),
            attempt(PASSWORD, "broker").assert_done(),
            route.spile.run("verify").assert_done(),
            route.spile.run("status", "--json").assert_done(),
        ]
    route.assert_equal("items")
    assert PASSWORD not in repr([result.stdout + result.stderr for result in results])
    assert PASSWORD.encode() not in route.spile.stored_bytes()


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("kafka://", "HOST:PORT"),
        ("kafka://me:{secret}@{address}", "HOST:PORT"),
        ("kafka://{address}?password=a&{secret}", "%26"),
        ("kafka://{address}?sasl.pasword={secret}", "sasl.password?"),
        ("kafka://{address}?security.protocol={secret}", "security.protocol"),
        ("kafka://{address}?partitions=0", "partitions"),
        ("kafka://{address}?topic.prefix=a/b", "topic.prefix"),
        ("kafka://{address}?compression.type=zip", "compression.type"),
        ("kafka://{address}?transaction.timeout.ms=5", "transaction.timeout.ms"),
    ],
)
def test_mistake_in_the_url_is_named_without_its_secrets(route, form, words):
    create_items(route.source)
    route.target.url = form.format(address=route.target.address, secret=PASSWORD)
    result = route.attempt("items").assert_failed(words, status=WRONG_USAGE)
    assert PASSWORD not in result.stdout + result.stderr
    assert route.source.spile_objects() == []
