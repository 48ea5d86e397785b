#include <malloc.h>

#include "frontend/cli/cli.h"

int main(int argc, char** argv) {
  // DuckDB frees on one thread what it took on another. With a heap for each, the peak is half as high again.
  mallopt(M_ARENA_MAX, 1);
  return spile::cli::run(argc, argv);
}
