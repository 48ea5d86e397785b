"""The other ways of doing Spile's jobs. A file named *_peer.py is a program, which runs in a process of its own."""

import sys
from pathlib import Path

from bench.errors import NotInstalledError
from bench.measure import Command

ENVIRONMENTS = Path(__file__).resolve().parents[2] / ".env"


def peer_command(name: str, *arguments: str | Path, environment: str | None = "peers") -> Command:
    """Runs `name`_peer.py with the Python of an environment under .env, or with this one."""
    if environment is None:
        return [sys.executable, "-m", f"{__name__}.{name}_peer", *arguments]
    python = ENVIRONMENTS / environment / "bin" / "python"
    if not python.exists():
        raise NotInstalledError(f"`make bench` installs .env/{environment}")
    return [python, Path(__file__).with_name(f"{name}_peer.py"), *arguments]
