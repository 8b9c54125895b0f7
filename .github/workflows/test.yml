name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    # The tests start thousands of processes, which is far slower on Windows.
    timeout-minutes: ${{ matrix.os == 'windows-latest' && 120 || 40 }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The tests of an upgrade run the earlier release.
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: python -m pip install -e ".[dev]"
      - if: runner.os == 'Linux' && matrix.python == '3.11'
        run: ruff format --check . && ruff check . && mypy && lint-imports
      # A short folder keeps the tests' paths within the 260 characters that git allows on Windows.
      - run: python -m pytest -n auto --dist worksteal -ra --basetemp "${{ runner.temp }}/t"
