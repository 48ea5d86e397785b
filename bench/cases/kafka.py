"""Initial load from PostgreSQL into librdkafka's mock cluster, against a producer that has the records in memory."""

import json
import subprocess
from functools import partial
from pathlib import Path

from bench.databases import DuckDb, Postgres, Sink, scratch_folder
from bench.errors import BenchmarkError
from bench.files import WITH_DATES, view_of
from bench.limits import RAW_READ, raw_read
from bench.measure import Measurement, self_measured
from bench.peers import peer_command
from bench.results import Result, against_limits
from bench.subscriptions import spile_load
from bench.testbed import Testbed
from bench.turns import take_turns

# The mock keeps 5 MB of each of its four partitions, and the check needs every record.
MOST_ROWS = 100_000
ROWS_DIVISOR = 10


def run(testbed: Testbed) -> list[Result]:
    rows = min(testbed.rows // ROWS_DIVISOR, MOST_ROWS)
    source = testbed.sample_of(rows)
    with scratch_folder() as folder:
        records = folder / "records.tsv"
        # Spile goes first, and leaves its records for the producer.
        contestants = {
            "Spile": partial(_load, testbed, source, records),
            RAW_READ: partial(raw_read, testbed, source),
            "Limit: a producer": partial(self_measured, peer_command("kafka", "produce", records, environment=None)),
        }
        spile, *limits = take_turns(contestants, rows, testbed.runs)
    return against_limits([spile], limits)


def _load(testbed: Testbed, source: Postgres, records: Path) -> Measurement:
    command = peer_command("kafka", "serve", records, environment=None)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as cluster:

        def read() -> DuckDb:
            cluster.communicate()
            if cluster.returncode != 0:
                raise BenchmarkError("the mock cluster failed")
            lines = rf"read_csv('{records}', delim = '\t', quote = '', columns = {{key: 'text', value: 'text'}})"
            structure = {name: "text" for name in source.columns()}
            rows = f"SELECT unnest(from_json(value -> 'after', '{json.dumps(structure)}')) FROM {lines}"
            return view_of(f"{WITH_DATES} FROM ({rows})", records)

        assert cluster.stdout
        return spile_load(testbed, source, Sink(cluster.stdout.readline().strip(), read))
