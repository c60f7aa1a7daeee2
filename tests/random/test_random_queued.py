"""The table's fills, choices and shuffles, where nothing waits for them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hiplet as hl
from hiplet.random import Generator, Weights

SIZE = 101  # which splits a block of Philox


def test_each_replay_draws_the_next_numbers_of_a_child(gpu, stream):
    home = hl.Device(gpu)
    table, ramp = Weights(np.arange(9), device=home), hl.asarray(np.arange(SIZE), device=home)
    draws = [
        lambda rng, out: rng.geometric(0.1, out=out),
        lambda rng, out: rng.binomial(100, 0.7, out=out),
        lambda rng, out: rng.choice(9, p=table, out=out),
        lambda rng, out: rng.choice(1000, replace=False, out=out),
        lambda rng, out: rng.permuted(ramp, 0, out=out),
    ]
    outs = [draw(Generator(0), hl.empty(SIZE, np.int64, device=home)) for draw in draws]
    rng, children = Generator(1), Generator(1, device=home).spawn(len(draws))
    with stream.captured() as graph:
        for draw, out in zip(draws, outs, strict=True):
            draw(rng, out)
    for _ in range(2):
        graph.replay()
        home.synchronize()
        for draw, out, child in zip(draws, outs, children, strict=True):
            assert_array_equal(out.numpy(), draw(child, np.empty(SIZE, np.int64)))


def test_a_broken_relation_is_reported_later_and_does_not_hang(gpu):
    home = hl.Device(gpu)
    samples = hl.asarray([1, 2, 9], device=home)
    with hl.queued():
        Generator(1).hypergeometric(4, 4, samples)
    with pytest.raises(ValueError, match=r"at most ngood \+ nbad at element 2"):
        home.synchronize()
