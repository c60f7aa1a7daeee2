import numpy as np
from numpy.typing import NDArray


def philox(seed: int, count: int, subsequence: int = 0, offset: int = 0) -> NDArray[np.uint32]:
    """`count` words of Philox4x32-10, numbered as rocRAND and cuRAND do."""
    low, width = np.uint64(0xFFFFFFFF), np.uint64(32)
    blocks = np.uint64(offset // 4) + np.arange((offset % 4 + count + 3) // 4, dtype=np.uint64)
    lanes = np.full_like(blocks, subsequence)
    counter = [blocks & low, blocks >> width, lanes & low, lanes >> width]
    for number in range(10):
        key0 = np.uint64((seed + number * 0x9E3779B9) % 2**32)
        key1 = np.uint64(((seed >> 32) + number * 0xBB67AE85) % 2**32)
        first, second = counter[0] * np.uint64(0xD2511F53), counter[2] * np.uint64(0xCD9E8D57)
        counter = [
            (second >> width) ^ counter[1] ^ key0,
            second & low,
            (first >> width) ^ counter[3] ^ key1,
            first & low,
        ]
    return np.stack(counter, axis=1).ravel()[offset % 4 :][:count].astype(np.uint32)
