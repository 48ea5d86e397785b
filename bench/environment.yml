# The ODBC benchmark's peers. `make bench` creates it under .env/peers.
channels:
  - conda-forge
dependencies:
  - pyodbc
  - turbodbc
  - pyarrow
  - python-duckdb 1.5.1
