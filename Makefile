# A thin front for CMake. Everything that the build needs comes from conda-forge, into .env/.
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
BUILD_ENV := $(CURDIR)/.env/build
TEST_ENV := $(CURDIR)/.env/test
FUZZ_ENV := $(CURDIR)/.env/fuzz
PACKAGE_ENV := $(CURDIR)/.env/package
FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.cpp)))
FUZZ_SECONDS ?= 600
FAULTS ?= 1000
SEED ?= 1
PREFIX ?= $(HOME)/.local
WITH_BUILD := PATH="$(BUILD_ENV)/bin:$$PATH" CCACHE_BASEDIR="$(CURDIR)"
WITH_TEST := PATH="$(TEST_ENV)/bin:$$PATH"
CONFIGURE := $(WITH_BUILD) cmake -S . -G Ninja -DCMAKE_PREFIX_PATH="$(BUILD_ENV)" -DCMAKE_LINKER_TYPE=MOLD \
  -DCMAKE_CXX_COMPILER=x86_64-conda-linux-gnu-g++ -DCMAKE_CXX_COMPILER_LAUNCHER=ccache

.PHONY: all demo test lint format bench soak engines spark fuzz tsan package install test-packages clean

all: build/build.ninja
	@$(WITH_BUILD) cmake --build build --parallel $$(nproc)

demo: all
	build/spile demo

test: all .env/test/.made .env/mysql/.made .env/cap/.made
	$(WITH_TEST) python -m pytest -q -n 2 $(TESTS)

package: all .env/package/.made
	"$(PACKAGE_ENV)/bin/python" scripts/package.py build dist dist

install: all .env/package/.made
	"$(PACKAGE_ENV)/bin/python" scripts/package.py build install "$(PREFIX)"

test-packages: package .env/test/.made .env/shells/.made
	CONDA="$(CONDA)" $(WITH_TEST) python -m pytest -q tests/packages.py $(TESTS)

lint: build/build.ninja .env/test/.made
	$(WITH_BUILD) cmake --build build --target console_lint
	$(WITH_TEST) ruff check .
	$(WITH_TEST) ruff format --check .
	$(WITH_TEST) mypy bench scripts
	$(WITH_TEST) clang-format --dry-run --Werror $$(find src tests -name '*.h' -o -name '*.cpp')
	$(WITH_TEST) python scripts/tidy.py build

format: .env/test/.made
	$(WITH_TEST) ruff format .
	$(WITH_TEST) clang-format -i $$(find src tests -name '*.h' -o -name '*.cpp')

bench: all .env/test/.made .env/mysql/.made .env/peers/.made .env/connectorx/.made
	$(WITH_TEST) python -m bench $(CASES)

soak: all .env/test/.made .env/mysql/.made
	$(WITH_TEST) python -m tests.soak --faults $(FAULTS) --seed $(SEED)

engines: .env/test/.made
	$(WITH_TEST) python -m pytest -q tests/engines/triggers.py

spark: all .env/test/.made .env/spark/.made
	$(WITH_TEST) python -m pytest -q tests/spark_cluster.py

fuzz: build/fuzz/build.ninja
	$(WITH_BUILD) cmake --build build/fuzz --parallel $$(nproc) --target $(FUZZERS)
	cd build/fuzz && for name in $(FUZZERS); do mkdir -p $$name.corpus && \
	  ./$$name -max_total_time=$(FUZZ_SECONDS) -timeout=10 $$name.corpus ../../tests/fuzz/$$name || exit; done

# Without the tests that measure memory or limit the size of files: the sanitizer itself needs both.
tsan: .env/build/.made .env/test/.made
	$(CONFIGURE) -B build/tsan -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DSPILE_SANITIZER=thread
	$(WITH_BUILD) cmake --build build/tsan --parallel $$(nproc)
	TSAN_OPTIONS="suppressions=$(CURDIR)/tests/tsan.suppressions halt_on_error=1" SPILE_BINARY=build/tsan/spile \
	  $(WITH_TEST) python -m pytest -q -n 2 -k "not memory and not full_disk" $(TESTS)

clean:
	rm -rf build dist

build/build.ninja: .env/build/.made
	$(CONFIGURE) -B build -DCMAKE_BUILD_TYPE=Release
	@touch $@

build/fuzz/build.ninja: .env/build/.made .env/fuzz/.made
	$(WITH_BUILD) cmake -S . -B build/fuzz -G Ninja -DCMAKE_PREFIX_PATH="$(BUILD_ENV)" -DSPILE_FUZZ=ON \
	  -DCMAKE_CXX_COMPILER="$(FUZZ_ENV)/bin/clang++"
	@touch $@

.env/cap/.made: tests/cap/package.json .env/build/.made
	rm -rf $(@D) && mkdir -p $(@D) && cp $< $(@D)
	cd $(@D) && $(WITH_BUILD) npm install --no-package-lock --ignore-scripts --no-audit --no-fund
	@touch $@

.env/build/.made: environment.yml
.env/test/.made: tests/environment.yml
.env/fuzz/.made: tests/fuzz/environment.yml
.env/mysql/.made: tests/mysql-environment.yml
.env/peers/.made: bench/environment.yml
.env/connectorx/.made: bench/connectorx-environment.yml
.env/spark/.made: tests/spark-environment.yml
.env/package/.made: packaging/environment.yml
.env/shells/.made: tests/shells-environment.yml
.env/build/.made .env/test/.made .env/fuzz/.made .env/mysql/.made .env/peers/.made .env/connectorx/.made \
.env/spark/.made .env/package/.made .env/shells/.made:
	$(if $(CONDA),,$(error micromamba, mamba or conda must be on the PATH))
	rm -rf $(@D)
	$(CONDA) env create --yes --quiet --prefix "$(CURDIR)/$(@D)" --file $<
	@touch $@
