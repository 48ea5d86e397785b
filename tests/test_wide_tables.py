"""Tables with too many columns for two threads to write them within the memory limit."""

from tests.support.marks import stored_ends
from tests.support.samples import numbers

COLUMNS, ROWS = 100, 3000


@stored_ends
def test_wide_table_is_loaded_and_changed_within_a_small_limit(route):
    names = [f"c{number}" for number in range(COLUMNS)]
    route.source.execute(
        f"CREATE TABLE wide (id integer PRIMARY KEY, {', '.join(f'{name} varchar(10)' for name in names)})",
        f"INSERT INTO wide SELECT n, {', '.join(f"n || '{name}'" for name in names)} FROM {numbers(ROWS)}",
    )
    route.spile.environment |= {"SPILE_MEMORY_LIMIT_MB": "96", "SPILE_CHUNK_ROWS": "1500"}
    route.assert_catches_up("wide")
    route.source.execute("UPDATE wide SET c7 = 'new'", "DELETE FROM wide WHERE id % 10 = 0")
    route.assert_catches_up("wide")
