"""`spile serve`: schedules, retries and admission, on a simulated clock and load unless a test says otherwise."""

import pytest

from tests.support.flows import Flow
from tests.support.marks import every_end, from_postgres, to_postgres
from tests.support.samples import change_items, create_items
from tests.support.subscriptions import SCHEDULED, Simulation, Subscriptions, alter, terminate
from tests.support.waiting import wait_for

DONE = "COMPLETED"


def subscribe(sql, *names):
    for name in names:
        create_items(sql.route.source, table=name)
        sql.add_virtual_table(name)
        sql.load(name)


def workload(name, properties, match=f"'APPLICATION NAME' = '{SCHEDULED}'"):
    mapping = f"CREATE WORKLOAD MAPPING {name} WORKLOAD CLASS {name} SET {match}"
    return f"CREATE WORKLOAD CLASS {name} SET {properties}; {mapping}"


@pytest.fixture
def sql(route):
    return Subscriptions(route)


@pytest.fixture
def clock(sql, tmp_path):
    simulation = Simulation(sql, tmp_path / "simulation")
    subscribe(sql, "items")
    return simulation


@pytest.fixture
def gate(tmp_path):
    """Exists while the server holds a job before its commit."""
    return tmp_path / "gate"


def serve_with_gate(sql, gate, *options):
    return sql.serve(*options, SPILE_FAULT="apply.written:pause", SPILE_FAULT_FILE=str(gate))


@every_end
def test_changes_arrive_by_the_real_clock_and_load(sql, route):
    subscribe(sql, "items", "others")
    sql.run(workload("calm", "'ADMISSION CONTROL REJECT MEMORY THRESHOLD' = '99'"))
    server = sql.serve()
    sql.run(alter("items", "DISTRIBUTE INTERVAL 0.2"), alter("others", "DISTRIBUTE INTERVAL 0.2"))
    for round_number in (1, 2, 3):
        change_items(route.source, round_number)
        wait_for(lambda: route.target.rows("items") == route.source.rows("items"), "the changes")

    # Something always takes some memory.
    sql.run("ALTER WORKLOAD CLASS calm SET 'ADMISSION CONTROL REJECT MEMORY THRESHOLD' = '0'")

    def rejects_a_change():
        route.source.execute("UPDATE items SET quantity = quantity + 1")
        return "REJECTED" in sql.statuses("items")

    wait_for(rejects_a_change, "a rejection")
    terminate(server)


def test_distribute_runs_at_once_and_then_at_each_interval(sql, clock, route):
    sql.serve()
    assert "nothing is running" not in sql.run(alter("items", "DISTRIBUTE INTERVAL 900")).stderr
    sql.wait_for_statuses("items", DONE)
    change_items(route.source)
    clock.advance(899)
    assert sql.statuses("items") == [DONE]
    clock.advance(1)
    sql.wait_for_statuses("items", DONE, DONE)
    route.assert_equal("items")

    sql.run(alter("items", "INTERVAL 1800"))
    clock.advance(1799)
    assert sql.statuses("items") == [DONE, DONE]
    clock.advance(1)
    sql.wait_for_statuses("items", DONE, DONE, DONE)


def test_a_job_takes_along_a_quiet_subscription_whose_change_its_own_drain_finds(sql, clock, route, gate):
    subscribe(sql, "others")
    sql.run(*(alter(name, "DISTRIBUTE INTERVAL 10") for name in ("items", "others")))
    clock.advance(10)
    sql.serve(SPILE_FAULT="setup.recorded:pause:2", SPILE_FAULT_FILE=str(gate))
    sql.wait_for_statuses("others", DONE, DONE)
    change_items(route.source)
    clock.advance(10)
    wait_for(gate.exists, "the second job")
    change_items(route.source, table="others")
    gate.unlink()
    sql.wait_for_statuses("items", DONE, DONE, DONE)
    route.assert_equal("others")


def test_a_schedule_waits_for_a_server_and_survives_its_restart(sql, clock, route):
    assert "nothing is running schedules" in sql.run(alter("items", "DISTRIBUTE INTERVAL 600")).stderr
    server = sql.serve()
    sql.wait_for_statuses("items", DONE, DONE)
    sql.spile.run("serve", "--listen", "none").assert_failed("running on this workspace already")
    terminate(server)

    change_items(route.source)
    clock.advance(599)
    sql.serve()
    clock.advance(0)
    assert sql.statuses("items") == [DONE, DONE]
    clock.advance(1)
    sql.wait_for_statuses("items", DONE, DONE, DONE)
    route.assert_equal("items")


def test_a_quiet_source_needs_no_jobs_and_a_clock_set_back_stops_nothing(sql, clock, route):
    sql.serve()
    sql.run(alter("items", "DISTRIBUTE INTERVAL 10"))
    sql.wait_for_statuses("items", DONE)
    mark = route.source.write_mark()
    clock.advance(10)
    assert (sql.statuses("items"), route.source.write_mark()) == ([DONE], mark)

    change_items(route.source)
    clock.advance(-86_400)
    sql.wait_for_statuses("items", DONE, DONE)
    route.assert_equal("items")


def test_a_suspended_source_is_drained_and_takes_manual_loads(sql, clock, route):
    sql.serve()
    sql.run(alter("items", "DISTRIBUTE INTERVAL 10"))
    sql.wait_for_statuses("items", DONE)
    sql.run("ALTER REMOTE SOURCE ERP SUSPEND CAPTURE")
    change_items(route.source)
    clock.advance(10)
    wait_for(lambda: route.source.log_rows() == 0, "a drain")
    assert sql.statuses("items") == [DONE]

    sql.run(alter("items", "DELTA LOAD"))
    route.assert_equal("items")
    change_items(route.source, 2)
    sql.run("ALTER REMOTE SOURCE ERP RESUME CAPTURE")
    clock.advance(10)
    sql.wait_for_statuses("items", DONE, DONE, DONE)
    route.assert_equal("items")


@to_postgres
def test_a_cancelled_job_changes_nothing_and_runs_again_at_its_next_interval(sql, clock, route):
    before = route.target.rows("items")
    change_items(route.source)
    sql.serve()
    with route.target.transaction("LOCK TABLE items IN EXCLUSIVE MODE"):
        sql.run(alter("items", "DISTRIBUTE INTERVAL 100"))
        route.target.wait_for_blocked_statement()
        clock.advance(100)
        [job] = sql.jobs("items")[1:]
        assert job["STATUS"] == "RUNNING"
        sql.run(f"ALTER SYSTEM CANCEL SESSION '{job['CONNECTION_ID']}'")
        # Its next interval has come meanwhile.
        sql.wait_for_statuses("items", "CANCELLED", "RUNNING")
        assert route.target.rows("items") == before
    sql.wait_for_statuses("items", "CANCELLED", DONE)
    route.assert_equal("items")


@to_postgres
def test_sigterm_stops_a_running_job_and_the_next_start_repeats_it(sql, clock, route):
    change_items(route.source)
    server = sql.serve()
    with route.target.transaction("LOCK TABLE items IN EXCLUSIVE MODE"):
        sql.run(alter("items", "DISTRIBUTE INTERVAL 3600"))
        route.target.wait_for_blocked_statement()
        terminate(server)
    sql.serve()
    sql.wait_for_statuses("items", "CANCELLED", DONE)
    route.assert_equal("items")


@from_postgres
def test_a_passing_fault_is_tried_again_ever_more_slowly(sql, clock, route):
    change_items(route.source)
    sql.serve()
    route.source.administer(f"ALTER DATABASE {route.source.name} ALLOW_CONNECTIONS false")
    sql.run(alter("items", "DISTRIBUTE INTERVAL 3600"))
    failures = ["FAILED"]
    sql.wait_for_statuses("items", *failures)
    for pause in (1, 2, 4):
        clock.advance(pause - 1)
        assert sql.statuses("items") == failures
        clock.advance(1)
        failures.append("FAILED")
        sql.wait_for_statuses("items", *failures)
    assert sql.jobs("items")[-1]["ERROR_NUMBER"] == 5921

    route.source.administer(f"ALTER DATABASE {route.source.name} ALLOW_CONNECTIONS true")
    clock.advance(8)
    sql.wait_for_statuses("items", *failures, DONE)
    route.assert_equal("items")


@to_postgres
def test_a_permanent_fault_parks_one_subscription_until_it_is_put_right(sql, clock, route):
    subscribe(sql, "others")
    sql.serve()
    route.target.execute("ALTER TABLE items ALTER name TYPE varchar(20)")
    route.source.execute(f"UPDATE items SET name = '{'x' * 21}' WHERE id = 9")
    sql.run(alter("items", "DISTRIBUTE INTERVAL 10"), alter("others", "DISTRIBUTE INTERVAL 10"))
    sql.wait_for_statuses("items", "FAILED")
    sql.wait_for_statuses("others", DONE)
    change_items(route.source, table="others")
    clock.advance(10)
    sql.wait_for_statuses("others", DONE, DONE)
    assert sql.statuses("items") == ["FAILED"]
    assert "does not fit" in sql.spile.subscriptions()["items"]["last_error"]

    route.source.execute("UPDATE items SET name = 'short' WHERE id = 9")
    clock.advance(300)
    sql.wait_for_statuses("items", "FAILED", DONE)
    route.assert_equal("items")


def test_a_view_on_a_schedule_follows_its_tables(sql, clock, route, tmp_path):
    (tmp_path / "sums.ddls.asddls").write_text(
        "define view entity Sums as select from items { key plant, sum(quantity) as total } group by plant"
    )
    route.replicate("Sums", "--cds", tmp_path / "sums.ddls.asddls")
    sql.serve()
    sql.run(alter("Sums", "DISTRIBUTE INTERVAL 10"))
    sql.wait_for_statuses("Sums", DONE)
    clock.advance(10)
    change_items(route.source)
    clock.advance(10)
    sql.wait_for_statuses("Sums", DONE, DONE)
    assert route.target.rows("Sums") == route.source.query(
        "SELECT plant, sum(quantity) FROM items GROUP BY 1 ORDER BY 1"
    )


@pytest.mark.parametrize("resource", ["cpu", "memory"])
def test_load_past_a_threshold_delays_or_rejects_a_job(sql, clock, route, resource):
    threshold = f"'ADMISSION CONTROL {{}} {resource.upper()} THRESHOLD' = '{{}}'"
    sql.run(workload("gentle", f"{threshold.format('REJECT', 90)}, {threshold.format('QUEUE', 70)}"))
    change_items(route.source)
    clock.set(**{resource: 90})
    sql.serve()
    sql.run(alter("items", "DISTRIBUTE INTERVAL 100"))
    sql.wait_for_statuses("items", "REJECTED")
    assert "load is 90%" in sql.jobs("items")[-1]["ERROR_MESSAGE"]

    clock.set(**{resource: 70})
    clock.advance(100)
    sql.wait_for_statuses("items", "REJECTED", "QUEUED")
    clock.advance(600)
    sql.wait_for_statuses("items", "REJECTED", "REJECTED", "QUEUED")
    clock.set(**{resource: 69})
    sql.wait_for_statuses("items", "REJECTED", "REJECTED", DONE)
    route.assert_equal("items")


def test_a_full_pool_starts_the_highest_priority_next(sql, clock, route, gate):
    subscribe(sql, "low", "high")
    sql.run(
        workload("low", "'PRIORITY' = '1'", "'OBJECT NAME' = 'low'"),
        workload("high", "'PRIORITY' = '9'", "'OBJECT NAME' = 'hi*' WITH WILDCARD '*'"),
    )
    for table in ("items", "low", "high"):
        change_items(route.source, table=table)
    serve_with_gate(sql, gate, "--jobs", "1")
    sql.run(alter("items", "DISTRIBUTE"))
    wait_for(gate.exists, "the first job")
    for name in ("low", "high"):
        sql.run(alter(name, "DISTRIBUTE"))
        sql.wait_for_statuses(name, "QUEUED")
    gate.unlink()
    sql.wait_for_statuses("low", DONE)

    finished = {name: status["last_job"]["finished_at"] for name, status in sql.spile.subscriptions().items()}
    assert finished["items"] < finished["high"] < finished["low"]


@to_postgres
def test_a_job_past_its_time_limit_is_stopped(sql, clock, route):
    sql.run(workload("brief", "'STATEMENT TIMEOUT' = '30'"))
    change_items(route.source)
    sql.serve()
    with route.target.transaction("LOCK TABLE items IN EXCLUSIVE MODE"):
        sql.run(alter("items", "DISTRIBUTE INTERVAL 100"))
        route.target.wait_for_blocked_statement()
        clock.advance(29)
        assert sql.statuses("items") == ["RUNNING"]
        clock.advance(1)
        sql.wait_for_statuses("items", "FAILED")
    assert "30 seconds" in sql.jobs("items")[-1]["ERROR_MESSAGE"]


@from_postgres
def test_thread_and_memory_limits_hold_a_load(sql, route):
    create_items(route.source, 100)
    sql.add_virtual_table("items")
    limits = "'STATEMENT THREAD LIMIT' = '1', 'STATEMENT MEMORY LIMIT' = '0.125'"
    sql.run(sql.declaration("items"), workload("small", limits, "'OBJECT NAME' = 'items'"))
    sql.spile.environment["SPILE_CHUNK_ROWS"] = "10"
    memory = "SELECT current_setting('memory_limit') AS x"

    with sql.spile.paused("load.chunk_committed", ["sql", "-c", alter("items", "QUEUE")], passage=3) as load:
        assert sql.spile.sql(memory) == [{"x": "128.0 MiB"}]
        readers = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE '%COPY%'"
        assert route.source.value(readers + " AND application_name = 'spile'") == 1
    load.wait().assert_done()
    route.assert_equal("items")


@pytest.mark.usefixtures("capped")
def test_the_history_keeps_the_last_jobs(sql, clock):
    sql.run(*[alter("items", "DELTA LOAD")] * 205)
    assert len(sql.jobs("items")) == 200
    clock.advance(31 * 86_400)
    sql.run(*[alter("items", "DELTA LOAD")] * 20)
    assert len(sql.jobs("items")) == 20


def test_the_server_takes_over_from_the_command_that_owned_the_workspace(sql, clock, route):
    change_items(route.source)
    with sql.spile.paused("apply.committed", route.command("items")) as owner:
        server = sql.serve()
        clock.advance(0)
    owner.wait().assert_done()
    sql.run(alter("items", "DISTRIBUTE"))
    change_items(route.source, 2)
    clock.advance(60)
    wait_for(lambda: route.target.rows("items") == route.source.rows("items"), "the changes")
    terminate(server)


def test_a_rejected_subscription_is_still_drained_and_a_queued_one_follows_its_class(sql, clock, route):
    sql.run(workload("strict", "'ADMISSION CONTROL REJECT CPU THRESHOLD' = '0'"))
    change_items(route.source)
    sql.serve()
    sql.run(alter("items", "DISTRIBUTE INTERVAL 100"))
    sql.wait_for_statuses("items", "REJECTED")
    assert route.source.log_rows() == 0

    sql.run("DROP WORKLOAD CLASS strict", workload("patient", "'ADMISSION CONTROL QUEUE CPU THRESHOLD' = '0'"))
    clock.advance(100)
    sql.wait_for_statuses("items", "REJECTED", "QUEUED")
    sql.run("DROP WORKLOAD CLASS patient")
    sql.wait_for_statuses("items", "REJECTED", DONE)


def test_a_job_waits_for_the_total_threads_that_its_class_inherits(sql, clock, route, gate):
    subscribe(sql, "others")
    sql.run(
        "CREATE WORKLOAD CLASS narrow SET 'TOTAL STATEMENT THREAD LIMIT' = '1'",
        "CREATE WORKLOAD CLASS child PARENT narrow",
        f"CREATE WORKLOAD MAPPING every WORKLOAD CLASS child SET 'APPLICATION NAME' = '{SCHEDULED}'",
    )
    change_items(route.source)
    serve_with_gate(sql, gate)
    sql.run(alter("items", "DISTRIBUTE"))
    wait_for(gate.exists, "the first job")
    sql.run(alter("others", "DISTRIBUTE"))
    clock.advance(0)
    sql.wait_for_statuses("others", "QUEUED")
    gate.unlink()
    sql.wait_for_statuses("others", DONE)


def test_first_runs_that_wait_side_by_side_get_different_names(sql, clock, route):
    create_items(route.source, table="others")
    loads = "'APPLICATION NAME' = '_SYS_REMOTE_REPLICATION_ABAP_INITIAL_LOAD'"
    sql.run(workload("gentle", "'ADMISSION CONTROL QUEUE CPU THRESHOLD' = '70'", loads))
    clock.set(cpu=70)
    jobs = [route.start("others", "--table", table) for table in ("first", "second")]
    wait_for(lambda: len(sql.spile.sql("FROM M_REMOTE_REPLICATION_JOBS WHERE STATUS = 'QUEUED'")) == 2, "both to wait")
    flow = Flow(route)
    flow.deploy("objects: [others]")
    clock.set(cpu=0)
    assert "others_3" in sql.spile.subscriptions()
    assert {job.wait().assert_done().json["objects"][0]["subscription"] for job in jobs} == {"others", "others_2"}


@from_postgres
def test_subscriptions_that_failed_together_are_tried_again_together(sql, clock, route):
    subscribe(sql, "others")
    sql.serve()
    sql.run(*(alter(name, "DISTRIBUTE INTERVAL 1") for name in ("items", "others")))
    sql.wait_for_statuses("others", DONE)
    route.source.administer(f"ALTER DATABASE {route.source.name} ALLOW_CONNECTIONS false")
    route.source.administer("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname <> 'postgres'")
    for _ in range(4):
        clock.advance(1)
    sql.wait_for_statuses("others", DONE, "FAILED", "FAILED", "FAILED")
    route.source.administer(f"ALTER DATABASE {route.source.name} ALLOW_CONNECTIONS true")
    # This clears the error of one of them, three seconds before their next try.
    sql.run(alter("items", "DELTA LOAD"))
    clock.advance(1)
    sql.wait_for_statuses("others", DONE, "FAILED", "FAILED", "FAILED", DONE)
