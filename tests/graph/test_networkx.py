"""The NetworkX back end."""

import os
import re
import subprocess
import sys

import networkx as nx
import pytest


def test_dispatch():
    graph = nx.MultiDiGraph([("a", 1), ("a", 1), ("a", (2, 3)), (1, "a")])
    ours = nx.pagerank(graph, personalization={"a": 1, 1: 3}, backend="hiplet")
    assert ours == pytest.approx(
        nx.pagerank(graph, personalization={"a": 1, 1: 3}, tol=1e-9, max_iter=999), abs=1e-6
    )


def test_what_has_no_bound_is_left_to_networkx():
    with nx.config.backend_priority(algos=["hiplet"]):
        assert nx.pagerank(nx.cycle_graph(4), 1) == dict.fromkeys(range(4), 0.25)
    with pytest.raises(NotImplementedError):
        nx.pagerank(nx.cycle_graph(4), alpha=1, backend="hiplet")


def test_networkx_passes_its_own_tests(tmp_path):
    module = "networkx.algorithms.link_analysis.tests.test_pagerank"
    settings = {"NETWORKX_TEST_BACKEND": "hiplet", "NETWORKX_FALLBACK_TO_NX": "True"}
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--pyargs", module, "-p", "no:cacheprovider"],
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout
    assert re.search(r"\d+ passed in", run.stdout), run.stdout
