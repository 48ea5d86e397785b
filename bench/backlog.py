"""A backlog of changes, the same for the same table every time."""

import itertools
import random
from array import array
from collections.abc import Iterator
from dataclasses import replace

from bench.databases import KEY, TABLE, Postgres

SEED = 1
CHANGES_PER_TRANSACTION = 10
MIX = ["update"] * 7 + ["insert"] * 2 + ["delete"]
HOT_CHANGES_PER_TRANSACTION = 9
KEYS_PER_HOT_KEY = 10

# An insert adds a copy of the chosen item to its order, so new keys too are spread over the whole table.
FIND_KEYS = f"""
    CREATE TABLE changes AS
    SELECT step, kind, {KEY},
           (50000 + row_number() OVER (PARTITION BY "MANDT", "EBELN" ORDER BY step))::text AS new_item
    FROM choices JOIN (SELECT {KEY}, row_number() OVER (ORDER BY {KEY}) - 1 AS place FROM "{TABLE}") USING (place)"""

CHOSEN_ROW = f'({KEY}) = (change."MANDT", change."EBELN", change."EBELP")'
POST_CHANGES = f"""
    CREATE PROCEDURE post_changes(first_step integer, last_step integer, OUT last_lsn pg_lsn) LANGUAGE plpgsql AS $$
    DECLARE
        change record;
        item "{TABLE}";
    BEGIN
        FOR change IN SELECT * FROM changes WHERE step BETWEEN first_step AND last_step ORDER BY step LOOP
            CASE change.kind
            WHEN 'update' THEN
                UPDATE "{TABLE}" SET "MENGE" = "MENGE" + 1, "NETWR" = "NETWR" + "NETPR" WHERE {CHOSEN_ROW};
            WHEN 'insert' THEN
                SELECT * INTO item FROM "{TABLE}" WHERE {CHOSEN_ROW};
                item."EBELP" := change.new_item;
                INSERT INTO "{TABLE}" VALUES (item.*);
            WHEN 'delete' THEN
                DELETE FROM "{TABLE}" WHERE {CHOSEN_ROW};
            END CASE;
            ASSERT FOUND;
            IF change.step % {CHANGES_PER_TRANSACTION} = 0 THEN
                last_lsn := pg_current_wal_insert_lsn();
                COMMIT;
            END IF;
        END LOOP;
    END $$"""


def backlog_size(rows: int) -> int:
    """300,000 changes to a million rows, in whole transactions."""
    return rows * 3 // 10 // CHANGES_PER_TRANSACTION * CHANGES_PER_TRANSACTION


def plan_backlog(source: Postgres, rows: int, changes: int, hot: bool = False) -> None:
    """Makes the table `changes` and the procedure `post_changes` for a table of `rows` rows.

    If `hot`, nine changes in ten are updates of a random tenth of the table's keys, and the others spare those keys.
    """
    with source.connect() as connection:
        connection.execute("CREATE TEMPORARY TABLE choices (step integer, kind text, place bigint)")
        with connection.cursor().copy("COPY choices FROM STDIN") as copy:
            for step, choice in enumerate(itertools.islice(_choices(rows, hot), changes), 1):
                copy.write_row((step, *choice))
        connection.execute(f"{FIND_KEYS}; CREATE INDEX ON changes (step); ANALYZE changes; {POST_CHANGES}")


def post_backlog(source: Postgres, rows: int, hot: bool = False) -> str:
    """Changes a table of `rows` rows, and returns a log position inside the last transaction."""
    plan_backlog(source, rows, backlog_size(rows), hot)
    with source.connect() as connection:
        connection.execute("SET synchronous_commit = off")
        [(last_lsn,)] = connection.execute(f"CALL post_changes(1, {backlog_size(rows)}, NULL)").fetchall()
        return str(last_lsn)


def after_backlog(source: Postgres, rows: int, hot: bool = False) -> Postgres:
    """A copy of the sample that has had its backlog, and so holds what every other such copy does."""
    return replace(source, contents=f"{rows} rows after a backlog, hot: {hot}")


def _choices(rows: int, hot: bool) -> Iterator[tuple[str, int]]:
    """Each change's kind and row, by its place in key order. A deleted row is not chosen again."""
    generator = random.Random(SEED)
    places = array("I", range(rows))

    def take(index: int) -> int:
        places[index], places[-1] = places[-1], places[index]
        return places.pop()

    hot_places = array("I", (take(generator.randrange(len(places))) for _ in range(hot * rows // KEYS_PER_HOT_KEY)))
    while True:
        for kind in generator.sample(MIX, len(MIX)):
            for _ in range(hot * HOT_CHANGES_PER_TRANSACTION):
                yield "update", generator.choice(hot_places)
            index = generator.randrange(len(places))
            yield kind, take(index) if kind == "delete" else places[index]
