"""The peers of an initial load: `psql` piped into the target."""

from bench.databases import KEY, TABLE, DuckDb, Postgres, duckdb_shell
from bench.measure import Command

CSV_DIALECT = """auto_detect = false, header = false, quote = '"', escape = '"', allow_quoted_nulls = false"""


def copy_pipe(source: Postgres, target: Postgres, copy_format: str) -> list[Command]:
    """COPY into a new table, then the primary key. `copy_format` is text or binary."""
    columns = ", ".join(f'"{name}" {declared_type}' for name, declared_type in source.columns().items())
    return [
        source.psql(f'COPY "{TABLE}" TO STDOUT (FORMAT {copy_format})'),
        target.psql(
            f'CREATE TABLE "{TABLE}" ({columns})',
            f'COPY "{TABLE}" FROM STDIN (FORMAT {copy_format}, FREEZE)',
            f'ALTER TABLE "{TABLE}" ADD PRIMARY KEY ({KEY})',
        ),
    ]


def csv_pipe(source: Postgres, target: DuckDb, tuned: bool) -> list[Command]:
    """COPY as CSV into `read_csv` with declared types. `tuned` replaces DuckDB's defaults with the fastest settings."""
    columns = ", ".join(f"'{name}': '{declared_type}'" for name, declared_type in source.columns().items())
    reading = f"columns = {{{columns}}}, {CSV_DIALECT}"
    attach = "ATTACH '{}' AS target".format(str(target.path).replace("'", "''"))
    settings = []
    if tuned:
        attach += " (STORAGE_VERSION 'v1.5.0')"
        settings = ["SET preserve_insertion_order = false", "SET disabled_compression_methods = 'fsst,zstd,rle'"]
        reading += ", buffer_size = 4200000"
    create = f"""CREATE TABLE target."{TABLE}" AS FROM read_csv('/dev/stdin', {reading})"""
    script = "; ".join([attach, *settings, create, "CHECKPOINT target"])
    return [source.psql(f'COPY "{TABLE}" TO STDOUT (FORMAT csv)'), duckdb_shell("-c", script)]
