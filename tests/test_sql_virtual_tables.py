"""Virtual tables read through to the source."""

from decimal import Decimal

import pytest

from tests.support.dictionary import CLIENT, DOCUMENT, Field, create_sap_table
from tests.support.marks import every_source, from_postgres
from tests.support.samples import create_items, numbers
from tests.support.statements import remote_source, rows, script, virtual_items

VIEW = """define view entity ZI_Totals with parameters p_least : abap.dec(13,2)
as select from zdocs { key budat as Day_, sum(wrbtr) as Total, count(*) as Documents }
where wrbtr >= $parameters.p_least group by budat"""


@pytest.fixture
def documents(spile, source, tmp_path):
    fields = [Field("BUDAT", "DATS", 8), Field("SGTXT", "CHAR", 10), Field("WRBTR", "DEC", 13, 2)]
    create_sap_table(source, "ZDOCS", [CLIENT, DOCUMENT, *fields])
    source.insert(
        "ZDOCS",
        [
            ("100", "0001", "20250131", "rent  ", "10.10"),
            ("100", "0002", "20250131", " ", "20.25"),
            ("100", "0003", "00000000", "small", "0.50"),
            ("200", "0001", "20250131", "other", "99.00"),
        ],
    )
    (tmp_path / "cds").mkdir()
    (tmp_path / "cds" / "zi_totals.ddls.asddls").write_text(VIEW)
    script(spile, remote_source(source, settings="client=100;cds=cds")).assert_done()


@every_source
@pytest.mark.parametrize(
    ("target", "count"),
    [('"<NULL>".zdocs', 3), ("ABAP_CDS.zi_totals REMOTE PROPERTY 'parameters.P_LEAST' = '1'", 1)],
    ids=["table", "view"],
)
def test_values_and_types_are_those_of_a_replicated_copy(spile, source, documents, target, count):
    read = spile.sql(f'CREATE VIRTUAL TABLE v AT ERP."<NULL>".{target}; FROM v ORDER BY ALL')
    assert (len(read), source.spile_objects()) == (count, [])
    assert rows(spile, "SELECT count(*) FROM v") == [(count,)]
    copied = """CREATE REMOTE SUBSCRIPTION s ON v TARGET TABLE copy; ALTER REMOTE SUBSCRIPTION s QUEUE;
        SELECT DISTINCT REMOTE_SUBSCRIPTION_NAME FROM M_REMOTE_SUBSCRIPTION_INITIAL_LOADS
        WHERE REMOTE_OBJECT_NAME = 'ZDOCS'"""
    assert rows(spile, copied) == [("S",)]
    assert rows(spile, "SELECT SUBSCRIPTION_NAME FROM REMOTE_SUBSCRIPTIONS") == [("S",)]
    assert spile.sql("FROM copy ORDER BY ALL") == read
    types = "SELECT column_name, column_type FROM (DESCRIBE {})".format
    assert rows(spile, types("v")) == rows(spile, types("copy"))


def test_view_reads_its_parameters_and_the_source_as_it_is_now(spile, source, documents):
    create = "CREATE VIRTUAL TABLE {} AT ERP.ABAP_CDS.ZI_TOTALS {};".format
    total = "SELECT CAST(sum(Total) AS VARCHAR) FROM v"
    assert rows(spile, create("v", "REMOTE PROPERTY 'parameters.p_least' = '20'") + total) == [("20.25",)]
    source.insert("ZDOCS", [("100", "0004", "20250201", "new", str(Decimal(30)))])
    assert rows(spile, total) == [("50.25",)]
    script(spile, create("bare", "") + "FROM bare").assert_failed("p_least")


@every_source
def test_table_is_joined_scanned_twice_cut_short_and_prepared(spile, source):
    create_items(source, 0)
    source.execute(f"INSERT INTO items (id, plant, quantity) SELECT n, '1000', n % 7 FROM {numbers(100_000)}")
    statements = f"""{virtual_items(source)}
        CREATE TABLE plants AS SELECT '1000' plant, 'Hamburg' city;
        CREATE VIEW sevens AS FROM v_items WHERE quantity = 0;
        SELECT city, count(*) n FROM sevens JOIN plants USING (plant) GROUP BY ALL;
        SELECT count(*) n FROM V_ITEMS a JOIN V_ITEMS b ON a.id = b.id + 1;
        SELECT count(*) n FROM (SELECT V_ITEMS.id FROM V_ITEMS LIMIT 3);
        PIVOT (SELECT plant FROM V_ITEMS) ON plant;
        PREPARE one AS SELECT quantity FROM V_ITEMS WHERE id = $1; EXECUTE one(8); EXECUTE one(9)"""
    printed = spile.run("sql", "-c", statements, "--format", "csv").assert_done().stdout.split()
    assert " ".join(printed) == "city,n Hamburg,14285 n 99999 n 3 1000 100000 quantity 1 quantity 2"


@from_postgres
def test_only_the_columns_that_a_query_needs_are_read(spile, source):
    create_items(source, 2)
    role = source.create_role()
    source.execute(f"GRANT SELECT (quantity) ON items TO {role}")
    created = f"""CREATE REMOTE SOURCE ERP ADAPTER postgresql CONFIGURATION 'url={source.url_as(role)}';
        CREATE VIRTUAL TABLE v AT ERP."<NULL>"."public"."items";"""
    assert rows(spile, created + "SELECT sum(quantity) FROM v") == [(30,)]
    script(spile, "SELECT name FROM v").assert_failed("permission denied")


@from_postgres
def test_read_that_waits_for_the_source_can_be_cancelled(spile, source):
    create_items(source)
    script(spile, virtual_items(source)).assert_done()
    with source.transaction("LOCK items"):
        query = spile.start("sql", "-c", "FROM V_ITEMS")
        source.wait_for_blocked_statement()
        query.interrupt().assert_failed("cancelled")


def test_names_are_shared_with_local_tables_and_a_lost_source_stops_only_its_readers(spile, source):
    create_items(source)
    script(spile, virtual_items(source) + "CREATE TABLE mine (a int)").assert_done()
    script(spile, "CREATE TABLE v_items (a int)").assert_failed("virtual table")
    script(spile, "CREATE VIRTUAL TABLE mine AT ERP.items").assert_failed("local table")
    script(spile, "CREATE VIRTUAL TABLE v AT ERP.itms").assert_failed("itms")
    script(spile, "INSERT INTO v_items (id) VALUES (0)").assert_failed("can only be read")
    source.path.unlink()
    script(spile, "FROM v_items").assert_failed(source.path.name)
    assert rows(spile, "SELECT TABLE_NAME, REMOTE_OBJECT_NAME FROM VIRTUAL_TABLES") == [("V_ITEMS", "items")]
    assert rows(spile, "DROP TABLE v_items; DROP TABLE mine; FROM VIRTUAL_TABLES") == []
