PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
LOWEST := .venv-lowest

.PHONY: run test test-lowest mutants lint docs install benchmark

run: $(INSTALLED)
	$(BIN)/netsim run roadside

test: $(INSTALLED)
	$(BIN)/pytest -q -n 2

# On the lowest version that setup.cfg allows of each library. TORCH=2.13.0 takes that torch instead.
# Old libraries warn of each other's deprecations, so warnings aren't errors here.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	sed -n '/^dev =/q; s/^ *\([a-z0-9._-]*\)>=\([0-9.]*\).*/\1==\2/p' setup.cfg \
		| sed '$(if $(TORCH),s/^torch==.*/torch==$(TORCH)/)' > $(LOWEST)/lowest.txt
	$(LOWEST)/bin/pip install -q -c $(LOWEST)/lowest.txt -e ".[dev]"
	$(LOWEST)/bin/pytest -q -n 2 -o filterwarnings=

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

install: $(INSTALLED)

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e ".[dev]"
	$(BIN)/python -m compileall -q netsim policies  # as pip does for a package that is not editable
	touch $@
