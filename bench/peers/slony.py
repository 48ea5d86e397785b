"""A peer of the capture: the triggers of Debian's Slony-I. No daemon runs, so the writers have the machine."""

from pathlib import Path

from bench.databases import TABLE, Postgres, scratch_folder
from bench.errors import NotInstalledError
from bench.measure import output_of
from bench.testbed import Testbed

SLONIK = Path("/usr/bin/slonik")
LOG = "_bench.sl_log_1"


def testbed_for(testbed: Testbed) -> Testbed:
    if not SLONIK.exists():
        raise NotInstalledError("it needs Debian's slony1-2-bin")
    return testbed.on_debian("slony1_funcs", "postgresql-NN-slony1-2")


def capture(source: Postgres) -> None:
    with scratch_folder() as folder:
        script = folder / "origin.slonik"
        script.write_text(f"""
            cluster name = bench;
            node 1 admin conninfo = '{source.url}';
            init cluster (id = 1, comment = 'origin');
            create set (id = 1, origin = 1, comment = 'items');
            set add table (set id = 1, origin = 1, id = 1, fully qualified name = 'public."{TABLE}"');
            """)
        output_of([SLONIK, script])


def take_log(source: Postgres) -> int:
    """Empties the log, and returns how many changes it had."""
    [(changes,)] = source.query(f"SELECT count(*) FROM {LOG}")
    source.execute(f"TRUNCATE {LOG}")
    return int(changes)
