#include "frontend/cli/cli.h"

int main(int argc, char** argv) { return spile::cli::run(argc, argv); }
