"""Drives file_kernels.hip."""

import functools
from pathlib import Path

import numpy as np
from sources import only

OPEN, READ, WRITE, SEEK, SIZE, FLUSH, CLOSE = range(7)
START, CURRENT, END = range(3)


@functools.cache
def kernel(name, device):
    return only(Path(__file__).with_suffix(".hip").read_text(), name, device)


def script(device, system, path, mode, *steps, data=b""):
    """The steps' outcomes, and the bytes that they read or wrote."""
    rows = np.array([(*step, *(0, 0, CURRENT)[len(step) - 1 :]) for step in steps], np.int64)
    moved = np.frombuffer(data.ljust(max(rows[:, 1].sum(), 1), b"\0"), np.uint8).copy()
    path, mode = _text(path), _text(mode)
    outcomes = np.zeros(len(rows), np.int64)
    kernel("script", device).launch(1, 1, system, path, mode, rows, len(rows), moved, outcomes)
    return outcomes.tolist(), moved.tobytes()


def call(device, system, function, threads, repeats=1, outcomes=None):
    results = np.zeros(threads)
    outcomes = np.zeros(threads, np.int64) if outcomes is None else outcomes
    kernel("call", device)(threads, system, function, threads, repeats, results, outcomes, block=64)
    return results


def _text(string):
    return np.frombuffer(f"{string}\0".encode(), np.uint8)


def pieces(device, system, mode, files, offsets, sizes, data):
    """A thread for each piece, which lie end to end in `data`. Returns their outcomes."""
    files, offsets, sizes = np.broadcast_arrays(files, offsets, sizes)
    rows = np.stack([files, offsets, sizes, np.cumsum(sizes) - sizes], axis=1).astype(np.int64)
    outcomes = np.zeros(len(rows), np.int64)
    arguments = system, _text(mode), rows, len(rows), data, outcomes
    kernel("pieces", device)(len(rows), *arguments, block=128)
    return outcomes


def read_pieces(device, system, files, offsets, sizes):
    """What each thread read, having checked that it touched nothing else."""
    sizes = np.broadcast_to(sizes, np.shape(offsets))
    data = np.full(sizes.sum() + 16, 0xA5, np.uint8)
    outcomes = pieces(device, system, "r", files, offsets, sizes, data)
    parts = list(zip(np.split(data, np.cumsum(sizes)), [*outcomes, 0], strict=True))
    assert all(0 <= got <= len(part) and (part[got:] == 0xA5).all() for part, got in parts)
    return [part[:got].tobytes() for part, got in parts[:-1]]


def read_after_change(device, system, mode, spans):
    data, outcomes = np.zeros((len(spans), 64), np.uint8), np.zeros(len(spans), np.int64)
    arguments = system, _text(mode), np.array(spans, np.int64), len(spans), data, outcomes
    kernel("read_after_change", device).launch(1, 1, *arguments)
    return [row[:got].tobytes() for row, got in zip(data, outcomes, strict=True)]
