"""A backlog of changes, the same for the same table every time."""

import random
from array import array
from collections.abc import Iterator

from bench.databases import KEY, TABLE, Postgres

SEED = 1
CHANGES_PER_TRANSACTION = 10
MIX = ["update"] * 7 + ["insert"] * 2 + ["delete"]

# An insert adds a copy of the chosen item to its order, so new keys too are spread over the whole table.
FIND_KEYS = f"""
    CREATE TEMPORARY TABLE changes AS
    SELECT step, kind, {KEY},
           (50000 + row_number() OVER (PARTITION BY "MANDT", "EBELN" ORDER BY step))::text AS new_item
    FROM choices JOIN (SELECT {KEY}, row_number() OVER (ORDER BY {KEY}) - 1 AS place FROM "{TABLE}") USING (place)"""

CHOSEN_ROW = f'({KEY}) = (change."MANDT", change."EBELN", change."EBELP")'
POST_CHANGES = f"""
    CREATE PROCEDURE pg_temp.post_changes(OUT last_lsn pg_lsn) LANGUAGE plpgsql AS $$
    DECLARE
        change record;
        item "{TABLE}";
    BEGIN
        FOR change IN SELECT * FROM changes ORDER BY step LOOP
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


def post_backlog(source: Postgres, rows: int) -> str:
    """Changes a table of `rows` rows, and returns a log position inside the last transaction."""
    with source.connect() as connection:
        connection.execute("SET synchronous_commit = off")
        connection.execute("CREATE TEMPORARY TABLE choices (step integer, kind text, place bigint)")
        with connection.cursor().copy("COPY choices FROM STDIN") as copy:
            for choice in _choices(rows):
                copy.write_row(choice)
        connection.execute(FIND_KEYS)
        connection.execute(POST_CHANGES)
        [(last_lsn,)] = connection.execute("CALL pg_temp.post_changes(NULL)").fetchall()
        return str(last_lsn)


def _choices(rows: int) -> Iterator[tuple[int, str, int]]:
    """Each change's step, kind and row, by its place in key order. A deleted row is not chosen again."""
    generator = random.Random(SEED)
    places = array("I", range(rows))
    step = 0
    while step < backlog_size(rows):
        for kind in generator.sample(MIX, len(MIX)):
            step += 1
            index = generator.randrange(len(places))
            yield step, kind, places[index]
            if kind == "delete":
                places[index] = places[-1]
                places.pop()
