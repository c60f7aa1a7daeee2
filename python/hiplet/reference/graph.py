import numpy as np
from numpy.typing import ArrayLike, NDArray


def _shares(weights: ArrayLike | None, n: int) -> NDArray[np.float64]:
    values = np.ones(n) if weights is None else np.asarray(weights, np.float64)
    return values / float(values.sum())


def pagerank(
    src: ArrayLike,
    dst: ArrayLike,
    n: int,
    weights: ArrayLike | None = None,
    damping: float = 0.85,
    personalization: ArrayLike | None = None,
    dangling: ArrayLike | None = None,
    sweeps: int = 10_000,
) -> NDArray[np.float64]:
    """Power iteration on vertices 0 .. n - 1, for `sweeps` or until it is as good as float64."""
    tails, heads = np.asarray(src, np.int64), np.asarray(dst, np.int64)
    strength = np.ones(len(tails)) if weights is None else np.asarray(weights, np.float64)
    leaving = np.bincount(tails, strength, n)
    transition = strength / np.where(leaving > 0, leaving, 1)[tails]
    restart = _shares(personalization, n)
    from_sinks = restart if dangling is None else _shares(dangling, n)
    ranks = np.full(n, 1 / n)
    for _ in range(sweeps):
        arriving = (
            np.bincount(heads, ranks[tails] * transition, n)
            + ranks[leaving == 0].sum() * from_sinks
        )
        before, ranks = ranks, damping * arriving + (1 - damping) * restart
        if np.abs(ranks - before).sum() < 1e-14:
            break
    return ranks
