"""Runs contestants in turns, so that a machine whose speed drifts treats them alike."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping

from bench.measure import Measurement
from bench.report import progress
from bench.results import Result

type Contestants = Mapping[str, Callable[[], Measurement]]
type Steps = Iterator[tuple[str, Measurement]]


def take_turns(contestants: Contestants, rows: int, runs: int) -> list[Result]:
    """Runs each contestant `runs` times, another going first in each round. The results are in the given order."""
    order = deque(contestants)

    def one_round() -> Steps:
        for name in order:
            yield name, contestants[name]()
        order.rotate(-1)

    return take_rounds(one_round, rows, runs)


def take_rounds(one_round: Callable[[], Steps], rows: int, runs: int) -> list[Result]:
    """For steps that build on each other. The results are in the order in which their names first come."""
    measurements: dict[str, list[Measurement]] = defaultdict(list)
    for run in range(1, runs + 1):
        for name, measurement in one_round():
            measurements[name].append(measurement)
            progress(f"  run {run} of {runs}, {name}: {measurement.seconds:.3f} s")
    return [Result(name, rows, its_runs) for name, its_runs in measurements.items()]
