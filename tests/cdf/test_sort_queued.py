"""Sorts that don't wait."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hiplet as hl


def family(keys):
    order = hl.argsort(keys)
    return hl.sort(keys), order, hl.topk(keys, 5, largest=False)[1], hl.take(keys, order)


def check_family(results, keys):
    order = np.argsort(keys, kind="stable")
    for ours, theirs in zip(results, [keys[order], order, order[:5], keys[order]], strict=True):
        assert_array_equal(ours.numpy(), theirs)


@pytest.mark.parametrize("dtype", ["f4", "u1"])
def test_sorts_are_queued_and_captured(stream, gpu, dtype):
    first, second = np.random.default_rng(1).integers(0, 200, (2, 6000)).astype(dtype)
    keys = hl.asarray(first, device=hl.Device(gpu))
    check_family(family(keys), first)  # which loads the kernels
    with stream.captured() as graph:  # in which a call that had to wait would fail
        results = family(keys)
    for given in second, first:
        hl.copyto(keys, given)
        graph.replay()
        check_family(results, given)
    with hl.queued(stream):
        stream.delay()
        results = family(keys)
    check_family(results, first)
