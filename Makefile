PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test mutants lint docs install benchmark results

run: $(INSTALLED)
	$(BIN)/netsim run roadside

test: $(INSTALLED)
	$(BIN)/pytest -q -n 2

# The tests go first, as they have to pass, and leave the compiled code that most mutants can use.
mutants: test
	$(BIN)/pip install -q -c constraints.txt cosmic-ray
	$(BIN)/python tests/mutants.py $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/mkdocs build --strict --quiet

benchmark: $(INSTALLED)
	$(BIN)/pip install -q -c constraints.txt -r benchmarks/requirements.txt
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/nr.py speed

# It takes hours. NAMES rebuilds only some folders, and results/README.md says what DATA holds.
results: $(INSTALLED)
	$(BIN)/python benchmarks/results.py $(if $(DATA),--data "$(DATA)") $(NAMES)

install: $(INSTALLED)

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e ".[dev]"
	$(BIN)/python -m compileall -q netsim policies  # as pip does for a package that is not editable
	touch $@
