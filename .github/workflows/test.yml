name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run

  strict:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: bash .ci/strict

  others:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -e . pytest pytest-xdist hypothesis
      - run: stackers train --config smoke
      - run: stackers evaluate "runs/smoke,sims=16" "pretrained,sims=16" --games 20
      # The other tests send POSIX signals and set POSIX limits.
      - run: >-
          python -m pytest --numprocesses 2 --dist loadfile tests/stackers_env tests/agents
          tests/training/config tests/training/learning tests/training/runs/test_damage.py
          tests/test_released_formats.py
