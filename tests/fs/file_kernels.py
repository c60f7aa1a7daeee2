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
    path, mode = (np.frombuffer(f"{text}\0".encode(), np.uint8) for text in (path, mode))
    outcomes = np.zeros(len(rows), np.int64)
    kernel("script", device).launch(1, 1, system, path, mode, rows, len(rows), moved, outcomes)
    return outcomes.tolist(), moved.tobytes()


def call(device, system, function, threads, repeats=1, outcomes=None):
    results = np.zeros(threads)
    outcomes = np.zeros(threads, np.int64) if outcomes is None else outcomes
    kernel("call", device)(threads, system, function, threads, repeats, results, outcomes, block=64)
    return results
