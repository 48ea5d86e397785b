"""What `make package` and `make install` write works elsewhere, with an empty environment: `make test-packages`."""

import json
import os
import shlex
import shutil
import ssl
import subprocess
import tarfile

import duckdb
import pytest

from tests.support.gateway import Gateway
from tests.support.kafka_gateway import make_certificate
from tests.support.lakes import Lake
from tests.support.making import make
from tests.support.marks import database_ends
from tests.support.minio import ACCESS_KEY, REGION, SECRET_KEY
from tests.support.orders import ORDERS, order_set
from tests.support.program import CHECKOUT
from tests.support.samples import change_items, create_items
from tests.support.shell import Shell
from tests.support.waiting import TIMEOUT_SECONDS

DIST = CHECKOUT / "dist"
SHELLS = CHECKOUT / ".env/shells/bin"


def output(*command, folder=None, **environment):
    """With no variables but those given."""
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    with tarfile.open(max(DIST.glob("spile-*-linux-x86_64.tar.gz"))) as packed:
        packed.extractall(folder, filter="data")
    [unpacked] = folder.iterdir()
    return unpacked.rename(folder / "moved elsewhere")


@pytest.fixture(scope="session")
def conda(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("conda") / "spile"
    tool, options = os.environ.get("CONDA", "micromamba"), ["--yes", "--quiet", "--prefix", prefix, "-c", "conda-forge"]
    subprocess.run([tool, "create", *options, "--file", DIST / "conda-requirements.txt"], check=True)
    subprocess.run([tool, "install", *options, max(DIST.glob("spile-*.tar.bz2"))], check=True)
    return prefix


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """Of the last commit. The clone is gone by the time that the program runs."""
    folder = tmp_path_factory.mktemp("clone")
    subprocess.run(["git", "clone", "--quiet", CHECKOUT.as_uri(), folder / "spile"], check=True)
    make(folder / "spile", "install", f"PREFIX={folder / 'prefix'}")
    shutil.rmtree(folder / "spile")
    return folder / "prefix"


@pytest.fixture(params=["archive", "conda", "clone"])
def prefix(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def unpacked(spile, archive):
    spile.binary = archive / "bin/spile"
    return spile


def test_demo_runs_with_no_library_from_elsewhere_but_the_c_library(prefix, tmp_path):
    steps = json.loads(output(prefix / "bin/spile", "demo", "--items", "1000", "--json", folder=tmp_path))
    assert [verdict["samples"] for verdict in steps["verify"]["subscriptions"]] == [[]] * 8
    with duckdb.connect(tmp_path / "spile-demo/.spile/local.duckdb") as local:
        assert local.execute("SELECT count(*) > 900 FROM EKPO").fetchall() == [(True,)]
    lines = output(prefix / "bin/spile", LD_TRACE_LOADED_OBJECTS="1").splitlines()
    foreign = {line.split(".so")[0].strip() for line in lines if "=>" in line and str(prefix) not in line}
    assert foreign <= {"libc", "libm", "libdl", "librt", "libpthread", "libresolv"}


def test_time_zones_and_httpfs_work_in_sql(prefix, minio_server, tmp_path):
    lake = Lake(tmp_path, minio_server)
    address = minio_server.endpoint.removeprefix("http://")
    script = f"""
        CREATE SECRET (TYPE s3, KEY_ID '{ACCESS_KEY}', SECRET '{SECRET_KEY}', REGION '{REGION}', ENDPOINT '{address}',
                       URL_STYLE path, USE_SSL false);
        COPY (SELECT TIMESTAMPTZ '2025-07-01 12:00:00+00' AS noon) TO '{lake.uri}/noon.parquet';
        SELECT noon AT TIME ZONE 'Europe/Berlin' FROM '{lake.uri}/noon.parquet'"""
    assert "2025-07-01 14:00:00" in output(prefix / "bin/spile", "sql", "-c", script, folder=tmp_path, SPILE_HTTPFS="1")
    assert lake.names() == ["noon.parquet"]


def test_extension_starts_the_program_beside_it(prefix, spile, source):
    create_items(source)
    spile.json("connection", "add", "erp", source.url)
    extension = (prefix / "bin/spile").resolve().parents[1] / "lib/spile.duckdb_extension"
    query = f"LOAD '{extension}'; SELECT count(*) FROM sap_odp_read_delta('SLT', 'items', 'A')"
    shell = [shutil.which("duckdb"), "-unsigned", "-csv", "-noheader", "-c", query]
    assert output(*shell, SPILE_WORKSPACE=str(spile.workspace)) == "20\n"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_unit_which_names_the_installed_program(prefix, request, tmp_path):
    unit = (prefix / "lib/systemd/system/spile.service").read_text()
    if "archive" in request.node.name:
        (tmp_path / "opt").symlink_to(prefix)
        unit = unit.replace("/opt/spile", str(tmp_path / "opt"))
    (tmp_path / "spile.service").write_text(unit)
    checked = subprocess.run(["systemd-analyze", "verify", tmp_path / "spile.service"], capture_output=True, text=True)
    assert checked.returncode == 0 and "spile.service" not in checked.stderr, checked.stderr


def test_archive_names_no_path_of_the_build_and_has_each_librarys_licence(archive):
    built_with = str((CHECKOUT / ".env/build").resolve()).encode()
    assert [path for path in archive.rglob("*") if path.is_file() and built_with in path.read_bytes()] == []
    licences = archive / "share/licenses/spile"
    listed = {line.split()[0] for line in (licences / "THIRD-PARTY.txt").read_text().splitlines()[2:]}
    assert listed > {"libduckdb", "openssl", "unixodbc", "icu", "preact", "cli11"}
    # SQLite is in the public domain.
    assert {name for name in listed if not any((licences / name).glob("*"))} == {"libsqlite"}


@database_ends
def test_archive_reaches_databases_also_through_odbc(route, unpacked):
    create_items(route.source)
    route.replicate("items")
    change_items(route.source)
    route.assert_catches_up("items")


def test_archive_finds_an_odbc_driver_by_its_name(unpacked, new_server_database, tmp_path):
    source = new_server_database("postgres_odbc")
    create_items(source)
    driver, rest = source.url.removeprefix("odbc:DRIVER=").split(";", 1)
    (tmp_path / "odbcinst.ini").write_text(f"[Named]\nDriver={driver}\n")
    unpacked.environment["ODBCSYSINI"] = str(tmp_path)
    assert unpacked.json("replicate", f"odbc:DRIVER=Named;{rest}", "items")["objects"][0]["applied"] == 20


def test_archive_trusts_the_authorities_in_its_own_file_or_in_the_one_that_is_named(unpacked, archive, tmp_path):
    certificate = make_certificate(tmp_path, "gateway")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    with Gateway({ORDERS: order_set()}, tls) as gateway:
        command = ["objects", gateway.url("retries=0")]
        unpacked.environment["SSL_CERT_FILE"] = str(certificate)
        unpacked.run(*command).assert_done()
        with pytest.raises(AssertionError, match="certificate"):
            output(unpacked.binary, *command, folder=tmp_path)
        with (archive / "ssl/cacert.pem").open("a") as bundle:
            bundle.write(certificate.read_text())
        assert ORDERS in output(unpacked.binary, *command, folder=tmp_path)


def test_archive_knows_terminals(unpacked):
    shell = Shell(unpacked)
    shell.close()
    assert "dumb terminal" not in shell.greeting


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_shell_completes_commands_options_choices_and_files(archive, shell, tmp_path):
    (tmp_path / "purchasing.yaml").touch()
    share = archive / "share"
    program, setup = {
        "bash": (["bash", "--norc"], f"source '{share}/bash-completion/completions/spile'"),
        "zsh": ([SHELLS / "zsh", "-f"], f"fpath+=('{share}/zsh/site-functions'); autoload compinit; compinit -uD"),
        "fish": ([SHELLS / "fish", "-N"], f"source '{share}/fish/vendor_completions.d/spile.fish'"),
    }[shell]
    # Each line is completed, and then made into an `echo` by going to its start.
    lines = ["spile flow dep", "spile replicate --dry", "spile sql --format c", "spile flow deploy pur"]
    keys = f"{setup}\n" + "".join(f"{line}\t\x01echo >> completed \n" for line in lines) + "exit\n"
    environment = {"PATH": f"{archive / 'bin'}:{os.defpath}", "TERM": "dumb", "HOME": str(tmp_path)}
    on_a_terminal = ["script", "--quiet", "--command", shlex.join(map(str, [*program, "-i"])), "/dev/null"]
    subprocess.run(on_a_terminal, cwd=tmp_path, env=environment, input=keys, text=True, timeout=TIMEOUT_SECONDS)
    expected = ["flow deploy", "replicate --dry-run", "sql --format csv", "flow deploy purchasing.yaml"]
    assert (tmp_path / "completed").read_text().splitlines() == [f"spile {each}" for each in expected]
