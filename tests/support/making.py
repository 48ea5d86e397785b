"""Runs make in another checkout of the project."""

import os
import subprocess
from pathlib import Path

from tests.support.program import CHECKOUT

ENVIRONMENT_FILES = {"build": "environment.yml", "package": "packaging/environment.yml"}


def make(checkout: Path, *arguments: str) -> None:
    """Lends it the environments that it would make the same, so that ccache has most of the work done."""
    options = []
    for name, file in ENVIRONMENT_FILES.items():
        ours = (CHECKOUT / ".env" / name).resolve()
        if (
            ours.exists()
            and (checkout / file).exists()
            and (checkout / file).read_text() == (CHECKOUT / file).read_text()
        ):
            options += [f"--assume-old=.env/{name}/.made", f"{name.upper()}_ENV={ours}"]
    # Without the options of a make that runs these tests.
    environment = {**os.environ, "MAKEFLAGS": ""}
    subprocess.run(["make", *options, *arguments], cwd=checkout, env=environment, check=True)
