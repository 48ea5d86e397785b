"""A contestant's runs, and how they compare with a peer's and with a target."""

import statistics
import sys
from dataclasses import dataclass, replace
from typing import Self

from bench.measure import Measurement


@dataclass(frozen=True)
class Verdict:
    """`margin` is how many times the target is met: 1 is just, and 0.5 is half of the way."""

    target: str
    margin: float

    @property
    def met(self) -> bool:
        return self.margin >= 1


def at_most(value: float, bound: float, unit: str = "×") -> Verdict:
    return Verdict(f"≤ {bound:,g}{unit}", bound / max(value, sys.float_info.epsilon))


@dataclass(frozen=True)
class Figure:
    """A line of the report that is no race between contestants."""

    what: str
    value: str
    verdict: Verdict | None = None


def growth(what: str, before: float, after: float, bound: float, unit: str) -> Figure:
    """`after` as a multiple of `before`, which may be at most `bound`."""
    value = f"{after / before:.2f}× ({number(before)} to {number(after)} {unit})"
    return Figure(what, value, at_most(after / before, bound))


def number(value: float) -> str:
    """About three digits, and no exponent."""
    return f"{value:,.{3 if value < 1 else 2 if value < 100 else 0}f}"


@dataclass(frozen=True)
class Result:
    """One line of the report. `rows` is what one run loaded or wrote."""

    contestant: str
    rows: int
    runs: list[Measurement]
    ratio: float | None = None
    verdict: Verdict | None = None

    @property
    def seconds(self) -> float:
        return statistics.median(run.seconds for run in self.runs)

    @property
    def cpu_seconds(self) -> float:
        return statistics.median(run.cpu_seconds for run in self.runs)

    @property
    def peak_rss_bytes(self) -> int | None:
        return max((run.peak_rss_bytes for run in self.runs if run.peak_rss_bytes is not None), default=None)

    def against(self, baseline: "Result", at_least: float | None = None) -> Self:
        """This result with its speed as a multiple of the baseline's, judged if `at_least` is given."""
        ratio = baseline.seconds / self.seconds
        verdict = None if at_least is None else Verdict(f"≥ {round(at_least, 2)}×", ratio / at_least)
        return replace(self, ratio=ratio, verdict=verdict)


def against_fastest(spile: Result, peers: list[Result], at_least: float | None) -> list[Result]:
    """Spile, judged against the fastest peer, and then the peers."""
    fastest = min(peers, key=lambda peer: peer.seconds)
    return [spile.against(fastest, at_least), *(peer.against(fastest) for peer in peers)]


def against_limits(spiles: list[Result], limits: list[Result]) -> list[Result]:
    """Spile's runs, which may take twice as long as the slowest of the raw reads and writes, and then those."""
    slowest = max(limits, key=lambda limit: limit.seconds)
    return [*(spile.against(slowest, 0.5) for spile in spiles), *(limit.against(slowest) for limit in limits)]


type Entry = Result | Figure
