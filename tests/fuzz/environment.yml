# What `make fuzz` needs beside the build's environment: libFuzzer comes only with clang.
channels:
  - conda-forge
dependencies:
  - clangxx 21.*
  - compiler-rt 21.*
  - libgcc-devel_linux-64 15.*
  - libstdcxx-devel_linux-64 15.*
