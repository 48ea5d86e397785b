"""`spile verify` finds every difference, raises no false alarm, and repairs on request."""

import pytest

from tests.support.marks import database_ends, every_capture, every_end
from tests.support.program import DONE, FAILED, WRONG_USAGE
from tests.support.samples import change_items, constant_writes, create_items, insert_item


@pytest.fixture
def replicated(route):
    create_items(route.source, 900)
    route.spile.environment["SPILE_CHUNK_ROWS"] = "150"
    route.replicate("items")


def plant_differences(target):
    """One row missing, two extra and three different."""
    target.execute(
        "DELETE FROM items WHERE id = 450",
        insert_item(0),
        insert_item(5000),
        "UPDATE items SET amount = amount + 0.01 WHERE id = 20",
        "UPDATE items SET name = name || ' ' WHERE id = 600",
        "UPDATE items SET plant = NULL WHERE id = 900",
    )


def verify(spile, *arguments, status):
    result = spile.run("verify", *arguments, "--json")
    assert result.status == status, result
    [report] = result.json["subscriptions"]
    return report


def differences(report):
    return report["missing"], report["extra"], report["different"]


@every_end
@pytest.mark.usefixtures("replicated")
def test_equal_tables_verify(spile):
    report = verify(spile, status=DONE)
    assert (report["name"], report["rows"], report["pending"]) == ("items", 900, 0)
    assert differences(report) == (0, 0, 0)


@every_end
@pytest.mark.usefixtures("replicated")
def test_planted_differences_are_counted_shown_and_left_alone(spile, target):
    plant_differences(target)
    planted = target.rows("items")
    report = verify(spile, status=FAILED)

    assert differences(report) == (1, 2, 3)
    assert any("450" in str(sample["key"]) and "missing" in sample["problem"] for sample in report["samples"])
    assert target.rows("items") == planted


@every_end
@every_capture
@pytest.mark.usefixtures("replicated")
def test_repair_makes_the_target_equal(route):
    plant_differences(route.target)
    change_items(route.source)
    assert verify(route.spile, "--repair", status=DONE)["repaired"]
    route.assert_equal("items")
    assert route.assert_catches_up("items")["applied"] == 0


@every_end
@pytest.mark.usefixtures("replicated")
def test_changes_not_yet_applied_are_pending_and_no_differences(route):
    change_items(route.source)
    report = verify(route.spile, status=DONE)
    assert (differences(report), report["pending"]) == ((0, 0, 0), 3)
    route.assert_catches_up("items")


@database_ends
@pytest.mark.usefixtures("replicated")
def test_constant_writes_raise_no_false_alarm_and_hide_no_difference(route):
    with constant_writes(route.source):
        for _ in range(2):
            assert differences(verify(route.spile, status=DONE)) == (0, 0, 0)
            route.replicate("items")
        plant_differences(route.target)
        assert differences(verify(route.spile, status=FAILED)) == (1, 2, 3)
        verify(route.spile, "--repair", status=DONE)
    route.assert_catches_up("items")


@every_end
def test_differences_that_a_careless_hash_would_miss_are_found(route):
    route.source.execute("CREATE TABLE pairs (id integer PRIMARY KEY, a text, b text)")
    rows = [(1, "", "x"), (2, "ab", "c"), (3, "left", "right"), (4, "one", None), (5, "two", None), (6, "case", None)]
    route.source.insert("pairs", rows)
    route.replicate("pairs")
    route.target.execute(
        "UPDATE pairs SET a = NULL WHERE id = 1",
        "UPDATE pairs SET a = 'a', b = 'bc' WHERE id = 2",
        "UPDATE pairs SET a = b, b = a WHERE id = 3",
        "UPDATE pairs SET a = CASE id WHEN 4 THEN 'two' ELSE 'one' END WHERE id IN (4, 5)",
        "UPDATE pairs SET a = 'CASE' WHERE id = 6",
    )
    assert differences(verify(route.spile, status=FAILED)) == (0, 0, 6)


@every_end
def test_row_that_the_target_holds_twice_is_found_and_repaired(route):
    create_items(route.source)
    create_items(route.target, 0, id="bigint")
    route.replicate("items")
    route.target.execute("INSERT INTO items SELECT * FROM items WHERE id = 7")
    assert sum(differences(verify(route.spile, status=FAILED))) == 1
    verify(route.spile, "--repair", status=DONE)
    route.assert_equal("items")


@every_end
def test_only_the_subscriptions_rows_and_columns_are_compared(route):
    create_items(route.source, 30)
    route.replicate("items", "--where", "plant = '1000'", "--columns", "id,name")
    assert verify(route.spile, status=DONE)["rows"] == 10

    route.target.execute("INSERT INTO items VALUES (1, 'item 1')")
    assert differences(verify(route.spile, status=FAILED)) == (0, 1, 0)
    verify(route.spile, "--repair", status=DONE)
    route.assert_equal("items", columns=["id", "name"], where="plant = '1000'")


@every_end
@pytest.mark.usefixtures("replicated")
def test_condition_limits_what_is_compared_and_a_repair_mends_the_whole_table(route):
    plant_differences(route.target)
    assert verify(route.spile, "--where", "id BETWEEN 100 AND 199", status=DONE)["rows"] == 100
    assert differences(verify(route.spile, "--where", "id BETWEEN 1 AND 450", status=FAILED)) == (1, 0, 1)

    verify(route.spile, "--where", "id BETWEEN 1 AND 450", "--repair", status=DONE)
    route.assert_equal("items")


def test_names_choose_the_subscriptions(route):
    create_items(route.source)
    create_items(route.source, table="others")
    route.replicate("items", "others")
    route.target.execute("DELETE FROM others WHERE id = 1")

    assert verify(route.spile, "items", status=DONE)["name"] == "items"
    assert route.spile.run("verify").status == FAILED
    route.spile.run("verify", "nothing").assert_failed("nothing", status=WRONG_USAGE)
