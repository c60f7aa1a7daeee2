from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def walk(table: NDArray[Any], starts: ArrayLike, steps: int) -> NDArray[np.int64]:
    """Where `i = table[i]` leads from each start."""
    at = np.array(starts, np.int64)
    for _ in range(steps):
        at = table[at].astype(np.int64)
    return at
