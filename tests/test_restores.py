"""A source or workspace that was restored or copied stops replication until the user says how to go on."""

import shutil
from dataclasses import replace

import pytest

from tests.support.databases import DuckDatabase
from tests.support.marks import every_end, every_source
from tests.support.program import FAILED
from tests.support.route import Route
from tests.support.samples import change_items, create_items


@pytest.fixture(autouse=True)
def replicated(route):
    create_items(route.source)
    route.replicate("items")
    change_items(route.source, 1)
    route.replicate("items")


def copy_of_workspace(route):
    copy = route.spile.with_workspace("copy")
    shutil.copytree(route.spile.workspace, copy.workspace)
    return copy


def assert_stops_until_adopted(route):
    before, log_rows = route.target.rows("items"), route.source.log_rows()
    for _ in range(2):
        route.attempt("items").assert_failed("restored", "capture adopt", status=FAILED)
    assert (route.target.rows("items"), route.source.log_rows()) == (before, log_rows)

    route.spile.run("capture", "adopt", route.source.url).assert_done()
    route.assert_catches_up("items")
    change_items(route.source, 9)
    assert route.assert_catches_up("items")["phase"] == "delta"


@every_end
def test_source_restored_from_a_backup_stops_until_it_is_adopted(route):
    backup = route.source.copy()
    change_items(route.source, 2)
    route.replicate("items")
    route.source.restore(backup)
    change_items(route.source, 3)
    assert_stops_until_adopted(route)


@every_end
def test_workspace_restored_from_a_backup_stops_until_it_is_adopted(route):
    backup = copy_of_workspace(route)
    change_items(route.source, 2)
    route.replicate("items")
    shutil.rmtree(route.spile.workspace)
    backup.workspace.rename(route.spile.workspace)
    change_items(route.source, 3)
    assert_stops_until_adopted(route)


@every_source
def test_workspace_restored_from_a_copy_made_in_the_middle_of_a_drain_repairs_what_that_took(route):
    change_items(route.source, 2)
    backup = route.spile.with_workspace("copy").workspace
    with route.spile.paused("drain.read", route.command("items", "--table", "other")) as job:
        shutil.copytree(route.spile.workspace, backup, ignore=shutil.ignore_patterns("socket"))
    job.wait().assert_done()
    shutil.rmtree(route.spile.workspace)
    backup.rename(route.spile.workspace)
    assert route.assert_catches_up("items")["phase"] == "repair"


@every_source
def test_copied_workspace_stops_and_takes_nothing_from_the_original(route):
    copy = replace(route, spile=copy_of_workspace(route))
    change_items(route.source, 2)
    copy.attempt("items").assert_failed("is a copy of", "capture adopt", status=FAILED)
    assert route.assert_catches_up("items")["phase"] == "delta"


@every_source
def test_original_workspace_stops_once_a_copy_has_adopted_the_capture(route):
    copy = replace(route, spile=copy_of_workspace(route))
    copy.spile.run("capture", "adopt", route.source.url).assert_done()
    change_items(route.source, 2)
    copy.assert_catches_up("items")
    change_items(route.source, 3)
    assert_stops_until_adopted(route)


@every_source
def test_workspace_with_a_drain_under_way_does_not_mistake_that_of_a_copy_for_it(route):
    copy = replace(route, spile=copy_of_workspace(route))
    change_items(route.source, 2)
    route.spile.crash("drain.queued", route.command("items"))
    change_items(route.source, 3)
    copy.spile.run("capture", "adopt", route.source.url).assert_done()
    copy.assert_catches_up("items")
    assert_stops_until_adopted(route)


@every_source
def test_source_restored_to_before_the_capture_is_not_carried_on_with_as_if_nothing_happened(route):
    route.spile.run("drop", "items").assert_done()
    backup = route.source.copy()
    route.replicate("items", "--reload")
    change_items(route.source, 2)
    route.replicate("items")
    route.source.restore(backup)

    if route.attempt("items").status == FAILED:
        route.spile.run("capture", "adopt", route.source.url).assert_done()
        route.replicate("items")
    route.assert_equal("items")


@every_source
def test_triggers_of_another_system_in_a_copied_source_are_listed_and_can_be_removed(route, tmp_path):
    copy = Route(route.spile.with_workspace("other"), route.source.copy(), DuckDatabase(tmp_path / "other.duckdb"))
    change_items(copy.source, 2)
    [stray] = copy.spile.json("capture", "list", copy.source.url)["captures"]
    assert (stray["own"], stray["table"], stray["log_rows"]) == (False, "items", 3)

    copy.spile.run("capture", "remove", copy.source.url, "--owner", stray["workspace"]).assert_done()
    assert copy.source.spile_objects() == []
    copy.assert_catches_up("items")


@every_source
def test_copied_source_with_this_workspaces_triggers_stops_until_they_are_removed(route, tmp_path):
    copy = replace(route, source=route.source.copy(), target=DuckDatabase(tmp_path / "other.duckdb"))
    change_items(copy.source, 2)
    copy.attempt("items").assert_failed("spile capture remove", status=FAILED)

    copy.spile.run("capture", "remove", copy.source.url).assert_done()
    copy.assert_catches_up("items")
    change_items(route.source, 3)
    assert route.assert_catches_up("items")["phase"] == "delta"
