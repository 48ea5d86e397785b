"""Single-row updates of random rows, each in its own transaction.

Commits are asynchronous and the statement is prepared, so that neither fsync nor planning hides a trigger's work.
"""

from pathlib import Path

from bench.databases import KEY, TABLE, Postgres
from bench.measure import Measurement, measure_pipeline
from tests.support.postgres import find_program

CLIENTS = 4
THREADS = 2
SEED = 1
FIRST_ORDER = 4_500_000_000
ITEMS_PER_ORDER = 4
SCRIPT = Path(__file__).with_name("update_item.pgbench")

# The script's key for the row at each place.
COMPUTED_KEY = {
    "MANDT": "'100'",
    "EBELN": f"({FIRST_ORDER} + place / {ITEMS_PER_ORDER})::text",
    "EBELP": f"lpad(((place % {ITEMS_PER_ORDER} + 1) * 10)::text, 5, '0')",
}


def prepare(database: Postgres) -> None:
    """Gives the rows keys that the script can compute, since a look-up would dilute a trigger's cost."""
    values = ", ".join(COMPUTED_KEY.get(name, f'"{name}"') for name in database.columns())
    database.execute(
        f'CREATE TEMPORARY TABLE items AS SELECT *, row_number() OVER (ORDER BY {KEY}) - 1 AS place FROM "{TABLE}"',
        f'TRUNCATE "{TABLE}"',
        f'INSERT INTO "{TABLE}" SELECT {values} FROM items ORDER BY place',
        "VACUUM ANALYZE",
    )


def update_rows(database: Postgres, updates: int, rows: int) -> Measurement:
    """Adds 1 to a MENGE `updates` times, a multiple of `CLIENTS`, in a prepared table of `rows` rows."""
    options = ["--no-vacuum", "--protocol=prepared", f"--client={CLIENTS}", f"--jobs={THREADS}"]
    options += [f"--transactions={updates // CLIENTS}", f"--random-seed={SEED}", f"--define=rows={rows}"]
    url = f"{database.url}?options=--synchronous_commit%3Doff"
    return measure_pipeline([find_program("pgbench"), *options, f"--file={SCRIPT}", url])
