"""One module for each case. A case's function takes the testbed and returns its lines of the report."""

from collections.abc import Callable, Sequence
from functools import partial

from bench.cases import (
    answers,
    catch_up,
    delta_lake,
    extension,
    kafka,
    loads,
    many_deltas,
    nothing_to_do,
    odata,
    odbc,
    paths,
    scale,
    schedules,
    shapes,
    verify,
    views,
    writers,
)
from bench.results import Entry
from bench.subscriptions import DATABASES
from bench.testbed import Testbed

# What goes before a slash names a group.
CASES: dict[str, Callable[[Testbed], Sequence[Entry]]] = {
    "load-duckdb": loads.run_duckdb,
    "load-postgres": loads.run_postgres,
    "load-parquet": loads.run_parquet,
    "catch-up": catch_up.run_scattered,
    "hot-keys": catch_up.run_hot_keys,
    "bucardo": catch_up.run_bucardo,
    "writers": writers.run,
    "verify": verify.run,
    "nothing-to-do/1-table": nothing_to_do.run_one_table,
    "nothing-to-do/500-tables": nothing_to_do.run_many_tables,
    **{f"scale/{to.lower()}": partial(scale.run, to) for to in DATABASES},
    "scale/400-columns": scale.run_wide,
    **{f"many-deltas/{to.lower()}": partial(many_deltas.run, to) for to in DATABASES},
    **{f"shapes/{name}": partial(shapes.run, name) for name in shapes.SHAPES},
    "paths/from-sqlite": paths.run_sqlite,
    **{f"paths/to-{name}": partial(paths.run_files, name) for name in ("csv", "jsonl", "delta")},
    "paths/to-kafka": kafka.run,
    "paths/to-odbc": odbc.run_target,
    "paths/interfaces": paths.run_interfaces,
    "paths/deltas": paths.run_deltas,
    "odbc": odbc.run_source,
    "odata": odata.run,
    "extension": extension.run,
    "answers/speed": answers.run,
    "answers/memory": answers.run_memory,
    "delta-merge": delta_lake.run_merge,
    "delta-workers": delta_lake.run_workers,
    "views": views.run,
    "idle": schedules.run_idle,
    "lag": schedules.run_lag,
    "polled": schedules.run_polled,
}
