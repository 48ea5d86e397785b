# What scripts/package.py needs. `make package` and `make install` create it under .env/package.
channels:
  - conda-forge
dependencies:
  - python 3.12.*
