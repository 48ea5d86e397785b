"""Runs clang-tidy over all C++ of a build: `python scripts/tidy.py BUILD_FOLDER`.

Nearly all of clang-tidy's time goes into the standard library's headers, so the files of one layer are checked as one
unit. Their private names must therefore differ. A unit that passed is not checked again until a file that it reads
changes.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
CONFIGURATION = CHECKOUT / ".clang-tidy"


@dataclass(frozen=True)
class Unit:
    """A file that includes the sources of one CMake target, and how those are compiled."""

    path: Path
    compiler: str
    flags: list[str]

    def fingerprint(self) -> str:
        rule = subprocess.check_output([self.compiler, *self.flags, "-MM", self.path], text=True)
        digest = hashlib.sha256(shlex.join(self.flags).encode())
        for path in [str(CONFIGURATION), *shlex.split(rule.replace("\\\n", " "))[1:]]:
            digest.update(Path(path).read_bytes())
        return digest.hexdigest()

    def check(self) -> bool:
        passed = self.path.with_suffix(".passed")
        fingerprint = self.fingerprint()
        if passed.exists() and passed.read_text() == fingerprint:
            return True
        # Clang finds the compiler's standard library by way of the compiler's own path and system root.
        sysroot = subprocess.check_output([self.compiler, "-print-sysroot"], text=True).strip()
        toolchain = Path(self.compiler)
        result = subprocess.run(
            [
                *["clang-tidy", "--quiet", f"--config-file={CONFIGURATION}", str(self.path), "--", *self.flags],
                f"--target={toolchain.name.removesuffix('-g++')}",
                f"--gcc-toolchain={toolchain.parents[1]}",
                f"--sysroot={sysroot}",
            ],
            capture_output=True,
            text=True,
        )
        if result.returncode != 0:
            print(result.stdout, result.stderr)
            return False
        passed.write_text(fingerprint)
        return True


def write_units(build: Path) -> list[Unit]:
    """The largest first, so that the cores finish together."""
    entries = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        target = next(part for part in Path(entry["output"]).parts if part.endswith(".dir"))
        entries[target.removesuffix(".dir")].append(entry)

    (build / "tidy").mkdir(exist_ok=True)
    units = []
    for target, files in sorted(entries.items(), key=lambda item: -len(item[1])):
        path = build / "tidy" / f"{target}.cpp"
        path.write_text("".join(f'#include "{entry["file"]}"\n' for entry in files))
        compiler, *arguments = shlex.split(files[0]["command"])
        units.append(Unit(path, compiler, arguments[: arguments.index("-o")]))
    return units


def main() -> int:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(Unit.check, write_units(Path(sys.argv[1]).resolve())))) else 1


if __name__ == "__main__":
    sys.exit(main())
