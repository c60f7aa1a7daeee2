"""Times hiplet beside its peers: `python -m benchmarks [PART...] --json FILE`."""
