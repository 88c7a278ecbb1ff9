# The front of the build. Each target installs what it lacks; CMake does the rest.
PYTEST = /usr/bin/python3 -m pytest --numprocesses auto
FUZZ_SECONDS ?= 60
export PYTHONDONTWRITEBYTECODE = 1

# $(call compile,FOLDER,CMAKE OPTIONS,TARGETS)
compile = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2) >/dev/null && cmake --build $(1) --target $(3)

.PHONY: all ducklake package demo test interop lint format sanitize bench fuzz clean

all:
	@scripts/deps.sh build duckdb
	@$(call compile,build,,all)

ducklake:
	@scripts/deps.sh build duckdb ducklake
	@$(call compile,build,,smew_ducklake)

package: all ducklake
	@scripts/deps.sh package
	cpack --config build/CPackConfig.cmake
	@rm -rf build/packages/_CPack_Packages

demo: all
	@examples/demo.sh build/smew

test:
	@scripts/deps.sh build duckdb test
	@$(call compile,build,,all tests)
	ctest --test-dir build --output-on-failure --parallel 2
	SMEW=build/smew $(PYTEST) tests/sql tests/e2e

interop: package
	@scripts/deps.sh ducklake-reader seaweedfs spark kafka package-checks
	@scripts/deps.sh build duckdb test python node java browser
	@$(call compile,build,,all tests)
	SMEW=build/smew .deps/venv/bin/python -m pytest tests/interop

lint:
	@scripts/deps.sh build duckdb test lint python node
	@$(call compile,build,,all)
	scripts/lint.sh $(FILES)

format:
	@scripts/deps.sh lint python node
	git ls-files --cached --others --exclude-standard '*.c' '*.h' | xargs clang-format -i
	.deps/venv/bin/ruff format --quiet
	git ls-files --cached --others --exclude-standard '*.cjs' '*.ts' '*.tsx' | xargs .deps/node/node_modules/.bin/prettier --write --log-level warn

sanitize:
	@scripts/deps.sh build duckdb test
	@$(call compile,build/asan,-DSMEW_SANITIZE=address,all tests)
	ctest --test-dir build/asan --output-on-failure --parallel 2
	SMEW=build/asan/smew $(PYTEST) tests/sql tests/e2e -m 'not unsanitized'
	@$(call compile,build/tsan,-DSMEW_SANITIZE=thread,all tests)
	SMEW=build/tsan/smew $(PYTEST) tests/e2e -m threads

bench: all ducklake
	@scripts/deps.sh ducklake-reader kafka
	@scripts/deps.sh test python bench
	@$(call compile,build,,bench_sql_parser bench_http_load bench_point_query)
	.deps/venv/bin/python bench/run.py $(ARGS)

fuzz:
	@scripts/deps.sh build duckdb fuzz
	@$(call compile,build/fuzz,-DCMAKE_C_COMPILER=clang -DSMEW_SANITIZE=fuzzer,fuzzers)
	scripts/fuzz.sh build/fuzz $(FUZZ_SECONDS) $(TARGETS)

clean:
	rm -rf build
