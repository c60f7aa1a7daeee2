"""From the cells that a cell reads to the cells that read it, across any of the grid's faces."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from .._definition import PAST_THE_END, Box

Modes = tuple[tuple[str, str], ...]
"""The boundary at the low and the high face of each axis."""


class Reader(NamedTuple):
    """The cell at `offset` reads this one with `sign`, if this one is at all of `places`.

    A place is an axis and an index, which counts from the end if it is negative.
    """

    offset: tuple[int, ...]
    sign: int
    places: tuple[tuple[int, int], ...]


def _image(past: int, mode: str, length: int) -> tuple[int, int]:
    """How far from a face the cell is that stands for the one `past` it, and with what sign."""
    if mode == "nearest":
        return 0, 1
    mirrors = mode == "mirror"
    period = max(2 * length - 2 * mirrors, 1)
    inward = (past + mirrors) % period
    if inward < length:
        return inward, -1 if mode == "odd" else 1
    return period - inward - (not mirrors), 1


def _along(offset: int, faces: tuple[str, str], length: int) -> list[tuple[int, int, int | None]]:
    found: list[tuple[int, int, int | None]] = [(-offset, 1, None)]
    mode, is_high = faces[offset > 0], offset > 0
    if mode in ("constant", "wrap"):
        return found
    for reader in range(min(abs(offset), length)):  # counted from that face
        image, sign = _image(abs(offset) - 1 - reader, mode, length)
        found.append(
            (image - reader, sign, -1 - image) if is_high else (reader - image, sign, image)
        )
    return found


def readers(offset: tuple[int, ...], modes: Modes, lengths: tuple[int, ...]) -> Iterator[Reader]:
    """Of a read at `offset`. The lengths matter only where they are no more than its reach."""
    for axes in itertools.product(*map(_along, offset, modes, lengths)):
        offsets, signs, indices = zip(*axes, strict=True)
        places = tuple((axis, i) for axis, i in enumerate(indices) if i is not None)
        yield Reader(offsets, math.prod(signs), places)


def transposed(modes: Modes) -> Modes:
    """Where readers are looked for. Past a face there are none, unless the other one wraps."""
    wrapping = [["wrap" if mode == "wrap" else "constant" for mode in pair] for pair in modes]
    return tuple((high, low) for low, high in wrapping)


def widened(box: Box, reach: list[int], wraps: list[bool]) -> Box:
    """A box that holds every cell that this one's read."""
    bounds = []
    for (first, end), far, goes_round in zip(box, reach, wraps, strict=False):
        if far and goes_round:
            first, end = 0, PAST_THE_END
        first = first - far if first < 0 else max(first - far, 0)
        end = PAST_THE_END if -far <= end < 0 else min(end + far, PAST_THE_END)
        bounds.append((max(first, -PAST_THE_END), end))
    return tuple(bounds)
