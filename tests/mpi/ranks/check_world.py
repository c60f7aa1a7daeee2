"""Devices, gathering, random numbers, and failing together."""

import os
from types import SimpleNamespace

import numpy as np
import pytest
from mpi4py import MPI
from pieces import LAYOUTS, assert_same_bits, ragged

import hiplet as hl
from hiplet import mpi


def test_a_node_s_ranks_take_its_gpus_in_turn(world, monkeypatch):
    gpus = [SimpleNamespace(is_gpu=True, name=name) for name in ("first", "second", "third")]
    monkeypatch.delenv("HIPLET_DEVICE")
    monkeypatch.setattr("hiplet.mpi._world.devices", lambda: [*gpus, hl.Device("cpu")])
    staged, direct = mpi.World(), mpi.World(gpu_aware=True)
    assert staged.device.name == ["first", "second", "third", "first"][world.rank]
    assert (staged._staged, direct._staged) == (True, False)


def test_ranks_share_out_the_cores_that_they_have_in_common(world, monkeypatch):
    monkeypatch.delenv("HIPLET_THREADS", raising=False)
    monkeypatch.setattr(
        os, "sched_getaffinity", lambda _: set(range(12)) if world.rank else {50, 51}
    )
    expected = 12 // (world.size - 1) if world.rank else 2
    assert mpi.World(device="cpu").device._options.threads == expected
    own = hl.Device("cpu", threads=5)
    assert mpi.World(device=own).device is own


def test_part_of_the_job_can_be_a_world(world):
    half = mpi.World(MPI.COMM_WORLD.Split(world.rank % 2))
    assert mpi.gather(half, [world.rank]).tolist() == list(range(world.rank % 2, world.size, 2))
    half.close()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_gather(world, transport, layout):
    whole = np.arange(700 * 3, dtype=np.int16).reshape(3, 700).T
    piece, before = whole[layout(world, len(whole))], world.bytes_received
    assert_same_bits(mpi.gather(world, piece), whole)
    assert world.bytes_received - before == whole.nbytes - piece.nbytes
    resident = mpi.gather(world, hl.asarray(piece, device=world.device))
    assert resident.device is world.device
    assert_same_bits(resident, whole)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_pieces_join_up(world, layout):
    alone, shared = (hl.random.Generator(7, device=world.device).skip(3) for _ in range(2))
    own, means = layout(world, 101), np.linspace(1, 500, 101)[:, None]
    shape = (own.stop - own.start, 3)
    for name, parameters in [
        ("bits", {}),
        ("random", {"dtype": np.float32}),
        ("normal", {"scale": 2}),
        ("gamma", {"shape": 0.7}),
        ("integers", {"low": -5, "high": 9, "dtype": np.int8}),
    ]:
        whole = getattr(alone, name)(size=(101, 3), **parameters)
        assert_same_bits(mpi.draw(world, getattr(shared, name), shape, **parameters), whole[own])
    out = hl.empty(shape, np.int64, device=world.device)
    assert mpi.draw(world, shared.poisson, shape, lam=means[own], out=out) is out
    assert_same_bits(out, alone.poisson(means, (101, 3))[own])
    assert shared.state == alone.state


def test_a_failed_draw_moves_no_generator(world):
    rng, last = hl.random.Generator(1), world.size - 1
    with pytest.raises(ValueError, match=f"rank {last}: .*scale"):
        mpi.draw(world, rng.normal, 5, scale=-1 if world.rank == last else 1)
    with pytest.raises(TypeError, match="must be a distribution"):
        mpi.draw(world, rng.permutation, 5)
    assert rng.state == hl.random.Generator(1).state


def test_your_own_failure_is_everyone_s(world):
    class Local(KeyError):
        """No other process could unpickle this."""

    def fail(error, rank):
        with world.together(), world.together():
            mpi.gather(world, [1])
            if world.rank >= rank:
                raise error
            mpi.gather(world, [2])

    last = world.size - 1
    with pytest.raises(FileNotFoundError, match=f"^rank {last}: .*gone"):
        fail(FileNotFoundError(2, "gone"), last)
    with pytest.raises(KeyError, match="rank 0: 'odd'"):
        fail(Local("odd"), 0)
    with pytest.raises(UnicodeError, match="can't decode"):
        fail(UnicodeDecodeError("ascii", b"\xff", 0, 1, "no"), last)
    with pytest.raises(KeyboardInterrupt):
        fail(KeyboardInterrupt(), last)
    assert len(mpi.gather(world, [3])) == world.size


def test_a_device_that_one_rank_lacks(world):
    with pytest.raises(hl.UnavailableError, match=r"^rank 0: "):
        mpi.World(device="cpu" if world.rank else "rocm:99")


def test_ranks_that_disagree(world):
    if world.size == 1:
        pytest.skip("one rank agrees with itself")
    with pytest.raises(ValueError, match="rank 1: the generator must be the same"):
        mpi.draw(world, hl.random.Generator().random, 5)
    with pytest.raises(ValueError, match="is gather here and sort on rank 0"):
        (mpi.gather if world.rank else mpi.sort)(world, [1])
    with pytest.raises(TypeError, match="rank 1: the piece is float64 here, but int64 on rank 0"):
        mpi.gather(world, [1.5] if world.rank else [1])
    with pytest.raises(ValueError, match=r"shape \(1, 2\) here, which can't join \(1, 1\)"):
        mpi.gather(world, np.zeros((1, 1 + world.rank)))


def test_an_empty_list_stands_for_no_data(world):
    whole = np.arange(20, dtype=np.uint8).reshape(10, 2)
    piece = whole[ragged(world, 10)]
    assert_same_bits(mpi.gather(world, piece if len(piece) else []), whole)
