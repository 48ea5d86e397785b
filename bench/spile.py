"""Spile, run as a user runs it."""

import os
from pathlib import Path

from bench.databases import scratch_folder
from bench.errors import BenchmarkError
from bench.measure import Command, output_of


def spile_command(workspace: str | Path, *arguments: str) -> Command:
    binary = Path(os.environ.get("SPILE_BINARY") or Path(__file__).resolve().parents[1] / "build" / "spile")
    if not binary.is_file():
        raise BenchmarkError(f"there is no {binary}: run `make`, or set SPILE_BINARY")
    return [binary, *arguments, "--workspace", workspace]


def generate_sample(url: str, rows: int) -> None:
    """Fills an empty database with the sample purchasing system."""
    with scratch_folder() as workspace:
        output_of(spile_command(workspace, "demo", "--into", url, "--items", str(rows)))
