"""The tests of goodness of fit, and of a stream's stored digest."""

import hashlib
import json
from pathlib import Path

import numpy as np
from scipy import stats

DIGESTS = json.loads((Path(__file__).parents[1] / "samples/streams.json").read_text())


def assert_kept(values, name):
    assert hashlib.sha256(values.tobytes()).hexdigest()[:16] == DIGESTS[name]


def assert_counts_fit(seen, probabilities):
    expected = np.asarray(probabilities) * seen.sum()
    assert not seen[expected == 0].any()
    assert stats.chisquare(seen[expected > 0], expected[expected > 0]).pvalue > 1e-4


def assert_fits(values, exact):
    """In bins that reach out to 20 values in each tail. Their edges are the sample's own, but
    from its first half, which is not counted: SciPy has no quick inverse for some of these."""
    first, second = np.array_split(values, 2)
    tails = np.geomspace(20 / len(first), 0.01, 6)
    levels = np.r_[tails, np.linspace(0.02, 0.98, 40), 1 - tails]
    edges = np.unique(np.quantile(first, levels, method="lower"))
    edges = edges[edges < first.max()]
    seen = np.bincount(np.searchsorted(edges, second), minlength=len(edges) + 1)
    assert len(seen) > 1
    assert_counts_fit(seen, np.diff(np.r_[0, exact.cdf(edges), 1]))
