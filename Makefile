PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test test-servers lint peers

demo: .venv/installed
	$(BIN)/farout scan examples/parcels.csv
	mkdir -p build
	$(BIN)/farout clean examples/parcels.csv -o build/parcels.csv --treat correct --report build/parcels.html

test: .venv/tools
	$(BIN)/pytest -n 2 --dist loadfile

# These start PostgreSQL, MariaDB and an S3 server on loopback. .ci/run names the packages.
test-servers: .venv/tools
	FAROUT_SERVERS=1 $(BIN)/pytest -n 2 --dist loadfile -m server tests/tables

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# What the benchmarks compare against. Some of it compiles, so the tests do without.
peers: .venv/tools
	$(BIN)/pip install -q -c constraints.txt -r benchmarks/requirements.txt

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e ".[all]"
	touch $@

.venv/tools: .venv/installed tests/requirements.txt
	$(BIN)/pip install -q -c constraints.txt -r tests/requirements.txt
	touch $@
