import numpy as np
import pytest
from fits import assert_counts_fit, assert_fits, assert_kept
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import hiplet as hl
from hiplet.random import Generator

COVARIANCE = np.array([[4, 1, -1], [1, 1, 0], [-1, 0, 9.0]])

# name: (method, parameters)
STREAMS = {
    "dirichlet": ("dirichlet", ([0.5, 2, 0, 30, 1],)),
    "dirichlet_small": ("dirichlet", ([0.01, 0.5, 0.2],)),
    "multinomial": ("multinomial", (300, [0.1, 0.01, 0.5, 0.09, 0.3])),
    "multivariate_hypergeometric": ("multivariate_hypergeometric", ([5, 100, 0, 30, 2], 50)),
    "multivariate_normal": ("multivariate_normal", ([1.0, 2, 3], COVARIANCE)),
}


@pytest.mark.parametrize("name", STREAMS)
def test_a_seed_keeps_its_stream_on_every_device_and_in_pieces(device, name):
    method, parameters = STREAMS[name]
    draw = getattr(Generator(2026, device=device), method)
    values = np.concatenate([draw(*parameters, size) for size in (1, 0, 30)])
    assert_kept(values, name)
    out = hl.empty(values.shape, values.dtype, device=device)
    there = [hl.asarray(one, device=device) if np.ndim(one) else one for one in parameters]
    assert getattr(Generator(2026), method)(*there, out=out) is out
    assert_array_equal(out, values)


@pytest.mark.parametrize("alpha", [[0.5, 2, 30, 1, 4], [0.3, 0.6, 0.9], [1e12, 3e12, 2e12]])
@pytest.mark.slow
def test_dirichlet_has_beta_margins(real_device, alpha):
    values = Generator(1, device=real_device).dirichlet(alpha, 100_000)
    assert_allclose(values.sum(1), 1, rtol=1e-15)
    for i, a in enumerate(alpha):
        assert_fits(values[:, i], stats.beta(a, sum(alpha) - a))
    assert_fits(values[:, 0] / values[:, :2].sum(1), stats.beta(*alpha[:2]))


@pytest.mark.parametrize("scale", [1e-7, 1e-320])
@pytest.mark.slow
def test_a_tiny_alpha_gives_corners(real_device, scale):
    values = Generator(1, device=real_device).dirichlet(np.array([1, 0, 3, 4]) * scale, 20_000)
    assert_allclose(values.sum(1), 1, rtol=1e-15)
    assert not values[:, 1].any()
    assert_counts_fit(np.bincount(values.argmax(1)), np.array([1, 0, 3, 4]) / 8)


@pytest.mark.slow
def test_counts_have_their_joint_distributions(real_device):
    rng, p, colors = Generator(2, device=real_device), [0.2, 0.1, 0.3, 0.15, 0.25], [4, 3, 5, 3, 6]
    for values, exact in [
        (rng.multinomial(3, p, 100_000), stats.multinomial(3, p)),
        (
            rng.multivariate_hypergeometric(colors, 3, 100_000),
            stats.multivariate_hypergeom(colors, 3),
        ),
    ]:
        _, first, seen = np.unique(
            values @ 4 ** np.arange(5), return_index=True, return_counts=True
        )
        assert_counts_fit(seen, exact.pmf(values[first]))


@pytest.mark.slow
def test_long_vectors_and_large_counts(real_device):
    rng, k = Generator(3, device=real_device), 100_003
    counts = rng.multinomial(5 * k, np.full(k, 1 / k))
    assert counts.sum() == 5 * k
    assert_fits(counts, stats.binom(5 * k, 1 / k))
    assert_fits(rng.dirichlet(np.full(k, 2.0)), stats.beta(2, 2 * k - 2))
    assert_fits(rng.multivariate_hypergeometric(np.full(k, 9), 3 * k), stats.binom(9, 1 / 3))
    huge = rng.multinomial(10**18, [0.5, 3e-18, 0.5], 20_000)
    assert (huge.sum(1) == 10**18).all()
    assert_fits(huge[:, 1], stats.poisson(3))


def test_multinomial_broadcasts_and_its_last_outcome_takes_the_rest():
    values = Generator(1).multinomial([[10], [2000]], [[1, 0, 0], [0, 1, 0], [0.5, 0, 0]])
    assert_array_equal(values.sum(-1), [[10] * 3, [2000] * 3])
    assert_array_equal(values[1, :2], [[2000, 0, 0], [0, 2000, 0]])
    assert values[1, 2] == pytest.approx([1000, 0, 1000], abs=100)


@pytest.mark.parametrize("units", [[1, 1, 1], [1e-12, 1, 1e12]])
@pytest.mark.slow
def test_normals_whiten_to_independent_ones(real_device, units):
    mean, cov = np.multiply([1, 2, 3], units), COVARIANCE * np.outer(units, units)
    values = Generator(4, device=real_device).multivariate_normal(mean, cov, 100_000, "raise")
    white = np.linalg.solve(np.linalg.cholesky(COVARIANCE), ((values - mean) / units).T)
    for projection in (*white, white.sum(0) / 3**0.5):
        assert_fits(projection, stats.norm())
    assert_fits((white**2).sum(0), stats.chi2(3))


def test_a_covariance_may_be_singular():
    basis = np.random.default_rng(0).normal(size=(5, 40))
    basis[:, 7] = 0
    values = Generator(1).multivariate_normal(np.zeros(40), basis.T @ basis, 20_000, "raise")
    coordinates = np.linalg.lstsq(basis.T, values.T, rcond=None)[0]
    assert_allclose(coordinates.T @ basis, values, atol=1e-11)
    assert_allclose(np.cov(coordinates), np.eye(5), atol=0.04)
    with pytest.warns(RuntimeWarning, match="positive-semidefinite"):
        Generator(1).multivariate_normal([0, 0], [[1, 2], [2, 1]])
