"""The peers of an initial load that need no library: `psql` piped into the target."""

from bench.databases import KEY, TABLE, DuckDb, Postgres, scratch_folder
from bench.measure import Measurement, measure_pipeline

CSV_DIALECT = """auto_detect = false, header = false, quote = '"', escape = '"', allow_quoted_nulls = false"""


def copy_pipe(source: Postgres, target: Postgres, copy_format: str) -> Measurement:
    """COPY into new tables, then their primary keys. `copy_format` is text or, for one table, binary."""
    columns = source.declared_columns()
    reading, writing = [], []
    for table in source.tables:
        reading += [f'COPY "{table}" TO STDOUT (FORMAT {copy_format})', r"\echo '\\.'"]
        writing += [
            f'CREATE TABLE "{table}" ({columns})',
            f'COPY "{table}" FROM STDIN (FORMAT {copy_format}, FREEZE)',
            f'ALTER TABLE "{table}" ADD PRIMARY KEY ({KEY})',
        ]
    return measure_pipeline(source.psql(*reading[:-1]), target.psql(*writing))


def csv_pipe(source: Postgres, target: DuckDb, tuned: bool = True) -> Measurement:
    """COPY as CSV into `read_csv` with declared types. `tuned` replaces DuckDB's defaults with the fastest settings."""
    columns = ", ".join(f"'{name}': '{declared_type}'" for name, declared_type in source.columns().items())
    options = f"columns = {{{columns}}}, {CSV_DIALECT}" + (", buffer_size = 4200000" if tuned else "")

    def create(table: str, file: str) -> str:
        return f"""CREATE TABLE "{table}" AS FROM read_csv('{file}', {options})"""

    if source.tables == (TABLE,):
        reading = source.psql(f'COPY "{TABLE}" TO STDOUT (FORMAT csv)')
        return measure_pipeline(reading, target.writing(create(TABLE, "/dev/stdin"), tuned=tuned))
    # A pipe for each table would mostly start programs, so many tables go through files.
    with scratch_folder() as folder:
        reading = source.psql(*(rf"""\copy "{table}" TO '{folder}/{table}' csv""" for table in source.tables))
        writing = target.writing(*(create(table, f"{folder}/{table}") for table in source.tables), tuned=tuned)
        return measure_pipeline(reading) + measure_pipeline(writing)
