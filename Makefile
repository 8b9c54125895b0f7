PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: test test-oracles test-clients demo fuzz lint

# Tests often wait for a daemon or for git, so four workers keep two cores busy.
test: $(INSTALLED)
	$(BIN)/pytest -n 4 --dist worksteal -m "not oracle"

# Run these when you change the simulator or the generated tests of privacy.
test-oracles: $(INSTALLED)
	$(BIN)/pytest -n 2 -m oracle

CLIENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5
# Its program has the same name as version 1's, so it gets a folder of its own.
NEXT_CLIENTS := @opencode/cli@2.2.5

# The real agents, against a mock model. They need Node and 2 GB.
test-clients: $(INSTALLED)
	npm install --silent --no-audit --no-fund --prefix .venv/clients $(CLIENTS)
	npm install --silent --no-audit --no-fund --prefix .venv/clients/next $(NEXT_CLIENTS)
	MDMEM_TEST_CLIENTS=.venv/clients $(BIN)/pytest tests/clients/test_real_clients.py \
		tests/clients/test_real_summarisers.py

demo: $(INSTALLED)
	$(BIN)/python tests/demo.py

fuzz: $(INSTALLED)
	$(BIN)/python -m pip install --quiet -e '.[fuzz]'
	$(BIN)/python bench/fuzz.py

lint: $(INSTALLED)
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile -e '.[dev]'
	touch $@
