name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  list:
    runs-on: ubuntu-24.04
    outputs:
      checks: ${{ steps.list.outputs.checks }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        working-directory: .ci/checks
        run: echo "checks=$(jq --null-input --compact-output '$ARGS.positional' --args -- *)" >>"$GITHUB_OUTPUT"

  check:
    needs: list
    name: ${{ matrix.check }}
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        check: ${{ fromJSON(needs.list.outputs.checks) }}
    steps:
      - name: Install git and Python
        run: |
          apt-get update -q
          apt-get install -qy --no-install-recommends bzip2 ca-certificates curl git python3-dev python3-venv
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the check `examples` takes release 0.1 from the history
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install the CUDA toolkit
        run: |
          curl -fsSLO https://developer.download.nvidia.com/compute/cuda/repos/debian12/x86_64/cuda-keyring_1.1-1_all.deb
          dpkg -i cuda-keyring_1.1-1_all.deb && rm cuda-keyring_1.1-1_all.deb
          apt-get update -q
          apt-get install -qy --no-install-recommends cuda-nvcc-13-0 cuda-nvrtc-dev-13-0 libcurand-dev-13-0
          echo /usr/local/cuda/bin >>"$GITHUB_PATH"
      - run: .ci/run "$CHECK"
        env:
          CHECK: ${{ matrix.check }}
