"""A source, a target and the workspace between them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tests.support.databases import Database, Row, Source
from tests.support.program import Argument, Process, Result, Spile


@dataclass(frozen=True)
class Route:
    """`arguments` are always the objects and options of `spile replicate`."""

    spile: Spile
    source: Source
    target: Database
    capture: str | None = None

    def command(self, *arguments: Argument) -> list[Argument]:
        capture = ["--capture", self.capture] if self.capture else []
        return ["replicate", self.source.url, *arguments, "--to", self.target.url, *capture, "--json"]

    def start(self, *arguments: Argument) -> Process:
        return self.spile.start(*self.command(*arguments))

    def attempt(self, *arguments: Argument) -> Result:
        return self.start(*arguments).wait()

    def replicate(self, *arguments: Argument) -> Any:
        """Runs a command that must succeed, and returns the report on its first object."""
        return self.attempt(*arguments).assert_done().json["objects"][0]

    def assert_equal(
        self, name: str, *, table: str | None = None, columns: Sequence[str] = (), where: str = "TRUE"
    ) -> None:
        """The target's `table` holds exactly the rows of the source's `name` that meet `where`."""
        columns = columns or self.source.columns(name)
        assert_same_rows(self.target.rows(table or name, columns), self.source.rows(name, columns, where))

    def assert_catches_up(self, name: str, *options: Argument) -> Any:
        """One more run makes the target equal to the source. Returns that run's report."""
        report = self.replicate(name, *options)
        self.assert_equal(name)
        return report


def assert_same_rows(actual: Sequence[Row], expected: Sequence[Row]) -> None:
    missing = list((Counter(expected) - Counter(actual)).elements())
    extra = list((Counter(actual) - Counter(expected)).elements())
    if missing or extra:
        raise AssertionError(f"{len(missing)} rows missing: {missing[:5]}\n{len(extra)} rows extra: {extra[:5]}")
