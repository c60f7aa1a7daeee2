name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # cibuildwheel builds in a manylinux container, runs auditwheel, and tries the wheel with
  # `hiplet demo`. Its settings are in pyproject.toml.
  wheel:
    name: ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    steps:
      - uses: actions/checkout@v4
      - run: pipx run cibuildwheel==4.4.0 --output-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ runner.arch }}
          path: dist
          if-no-files-found: error

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
          if-no-files-found: error
