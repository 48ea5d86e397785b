# The shells whose completion `make test-packages` tries. It creates this under .env/shells.
channels:
  - conda-forge
dependencies:
  - zsh
  - fish
