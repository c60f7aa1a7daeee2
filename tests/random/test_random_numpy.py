"""A generator in the place of NumPy's."""

import copy
import inspect
import pickle

import numpy as np
import pytest
from fits import assert_fits
from numpy.testing import assert_array_equal
from scipy import stats

import hiplet as hl
from hiplet.random import BitGenerator, Generator, default_rng

TABLE, EYE = np.arange(24.0).reshape(2, 3, 4), np.eye(2)


def test_every_method_of_numpys_is_there_with_its_parameters():
    names = [name for name in dir(np.random.Generator) if not name.startswith("_")]
    assert not [name for name in names if not hasattr(Generator, name)]
    for name in set(names) - {"bit_generator"}:
        try:
            theirs = inspect.signature(getattr(np.random.default_rng(0), name)).parameters
        except ValueError:
            pytest.skip("this NumPy's methods have no signatures")
        ours = inspect.signature(getattr(Generator(0), name)).parameters
        assert list(ours)[: len(theirs)] == list(theirs)
        for key, parameter in theirs.items():
            assert key == "dtype" or ours[key].default == parameter.default


@pytest.mark.parametrize(
    "call",
    [
        "choice(5)",
        "choice(5, ())",
        "choice(0, 0)",
        "choice([], 0)",
        "choice(['ab', 'cd'])",
        "choice([None, len], 3)",
        "choice(range(9), (2, 3), False)",
        "choice(TABLE)",
        "choice(TABLE, (5, 6), axis=1)",
        "choice(3, 2, False, (0.5, 0.5, 0))",
        "choice(3, p=np.float32([0.3, 0.3, 0.4]))",
        "choice(np.int8(3), 2)",
        "permutation(TABLE, 2)",
        "permutation(['a', 'b'])",
        "permuted(TABLE.T)",
        "permuted([1, 2, 3])",
        "permuted(TABLE.astype('i2'), axis=1, out=TABLE.copy())",
        "permuted(TABLE.astype('M8[s]'), axis=0)",
        "integers(2, size=3, dtype=bool)",
        "bytes(7)",
        "standard_gamma([1, 2], dtype=np.float32)",
        "standard_exponential(3, method='inv')",
        "triangular([[0], [1]], 2, [3, 4, 5])",
        "zipf(2, (0, 2))",
        "dirichlet([1, 2], (3, 4))",
        "dirichlet([])",
        "dirichlet([0, 0])",
        "multinomial(5, [1.0])",
        "multinomial([3, 4], EYE, (5, 2))",
        "multinomial(1e3, [0.5, 0.5], 0)",
        "multivariate_hypergeometric([], 0)",
        "multivariate_hypergeometric([3, 4], 2, 5, 'count')",
        "multivariate_normal([0, 0], EYE, (3, 1), method='eigh')",
    ],
)
def test_results_have_numpys_type_and_shape(call):
    ours, theirs = (
        eval(f"rng.{call}", globals(), {"rng": rng})
        for rng in (default_rng(0), np.random.default_rng(0))
    )
    assert type(ours) is type(theirs)
    assert np.shape(ours) == np.shape(theirs)
    assert np.asarray(ours).dtype == np.asarray(theirs).dtype


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("choice(0)", "must not be empty"),
        ("choice([], 1)", "must not be empty"),
        ("choice(2.5)", "sequence or an integer"),
        ("choice(3, 4, False)", "sample of 4"),
        ("choice(3, p=[0.5, 0.5])", "p has 2"),
        ("choice(2, p=EYE)", "one dimension"),
        ("choice(2, p=[0.5, 0.6])", "sum to 1"),
        ("choice(2, p=[1.5, -0.5])", "element 1 is -0.5"),
        ("choice(2, p=[np.nan, 1])", "element 0 is nan"),
        ("choice(2, p=[0, 0])", "all 0"),
        ("choice(3, 3, False, [0.5, 0.5, 0])", "only 2 weights"),
        ("choice(TABLE, axis=3)", "axis 3"),
        ("shuffle((1, 2))", "list or an array"),
        ("shuffle(np.array(1))", "with an axis"),
        ("shuffle([[1]], 1)", "only an array"),
        ("shuffle(np.broadcast_to(1, 3))", "read-only"),
        ("shuffle(EYE, 2)", "axis 2"),
        ("permuted(EYE, out=TABLE)", "shape"),
        ("permuted(EYE, out=[])", "must be an array"),
        ("permutation(EYE, -3)", "axis -3"),
        ("integers(3, dtype=bool)", "within the range"),
        ("dirichlet([1, -1])", "at least 0"),
        ("dirichlet(EYE)", "one dimension"),
        ("multinomial(-1, [1.0])", "n must"),
        ("multinomial(1, [])", "not empty"),
        ("multinomial(1, [0.5, np.nan])", "element 1"),
        ("multinomial(1, [0.6, 0.6, 0])", "at most 1"),
        ("multinomial([1, 2], [1.0], 3)", "broadcast"),
        ("multivariate_hypergeometric([1, -1], 0)", "at least 0"),
        ("multivariate_hypergeometric([1, 2], 4)", "which is 3"),
        ("multivariate_hypergeometric([1, 2], 1.5)", "integer"),
        ("multivariate_hypergeometric([10**9], 1)", "below 10"),
        ("multivariate_hypergeometric([1], 1, method='x')", "method"),
        ("multivariate_normal([0], EYE)", "shape"),
        ("multivariate_normal([0, 0], -EYE, check_valid='raise')", "semidefinite"),
        ("multivariate_normal([0, 0], [[1, 0], [0.5, 1]], check_valid='raise')", "symmetric"),
        ("multivariate_normal([0, 0], 0 * EYE, method='cholesky')", "positive definite"),
        ("multivariate_normal([0, 0], EYE, check_valid='x')", "check_valid"),
    ],
)
def test_what_numpy_refuses_raises_its_error_and_draws_nothing(call, words):
    with pytest.raises((ValueError, TypeError, IndexError, NotImplementedError)) as theirs:
        eval(f"np.random.default_rng(0).{call}")
    rng = default_rng(0)
    with pytest.raises(theirs.type, match=words):
        eval(f"rng.{call}")
    assert rng.state == Generator(0).state


def test_seeds():
    sequence, rng = np.random.SeedSequence([1, 2]), Generator(5)
    assert default_rng(5).state == rng.state
    assert default_rng([1, 2]).state == Generator(sequence).state
    assert Generator(sequence).state["seed"] == sequence.generate_state(1, np.uint64)[0]
    assert hl.random.StatePool(1, sequence).seed == Generator(sequence).state["seed"]
    others = [
        *sequence.spawn(2),
        2**64,
        2**127,
        None,
        None,
        *[np.random.default_rng(1)] * 2,
        np.random.PCG64(2),
    ]
    assert len({default_rng(seed).state["seed"] for seed in others}) == len(others)
    for same in (rng, rng.bit_generator, np.random.Generator(rng.bit_generator)):
        assert default_rng(same) is rng
    with pytest.raises(TypeError, match="seed must be an integer"):
        default_rng(1.5)


def test_a_bit_generator_gives_the_generators_words_and_shares_its_state():
    words, rng = Generator(7).bits(1000), Generator(7)
    assert_array_equal(BitGenerator(7).random_raw(500), words.view(np.uint64))
    assert Generator(7).bytes(7) == words.tobytes()[:7]
    theirs = np.random.Generator(rng.bit_generator)
    assert_array_equal(theirs.integers(2**32, size=3, dtype=np.uint32), words[:3])
    assert_array_equal(rng.bits(3), words[3:6])
    saved = rng.bit_generator.state
    assert theirs.random() == (int(words.view(np.uint64)[3]) >> 11) / 2**53
    rng.bit_generator.state = Generator(8).skip(6).state
    assert theirs.bytes(4) == Generator(8).skip(6).bytes(4)
    rng.bit_generator.state = saved
    assert rng.bits() == words[6]
    with pytest.raises(ValueError, match="not the state"):
        rng.bit_generator.state = np.random.PCG64(1).state


def test_numpys_generator_over_it_pickles_and_spawns():
    rng = np.random.Generator(BitGenerator(np.random.SeedSequence(3)))
    rng.random(3, np.float32)
    first = rng.spawn(2)
    copies = [pickle.loads(pickle.dumps(rng)), copy.deepcopy(rng)]
    expected, third = rng.normal(size=5), rng.spawn(1)[0].random()
    for other in copies:
        assert isinstance(other.bit_generator, BitGenerator)
        assert_array_equal(other.normal(size=5), expected)
        assert other.spawn(1)[0].random() == third
    assert len({third, *(child.random() for child in first)}) == 3


def test_scipy_draws_from_it():
    rng = np.random.Generator(BitGenerator(1))
    assert_fits(stats.skewnorm(3).rvs(50_000, random_state=rng), stats.skewnorm(3))
    points = [
        stats.qmc.Halton(2, seed=np.random.Generator(BitGenerator(seed))).random(8)
        for seed in (1, 1, 2)
    ]
    assert_array_equal(points[0], points[1])
    assert (points[0] != points[2]).all()


def test_a_pickle_from_the_first_release_loads():
    stored = (
        b"c__builtin__\ngetattr\n(chiplet.random\nGenerator\nVfrom_state\ntR((dVkind\nVhiplet.random.Generator\n"
        b"sVversion\nI1\nsVlaunch\nI0\nsVseed\nI9\nsVposition\nI4\nsVchildren\nI0\nstR."
    )
    assert pickle.loads(stored).state == Generator(9).skip(4).state
