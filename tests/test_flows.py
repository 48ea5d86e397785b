"""Replication flows: deploying, running, scheduling and watching them."""

from datetime import UTC, datetime

import pytest

from tests.soak.traps import Action, new_board
from tests.support.dictionary import Field, create_sap_table
from tests.support.flows import Flow
from tests.support.marks import database_targets, every_end, every_target, from_postgres, to_mysql, to_postgres
from tests.support.orders import ORDERS
from tests.support.program import DONE, FAILED, WRONG_USAGE
from tests.support.samples import change_items, create_items, insert_item
from tests.support.subscriptions import START_SECONDS, Simulation, Subscriptions, terminate
from tests.support.views import create_orders
from tests.support.waiting import wait_for

BOTH = "objects: [items, others]"
COUNTRIES = "/BIC/PZCOUNTRY"


@pytest.fixture
def flow(route):
    for table in ("items", "others"):
        create_items(route.source, table=table)
    return Flow(route)


@pytest.fixture
def sql(route):
    return Subscriptions(route)


@pytest.fixture
def clock(sql, tmp_path):
    return Simulation(sql, tmp_path / "simulation")


def marks(route, table="items_Delta"):
    return {key: mark for key, mark in route.target.rows(table, ["id", "Change_Type"]) if mark != "I"}


def wait_for_rows(route, *tables):
    wait_for(lambda: all(route.target.rows(each) == route.source.rows(each) for each in tables), "the changes")


@every_end
def test_country_master_data_gets_its_delta_at_the_next_interval(route, sql, clock):
    source, flow = route.source, Flow(route)
    key = [Field("/BIC/ZCOUNTRY", "CHAR", 3, key=True), Field("OBJVERS", "CHAR", 1, key=True)]
    create_sap_table(source, COUNTRIES, [*key, Field("/BIC/ZREGION", "CHAR", 10)])
    source.insert(COUNTRIES, [(code, "A", "old") for code in ("DE", "FR", "IN", "JP", "NO", "US")])
    flow.start(f"interval: 1h\nobjects: [{COUNTRIES}]")
    status = flow.status(COUNTRIES)
    assert (status["state"], status["rows"], status["initial"]["rows"]) == ("waiting", 6, 6)
    assert [(each["state"], each["rows"]) for each in status["partitions"]] == [("loaded", 6)]
    assert status["initial"]["seconds"] > 0

    serving = sql.serve()
    source.insert(COUNTRIES, [(code, "A", "new") for code in ("BR", "CA", "IT", "ZA")])
    source.execute(
        f"""UPDATE "{COUNTRIES}" SET "/BIC/ZREGION" = 'EMEA' WHERE "/BIC/ZCOUNTRY" = 'DE'""",
        f"""DELETE FROM "{COUNTRIES}" WHERE "/BIC/ZCOUNTRY" = 'US'""",
    )
    clock.advance(3599)
    assert len(route.target.rows(COUNTRIES)) == 6
    clock.advance(1)
    wait_for(lambda: len(flow.status(COUNTRIES)["log"]) == 2, "the delta")

    assert route.target.rows(COUNTRIES) == source.rows(COUNTRIES)
    rows = route.target.rows(COUNTRIES + "_Delta", ["/BIC/ZCOUNTRY", "Change_Type", "Change_Date"])
    assert {code: mark for code, mark, _ in rows if mark != "I"} == {"DE": "U", "US": "D"}
    loaded_at = min(date for _, _, date in rows)
    assert [code for code, _, date in rows if date > loaded_at] == ["BR", "CA", "DE", "IT", "US", "ZA"]
    status = flow.status(COUNTRIES)
    log = [(job["phase"], job["status"], job["scheduled"], job["applied"]) for job in status["log"]]
    assert log == [("delta", "completed", True, 6), ("initial", "completed", False, 6)]
    assert (status["rows"], status["delta"]) == (10, {"read": 6, "applied": 6})
    assert flow.do("status")["next_run_at"] == START_SECONDS + 7200
    shown = flow.spile.run("flow", "status", "demo").assert_done().stdout
    assert shown.splitlines()[3].split()[:6] == [COUNTRIES, "waiting", "initial_and_delta", "10", "1/1", "6"]
    flow.assert_verified()
    terminate(serving)


@database_targets
def test_the_view_follows_its_table(flow, route):
    flow.start(BOTH)
    change_items(route.source)
    flow.run()
    assert marks(route) == {1: "U", 2: "D"}
    route.source.execute(insert_item(2), "ALTER TABLE items ADD COLUMN color varchar(9)")
    flow.run()
    assert 2 not in marks(route)
    assert route.target.columns("items") == route.source.columns("items")
    route.assert_equal("items")

    flow.deploy("objects: [{name: items, columns: [name, id, {name: quantity, type: text}]}]", "--reload")
    assert route.target.columns("items") == ["name", "id", "quantity"]
    assert route.target.rows("items", ["quantity"], "id = 3") == [("30",)]
    assert marks(route) == {}


@pytest.mark.parametrize("target_kind", ["parquet", "delta", "kafka"])
def test_other_targets_get_no_change_columns(flow, route):
    flow.attempt("change_tracking: true\n" + BOTH).assert_failed("demo.yaml:4:", "only a database")
    flow.start(BOTH)
    change_items(route.source)
    flow.run()
    assert route.target.columns("items") == route.source.columns("items")
    route.assert_equal("items")
    flow.do("restart", "items")
    route.assert_equal("items")
    flow.deploy("objects: [{name: items, where: id < 9, columns: [id, name, {name: n, value: x}]}]", "--reload")
    assert route.target.columns("items") == ["id", "name", "n"]
    route.assert_equal("items", columns=["id", "name"], where="id < 9")


def test_deploying_changes_nothing_outside_the_workspace(flow, route):
    before = route.source.write_mark()
    assert flow.deploy(BOTH, "--dry-run") == {"items": "add", "others": "add"}
    assert not flow.spile.workspace.exists() and not route.target.path.exists()
    flow.deploy(BOTH)
    assert route.source.write_mark() == before and route.target.tables() == []
    assert [(each["name"], each["state"]) for each in flow.spile.json("flow", "list")["flows"]] == [
        ("demo", "deployed")
    ]
    assert flow.deploy("objects: [{name: items, where: id < 5}]") == {"items": "change", "others": "remove"}


@every_target
def test_only_what_changed_is_reloaded_and_only_when_told(flow, route):
    create_items(route.source, table="third")
    flow.start(BOTH)
    change_items(route.source, table="others")
    changed = "interval: 2m\nobjects: [{name: items, where: id < 5}, others, third]"
    actions = {"items": "reload", "others": "keep", "third": "add"}
    assert flow.deploy(changed, "--dry-run") == actions
    flow.attempt(changed).assert_failed("demo.yaml:5: items", "where: was not set, is now id < 5", status=WRONG_USAGE)
    assert flow.do("status")["interval_seconds"] == 3600

    assert flow.deploy(changed, "--reload") == actions
    route.assert_equal("items", where="id < 5")
    route.assert_equal("third")
    assert flow.run() == {"items": "delta", "others": "delta", "third": "delta"}
    assert marks(route, "others_Delta") == {1: "U", 2: "D"}

    assert flow.deploy("objects: [others]") == {"others": "keep", "items": "remove", "third": "remove"}
    assert len(route.source.logs()) == 1
    route.assert_equal("third")


def test_a_deploy_that_is_cut_off_is_finished_by_the_next(flow, route):
    flow.start(BOTH)
    flow.write("objects: [{name: items, where: id < 5}]")
    flow.spile.crash("deploy.torn_down", ["flow", "deploy", flow.path, "--reload"])
    assert flow.states() == {"items": "created", "others": "dropped"}
    flow.spile.json("flow", "deploy", flow.path, "--reload")
    route.assert_equal("items", where="id < 5")


@every_target
def test_the_users_tables_and_views_are_kept(flow, route):
    create_items(route.target, 3)
    flow.attempt(BOTH).assert_failed("items already", "change_tracking: false")
    plain = "change_tracking: false\n" + BOTH
    flow.attempt(plain).assert_failed("rows that this flow did not write", "--reload")
    assert len(route.target.rows("items")) == 3
    flow.deploy(plain, "--reload")
    flow.run()
    route.assert_equal("items")

    route.target.execute("CREATE VIEW mine AS SELECT 7 AS n")
    flow.attempt("objects: [{name: items, target: mine}]").assert_failed("mine", "view")
    assert route.target.rows("mine") == [(7,)]


def test_load_types(flow, route):
    flow.start("objects: [{name: items, load: initial_only}, {name: others, load: delta_only}]")
    assert len(route.source.logs()) == 1 and route.target.rows("others") == []
    loaded = route.source.rows("items")
    change_items(route.source)
    change_items(route.source, table="others")
    assert flow.run() == {"others": "delta"}
    assert flow.states() == {"items": "completed", "others": "waiting"}
    assert route.target.rows("items") == loaded
    route.assert_equal("others", where="id IN (1, 1001)")
    flow.spile.json("verify", "others")

    flow.deploy("objects: [{name: items, load: initial_only}]")
    assert flow.do("status")["state"] == "completed"
    assert flow.run() == {"items": "initial"}
    route.assert_equal("items")


@from_postgres
def test_a_delta_is_refused_where_there_is_none(flow, route):
    role = route.source.create_role()
    route.source.execute("CREATE TABLE keyless (n integer)", f"GRANT SELECT ON items TO {role}")
    flow.attempt("objects: [keyless]").assert_failed("demo.yaml:4: keyless has no delta", "no primary key", "`key:`")
    route.source.url = route.source.url_as(role)
    flow.attempt("objects: [items]").assert_failed("items has no delta", "permission denied", "initial_only")


def test_a_view_with_a_mapping(route):
    create_orders(route.source)
    flow = Flow(route)
    flow.start("client: 100\nobjects: [{name: Supplied, columns: [Doc, Item, {name: vendor, from: Supplier}]}]")
    route.source.execute("""UPDATE "EKKO" SET "LIFNR" = 'S9' WHERE "EBELN" = '2'""")
    flow.run()
    assert route.target.rows("Supplied", ["vendor"], "Item = '00010'") == [("S1",), ("S3",), ("S9",)]
    flow.assert_verified()


def test_an_odp_provider_into_the_workspace(orders, tmp_path):
    (tmp_path / "odp.yaml").write_text(f"name: odp\nsource: '{orders.gateway.url('')}'\nobjects: [{ORDERS}]")
    orders.spile.json("flow", "deploy", "odp.yaml")
    assert orders.set.initialisations == 0
    for _ in range(2):
        orders.change()
        orders.spile.json("flow", "run", "odp")
        assert orders.local.rows(ORDERS) == orders.expected()
    assert orders.set.initialisations == 1


def test_pause_cancels_a_load_and_serve_finishes_it(flow, route, sql):
    flow.spile.environment["SPILE_CHUNK_ROWS"] = "5"
    flow.deploy("threads: 1\nmax_rows_per_second: 5\nobjects: [items]")
    serving = sql.serve()
    loading = flow.spile.start("flow", "run", "demo")
    wait_for(lambda: "loaded" in [each["state"] for each in flow.status("items")["partitions"]], "a partition")
    assert flow.states() == {"items": "initial_running"}
    flow.do("pause")
    loading.wait().assert_failed()
    assert "items_Delta" not in route.target.tables()
    flow.do("resume")
    wait_for(lambda: flow.states() == {"items": "waiting"}, "the load")
    route.assert_equal("items")
    terminate(serving)


def test_pause_keeps_capturing_and_stop_tears_down(flow, route, sql, clock):
    flow.start("interval: 10m\n" + BOTH)
    serving = sql.serve()
    assert flow.do("pause")["state"] == "paused"
    flow.spile.run("flow", "run", "demo").assert_failed("is paused", "flow resume")
    change_items(route.source)
    change_items(route.source, table="others")
    clock.advance(600)
    wait_for(lambda: route.source.log_rows() == 0, "the drain")
    assert marks(route) == {}

    flow.do("resume", "others")
    wait_for_rows(route, "others")
    assert marks(route) == {} and flow.states()["items"] == "paused"
    flow.do("resume")
    wait_for_rows(route, "items")

    assert flow.do("stop")["state"] == "stopped"
    assert route.source.spile_objects() == []
    change_items(route.source, 2)
    flow.run()
    assert marks(route) == {1: "U", 2: "D", 3: "U", 4: "D"}
    flow.do("drop")
    assert route.source.spile_objects() == [] and flow.spile.subscriptions() == {}
    route.assert_equal("items")
    terminate(serving)


def test_restart_loads_one_object(flow, route):
    flow.start("change_tracking: false\n" + BOTH)
    route.target.execute("DELETE FROM items WHERE id < 9")
    change_items(route.source, table="others")
    assert [(each["name"], each["phase"]) for each in flow.do("restart", "ITEMS")["objects"]] == [("items", "initial")]
    route.assert_equal("items")
    assert flow.do("run")["objects"][1]["applied"] == 3
    flow.spile.run("flow", "restart", "demo", "itemz").assert_failed("did you mean items?")


def test_a_failed_object_is_left_behind(flow, route):
    flow.deploy("objects: [others, {name: items, columns: [id, {name: amount, type: integer}]}]")
    flow.spile.run("flow", "run", "demo").assert_failed("id='1'", "does not fit", status=FAILED)
    assert flow.states() == {"others": "waiting", "items": "failed"}
    assert "does not fit" in flow.status("items")["last_error"]
    route.source.execute("UPDATE items SET amount = 4")
    assert flow.run() == {"others": "delta", "items": "initial"}
    assert flow.status("items")["last_error"] is None


@every_target
@pytest.mark.parametrize("point", ["apply.written", "apply.committed"])
def test_objects_commit_together(flow, route, point):
    flow.start(BOTH)
    change_items(route.source)
    change_items(route.source, table="others")
    flow.spile.crash(point, ["flow", "run", "demo"])
    assert marks(route) == marks(route, "others_Delta") == ({} if point == "apply.written" else {1: "U", 2: "D"})
    flow.run()
    flow.assert_verified()


def test_a_scheduled_job_takes_quiet_objects_along(flow, route, sql, clock, tmp_path):
    flow.start("interval: 10s\n" + BOTH)
    gate = tmp_path / "gate"
    serving = sql.serve(SPILE_FAULT="setup.recorded:pause:2", SPILE_FAULT_FILE=str(gate))
    clock.advance(10)
    wait_for(lambda: flow.do("status")["next_run_at"] == START_SECONDS + 20, "the first job")
    change_items(route.source)
    clock.advance(10)
    wait_for(gate.exists, "the second job")
    assert flow.states() == {"items": "delta_running", "others": "delta_running"}
    change_items(route.source, table="others")
    gate.unlink()
    wait_for_rows(route, "items", "others")
    terminate(serving)


def test_cron_times(flow, route, sql, clock):
    # The simulated clock starts on Friday, 15 January 2027, at 08:00.
    expected = {"0 0 29 2 *": "2028-02-29 00:00", "30 2 * * MON-fri": "2027-01-18 02:30"}
    expected |= {"0 6 20 * 7": "2027-01-17 06:00", "*/20 8,9 * jan *": "2027-01-15 08:20"}
    flow.start(BOTH)
    for cron, time in expected.items():
        flow.deploy(f"cron: '{cron}'\n{BOTH}")
        assert datetime.fromtimestamp(flow.do("status")["next_run_at"], UTC).strftime("%F %R") == time
    serving = sql.serve()
    change_items(route.source)
    clock.advance(1199)
    assert marks(route) == {}
    clock.advance(1)
    wait_for_rows(route, "items")
    terminate(serving)


def test_five_hundred_tables(route):
    names = [f"t{number:03}" for number in range(500)]
    with route.source.transaction() as connection:
        for name in names:
            connection.execute(f"CREATE TABLE {name} (id integer PRIMARY KEY, name text)")
            connection.execute(f"INSERT INTO {name} VALUES (1, '{name}')")
    flow = Flow(route)
    flow.start(f"objects: [{', '.join(names)}]")
    route.source.execute(*(f"INSERT INTO {name} VALUES (2, 'new')" for name in names[::50]))
    assert set(flow.run().values()) == {"delta"}
    everything = " UNION ALL ".join(f"SELECT * FROM {name}" for name in names)
    assert sorted(route.target.query(everything)) == sorted(route.source.query(everything))
    assert flow.do("status")["object_states"] == {"waiting": 500}


@pytest.mark.parametrize("target_kind", ["parquet", "kafka"])
def test_stream_of_deltas_alone_survives_a_restart_and_a_stop(flow, route):
    flow.attempt("objects: [{name: items, load: delta_only, where: quantity < 9}]").assert_failed(
        "filter only on the key"
    )
    flow.start("objects: [{name: items, load: delta_only}]")
    route.source.execute(insert_item(77))
    flow.run()
    flow.do("restart", "items")
    flow.do("stop")
    flow.run()
    route.source.execute(insert_item(78))
    flow.run()
    assert route.target.rows("items", ["id"]) == [(77,), (78,)]


def test_loading_again_leaves_a_table_that_is_now_someone_elses(flow, route):
    flow.start("objects: [{name: items, load: initial_only}]")
    other = route.spile.with_workspace("other")
    other.json("replicate", route.source.url, "items", "--to", route.target.url, "--where", "id < 3", "--reload")
    for command in (["run", "demo"], ["restart", "demo", "items"]):
        route.spile.run("flow", *command).assert_failed("another subscription")
    route.assert_equal("items", where="id < 3")


@to_postgres
def test_connection_lost_anywhere_in_a_deploy_is_not_taken_for_a_mistake(flow, route, tmp_path):
    board, environment = new_board(tmp_path / "traps")
    route.spile.environment |= environment
    trap, passage = board.traps[0], 0
    while passage == 0 or trap.victim:
        passage += 1
        trap.set(Action.LOSE_REQUEST, route.target.server.port, passage)
        result = flow.attempt("objects: [items]", "--dry-run")
        assert result.status == DONE or "connect" in result.stderr, result
    assert passage > 3


@to_mysql
def test_view_gets_a_new_column_whichever_request_of_its_job_is_lost(flow, route, tmp_path):
    flow.start("objects: [items]")
    board, environment = new_board(tmp_path / "traps")
    trap, passage = board.traps[0], 0
    while passage == 0 or trap.victim:
        passage += 4
        route.source.execute(f"ALTER TABLE items ADD COLUMN c{passage} integer DEFAULT 7")
        trap.set(Action.LOSE_REQUEST, route.target.server.port, passage)
        route.spile.run("flow", "run", "demo", environment=environment)
        flow.run()
        route.assert_equal("items")
