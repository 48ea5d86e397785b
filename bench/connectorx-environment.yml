# conda-forge has connectorx only for a Python that the other peers have left. `make bench` creates it under .env/connectorx.
channels:
  - conda-forge
dependencies:
  - connectorx
  - pyarrow
  - libduckdb 1.5.1
