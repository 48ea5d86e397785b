"""A service's first answer over HTTP, against a load to files of the same format; and its memory at two sizes."""

import shutil
from functools import partial

from bench.check import check_copy
from bench.databases import TABLE, Postgres, scratch_folder
from bench.files import READERS, files
from bench.measure import Measurement, Stopwatch, output_of
from bench.results import Entry, Result, growth
from bench.serving import serving
from bench.spile import spile_command
from bench.subscriptions import spile_load
from bench.testbed import Testbed
from bench.turns import take_turns

MOST_TIME_RATIO = 1.5
GROWTH = 4
MOST_MEMORY_RATIO = 1.5


def run(testbed: Testbed) -> list[Result]:
    results = []
    for name in READERS:
        contestants = {
            f"Answer, {name}": partial(_download, testbed, testbed.sample, name),
            f"Load to files, {name}": partial(spile_load, testbed, testbed.sample, name),
        }
        answer, load = take_turns(contestants, testbed.rows, testbed.runs)
        results += [answer.against(load, 1 / MOST_TIME_RATIO), load]
    return results


def run_memory(testbed: Testbed) -> list[Entry]:
    small, large = (
        Result("Answer, csv", rows, [_download(testbed, testbed.sample_of(rows), "csv")])
        for rows in (testbed.rows, testbed.rows * GROWTH)
    )
    before, after = ((result.peak_rss_bytes or 0) / 2**20 for result in (small, large))
    return [small, large, growth("The server's peak at four times the rows", before, after, MOST_MEMORY_RATIO, "MiB")]


def _download(testbed: Testbed, source: Postgres, file_format: str) -> Measurement:
    with scratch_folder() as folder:
        workspace, path = folder / "workspace", folder / "files" / f"answer.{file_format}"
        path.parent.mkdir()
        output_of(spile_command(workspace, "service", "add", "items", source.url, TABLE))
        with serving(workspace) as server:
            testbed.settle(source)
            stopwatch = Stopwatch()
            with server.ask(f"services/items/run?format={file_format}") as answer, path.open("wb") as file:
                shutil.copyfileobj(answer, file)
            measurement = stopwatch.read(server.peak_rss_bytes())
            output_of(spile_command(workspace, "service", "drop", "items"))
        check_copy(source, files(path.parent, file_format))
    return measurement
