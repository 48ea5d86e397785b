"""Chooses what the `source`, `target` and `route` fixtures stand for. Unmarked tests go from SQLite to DuckDB."""

import pytest

every_source = pytest.mark.parametrize("source_kind", ["sqlite", "postgres"])
every_target = pytest.mark.parametrize("target_kind", ["duckdb", "postgres"], ids="to_{}".format)
every_capture = pytest.mark.parametrize("capture", ["keys", "rows"])

from_postgres = pytest.mark.parametrize("source_kind", ["postgres"])
to_postgres = pytest.mark.parametrize("target_kind", ["postgres"], ids="to_{}".format)

# Every source and every target once, for behaviour that depends on both but not on their combination.
every_end = pytest.mark.parametrize(
    ("source_kind", "target_kind"),
    [("postgres", "duckdb"), ("sqlite", "postgres")],
    ids=["postgres-to_duckdb", "sqlite-to_postgres"],
)
