"""Packs the program of a build, without compiling anything.

python scripts/package.py BUILD_FOLDER dist FOLDER       writes the archive and the conda package
python scripts/package.py BUILD_FOLDER install PREFIX    puts the archive's files into PREFIX/lib/spile, with links
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[1]
# Where the systemd unit expects the archive, and where its libraries look for optional files such as ssl/openssl.cnf.
USUAL_PLACE = "/opt/spile"
UNIT = "lib/systemd/system/spile.service"
# Files that other programs look for under a prefix, and their sources in packaging/.
INTEGRATION = {
    UNIT: "spile.service",
    "share/bash-completion/completions/spile": "completion/spile.bash",
    "share/zsh/site-functions/_spile": "completion/spile.zsh",
    "share/fish/vendor_completions.d/spile.fish": "completion/spile.fish",
}
PROGRAM = "bin/spile"
EXTENSION = "lib/spile.duckdb_extension"
LICENCES = "share/licenses/spile"
# Conda packages whose code is compiled into the program and the extension.
COMPILED_IN = ["cli11", "cpp-httplib", "nlohmann_json", "libgcc", "libstdcxx"]


class Build:
    """A build folder and the conda environment that it was made with."""

    def __init__(self, folder: Path) -> None:
        cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (folder / "CMakeCache.txt").read_text(), re.MULTILINE))
        self.folder = folder
        self.version = cache["CMAKE_PROJECT_VERSION"]
        self.library_path = cache["CMAKE_PREFIX_PATH"] + "/lib"
        self.environment = Path(cache["CMAKE_PREFIX_PATH"]).resolve()
        records = (json.loads(path.read_text()) for path in self.environment.glob("conda-meta/*.json"))
        self.packages: dict[str, Any] = {record["name"]: record for record in records}
        self._owners = {file: name for name, record in self.packages.items() for file in record["files"]}

    def owner(self, file: str) -> str:
        return self._owners[str((self.environment / file).resolve().relative_to(self.environment))]

    def info(self, package: str) -> Path:
        folder = Path(self.packages[package]["extracted_package_dir"]) / "info"
        if not folder.exists():
            sys.exit(f"error: conda's cache no longer has {package}\n  hint: remove .env/build, and make it again")
        return folder

    def needed_libraries(self, file: Path) -> list[str]:
        """Those that `file` names itself, but for the C library's."""
        readelf = self.environment / "bin/x86_64-conda-linux-gnu-readelf"
        names = re.findall(r"\(NEEDED\).*\[(.*)\]", subprocess.check_output([readelf, "-d", file], text=True))
        return [f"lib/{name}" for name in names if f"lib/{name}" in self._owners]

    def run_exports(self, package: str) -> list[str]:
        """What a program that was built with this package needs to run."""
        exports = json.loads((self.info(package) / "run_exports.json").read_text())
        return [*exports.get("weak", []), *exports.get("strong", [])]


def put(tree: Path, name: str, source: Path, replacements: dict[str, str] | None = None) -> None:
    """Copies a file. Each C string with a replacement is padded to its old length, so that no offset changes."""
    content = source.read_bytes()
    for old, new in (replacements or {}).items():
        assert len(new) <= len(old), f"{old} is too short to be replaced by {new}"
        parts = re.split(b"(" + re.escape(old.encode()) + b"[^\0]*)", content)
        parts[1::2] = [part.replace(old.encode(), new.encode()).ljust(len(part), b"\0") for part in parts[1::2]]
        content = b"".join(parts)
    (tree / name).parent.mkdir(parents=True, exist_ok=True)
    (tree / name).write_bytes(content)
    (tree / name).chmod(0o755 if os.access(source, os.X_OK) else 0o644)


def put_own_files(build: Build, tree: Path) -> None:
    for name in (PROGRAM, EXTENSION):
        paths = {build.library_path: "$ORIGIN/../lib", str(build.environment): USUAL_PLACE}
        put(tree, name, build.folder / Path(name).name, paths)
    for name, source in INTEGRATION.items():
        put(tree, name, CHECKOUT / "packaging" / source)
    for name in ("README.md", "CHANGELOG.md", "LICENSE"):
        put(tree, f"share/doc/spile/{name}", CHECKOUT / name)
    shutil.copytree(CHECKOUT / "docs", tree / "share/doc/spile/docs")


def put_libraries(build: Build, tree: Path) -> set[str]:
    """Returns the conda packages that the files are from."""
    [httpfs] = build.packages["duckdb-extension-httpfs"]["files"]
    # No library names libodbcinst, but ODBC drivers do.
    files = [httpfs, "lib/libodbcinst.so.2", *build.needed_libraries(build.folder / "spile")]
    for file in files:
        files += [each for each in build.needed_libraries(build.environment / file) if each not in files]
    files += ["ssl/cacert.pem", *(file for file in build.packages["ncurses"]["files"] if "/terminfo/" in file)]
    for file in files:
        put(tree, file, build.environment / file, {str(build.environment): USUAL_PLACE})
    return set(map(build.owner, files))


def put_licences(build: Build, tree: Path, packages: set[str]) -> None:
    folder = tree / LICENCES
    preact = CHECKOUT / "web/node_modules/preact"
    put(folder, "LICENSE", CHECKOUT / "LICENSE")
    put(folder, "preact/LICENSE", preact / "LICENSE")
    # GCC's libraries bring the exception, but not the licence that it is to.
    put(folder, "libgcc/COPYING3", build.info("binutils_linux-64") / "licenses/COPYING3")
    records = [build.packages[name] for name in sorted({*packages, *COMPILED_IN})]
    for record in records:
        if (texts := build.info(record["name"]) / "licenses").exists():
            shutil.copytree(texts, folder / record["name"], dirs_exist_ok=True)
        for file in record["files"]:
            if file.startswith("share/licenses/"):
                put(folder, f"{record['name']}/{Path(file).name}", build.environment / file)
    records.append({**json.loads((preact / "package.json").read_text()), "build": "npm"})
    lines = [f"{each['name']} {each['version']} ({each['build']}): {each['license']}\n" for each in records]
    heading = "Other people's software in this package. The conda-forge recipe of each build names its source.\n\n"
    (folder / "THIRD-PARTY.txt").write_text(heading + "".join(lines))


def put_everything(build: Build, tree: Path) -> None:
    put_own_files(build, tree)
    put_licences(build, tree, put_libraries(build, tree))


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mode = member.mode & 0o755 | (0o555 if member.isdir() else 0o444)
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def write_archive(build: Build, tree: Path, dist: Path) -> Path:
    put_everything(build, tree)
    name = f"spile-{build.version}-linux-x86_64"
    with tarfile.open(dist / f"{name}.tar.gz", "w:gz", compresslevel=6) as archive:
        archive.add(tree, name, filter=without_owner)
    return dist / f"{name}.tar.gz"


def conda_requirements(build: Build) -> list[str]:
    # The compiler's package speaks for its libraries.
    linked = {build.owner(file) for file in build.needed_libraries(build.folder / "spile")} - set(COMPILED_IN)
    specs = {spec for name in (*linked, "gxx_linux-64", "sysroot_linux-64") for spec in build.run_exports(name)}
    return sorted({*specs, "ca-certificates", "duckdb-extension-httpfs"})


def write_conda_package(build: Build, tree: Path, dist: Path) -> Path:
    put_own_files(build, tree)
    put_licences(build, tree, set())
    paths = [
        {
            "_path": str(file.relative_to(tree)),
            "path_type": "hardlink",
            "sha256": hashlib.sha256(file.read_bytes()).hexdigest(),
            "size_in_bytes": file.stat().st_size,
            **({"file_mode": "text", "prefix_placeholder": USUAL_PLACE} if file == tree / UNIT else {}),
        }
        for file in sorted(tree.rglob("*"))
        if file.is_file()
    ]
    requirements = conda_requirements(build)
    index = {"name": "spile", "version": build.version, "build": "0", "build_number": 0, "subdir": "linux-64"}
    index |= {"depends": requirements, "license": "Apache-2.0", "timestamp": int(time.time() * 1000)}
    put(tree, "info/licenses/LICENSE", CHECKOUT / "LICENSE")
    (tree / "info/index.json").write_text(json.dumps(index, indent=2))
    (tree / "info/paths.json").write_text(json.dumps({"paths": paths, "paths_version": 1}, indent=2))
    # Conda does not fetch what a package needs when it is given as a file.
    (dist / "conda-requirements.txt").write_text("".join(f"{each}\n" for each in requirements if each[0] != "_"))
    package = dist / f"spile-{build.version}-0.tar.bz2"
    with tarfile.open(package, "w:bz2") as archive:
        for file in sorted(filter(Path.is_file, tree.rglob("*"))):
            archive.add(file, file.relative_to(tree), filter=without_owner)
    return package


def install(build: Build, tree: Path, prefix: Path) -> Path:
    """The libraries stay in a folder of their own, where other programs do not find them."""
    put_everything(build, tree)
    home = prefix / "lib/spile"
    (tree / UNIT).write_text((tree / UNIT).read_text().replace(USUAL_PLACE, str(home)))
    if home.exists():
        shutil.rmtree(home)
    shutil.copytree(tree, home)
    for name in (PROGRAM, *INTEGRATION):
        link = prefix / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(os.path.relpath(home.resolve() / name, link.parent.resolve()))
    return prefix / PROGRAM


ACTIONS: dict[str, list[Callable[[Build, Path, Path], Path]]] = {
    "dist": [write_archive, write_conda_package],
    "install": [install],
}


def main() -> None:
    build_folder, action, destination = sys.argv[1:]
    build, folder = Build(Path(build_folder)), Path(destination).expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    for step in ACTIONS[action]:
        with tempfile.TemporaryDirectory(dir=build.folder) as scratch:
            print(step(build, Path(scratch) / "tree", folder))


if __name__ == "__main__":
    main()
