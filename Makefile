# A thin front for CMake. Everything that the build needs comes from conda-forge, into .env/.
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
BUILD_ENV := $(CURDIR)/.env/build
TEST_ENV := $(CURDIR)/.env/test
WITH_BUILD := PATH="$(BUILD_ENV)/bin:$$PATH" CCACHE_BASEDIR="$(CURDIR)"
WITH_TEST := PATH="$(TEST_ENV)/bin:$$PATH"

.PHONY: all demo test lint format bench clean

all: build/build.ninja
	@$(WITH_BUILD) cmake --build build --parallel $$(nproc)

demo: all
	build/spile demo

test: all .env/test/.made
	$(WITH_TEST) python -m pytest -q -n 2

lint: build/build.ninja .env/test/.made
	$(WITH_TEST) ruff check .
	$(WITH_TEST) ruff format --check .
	$(WITH_TEST) mypy bench scripts
	$(WITH_TEST) clang-format --dry-run --Werror $$(find src tests -name '*.h' -o -name '*.cpp')
	$(WITH_TEST) python scripts/tidy.py build

format: .env/test/.made
	$(WITH_TEST) ruff format .
	$(WITH_TEST) clang-format -i $$(find src tests -name '*.h' -o -name '*.cpp')

bench: all .env/test/.made
	$(WITH_TEST) python -m bench $(CASES)

clean:
	rm -rf build

build/build.ninja: .env/build/.made
	$(WITH_BUILD) cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$(BUILD_ENV)" \
	  -DCMAKE_CXX_COMPILER=x86_64-conda-linux-gnu-g++ -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_LINKER_TYPE=MOLD
	@touch $@

.env/build/.made: environment.yml
.env/test/.made: tests/environment.yml
.env/build/.made .env/test/.made:
	$(if $(CONDA),,$(error micromamba, mamba or conda must be on the PATH))
	rm -rf $(@D)
	$(CONDA) env create --yes --quiet --prefix "$(CURDIR)/$(@D)" --file $<
	@touch $@
