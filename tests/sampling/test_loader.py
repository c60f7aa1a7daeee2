import pickle
import runpy
import sys
import threading
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sampled import assert_same, skewed

import hiplet as hl
from hiplet.fs import FileArray
from hiplet.graph import Graph

torch = pytest.importorskip("torch")
NeighborLoader = pytest.importorskip("hiplet.torch").NeighborLoader

FEATURES = np.random.default_rng(0).normal(size=(200, 5)).astype(np.float32)
LABELS = np.arange(200) % 7


@pytest.fixture
def tables(tmp_path):
    np.save(tmp_path / "x.npy", FEATURES)
    np.save(tmp_path / "y.npy", LABELS)
    return {name: FileArray(tmp_path / f"{name}.npy", cache_bytes=1000) for name in "xy"}


def nodes_of(loader):
    return [batch.n_id.tolist() for batch in loader]


@pytest.mark.parametrize("options", [{}, {"replace": True, "weighted": False}], ids=str)
def test_batches_are_samples_with_their_rows(real_device, tmp_path, tables, options):
    graph, seeds = skewed("cpu"), torch.arange(10, 200, 4)
    graph.save(tmp_path / "graph")
    stored = Graph.open(tmp_path / "graph", 3000, device=real_device)
    loader = NeighborLoader(stored, [3, 2], seeds, batch_size=20, rng=1, **tables, **options)
    (rng,) = hl.random.Generator(1).spawn(1)
    batches = [batch.to("cpu") for batch in loader]
    assert [batch.batch_size for batch in batches] == [20, 20, 8]
    for batch, some in zip(batches, seeds.split(20), strict=True):
        found = batch.n_id, batch.edge_index, batch.e_id
        counts = batch.num_sampled_nodes, batch.num_sampled_edges
        assert_same(found + counts, graph.sample_neighbors(some, [3, 2], rng, **options))
        assert_array_equal(seeds[batch.input_id], some)
        assert_array_equal(batch.x.numpy(), FEATURES[batch.n_id.numpy()], strict=True)
        assert_array_equal(batch.y.numpy(), LABELS[batch.n_id.numpy()], strict=True)


def test_each_epoch_shuffles_all_seeds_anew():
    seeds = np.arange(50, 150)
    loader = NeighborLoader(skewed("cpu"), [], seeds, batch_size=30, shuffle=True, rng=0)
    first, second = (np.concatenate(nodes_of(loader)) for _ in range(2))
    assert sorted(first) == sorted(second) == seeds.tolist()
    assert first.tolist() != second.tolist()
    assert all((seeds[batch.input_id] == batch.n_id.numpy()).all() for batch in loader)


def test_an_epoch_depends_on_nothing_but_the_generator(tables):
    whole, broken = (
        NeighborLoader(skewed("cpu"), [4], batch_size=16, shuffle=True, rng=3, prefetch=n, **tables)
        for n in (0, 5)
    )
    assert nodes_of(whole)[0] == next(iter(broken)).n_id.tolist()
    restored = pickle.loads(pickle.dumps(whole))
    assert nodes_of(whole) == nodes_of(broken) == nodes_of(restored)


@pytest.mark.parametrize(
    ("seeds", "drop_last", "sizes"),
    [([], False, []), ([1, 1, 2], True, [2]), ([1], True, []), ([1, 1, 2], False, [2, 1])],
)
def test_the_last_batch(tables, seeds, drop_last, sizes):
    loader = NeighborLoader(skewed("cpu"), [0], seeds, batch_size=2, drop_last=drop_last, **tables)
    assert [len(batch.x) for batch in loader] == sizes
    assert len(loader) == len(sizes)


def test_it_fetches_ahead_while_a_batch_is_in_use_and_stops_when_left(tables):
    fetched = threading.Semaphore(0)

    class Watched(FileArray):
        def take(self, *arguments, **options):
            super().take(*arguments, **options)
            fetched.release()

    before = set(threading.enumerate())
    batches = iter(NeighborLoader(skewed("cpu"), [2], x=Watched(tables["x"].path), batch_size=10))
    next(batches)
    assert all(fetched.acquire(timeout=60) for _ in range(3))
    (fetcher,) = set(threading.enumerate()) - before
    del batches
    fetcher.join(60)
    assert not fetcher.is_alive()
    assert not fetched.acquire(blocking=False)


def test_a_failure_reaches_the_training_loop(tables):
    loader = NeighborLoader(skewed("cpu"), [2], **tables)
    Path(tables["x"].path).write_bytes(b"")
    with pytest.raises(OSError, match=r"x\.npy"):
        list(loader)


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, "S4"])
def test_features_that_no_tensor_can_take(tmp_path, dtype):
    np.zeros(200, dtype).tofile(tmp_path / "x.bin")
    with pytest.raises(TypeError, match="open the file as integers"):
        NeighborLoader(skewed("cpu"), [2], x=FileArray(tmp_path / "x.bin", dtype))


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, "float16", ">f8", "bool", "uint8"])
def test_features_of_other_dtypes(tmp_path, dtype):
    values = abs(FEATURES).astype(dtype)
    values.tofile(tmp_path / "x.bin")
    x = FileArray(tmp_path / "x.bin", values.dtype, values.shape)
    (batch,) = NeighborLoader(skewed("cpu"), [2], [9, 4], x=x)
    assert batch.x.element_size() == values.itemsize
    assert_array_equal(batch.x.double(), values[batch.n_id.numpy()].astype(float))


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"graph": None}, TypeError, "hiplet Graph"),
        ({"graph": Graph.from_edges([0], [1], device="cpu")}, ValueError, "x has 200 rows"),
        ({"x": FEATURES}, TypeError, "n_id"),
        ({"x": "x.npy"}, TypeError, "open the file with"),
        ({"seeds": [3, 200]}, ValueError, r"seeds\[1\] is 200"),
        ({"seeds": LABELS == 0}, TypeError, "flatnonzero"),
        ({"seeds": [[0]]}, ValueError, "one dimension"),
        ({"fanouts": [-2]}, ValueError, "fan-out"),
        ({"batch_size": 0}, ValueError, "batch_size"),
        ({"prefetch": -1}, ValueError, "prefetch"),
    ],
)
def test_wrong_arguments(tables, changes, error, words):
    with pytest.raises(error, match=words):
        NeighborLoader(**{"graph": skewed("cpu"), "fanouts": [2], **tables} | changes)


@pytest.mark.slow
def test_graphsage_finds_the_planted_partition(real_device, tmp_path, monkeypatch):
    pytest.importorskip("torch_geometric")
    example = Path(__file__).parents[2] / "examples" / "graphsage.py"
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "data"), "--device", real_device])
    found = runpy.run_path(str(example), run_name="__main__")
    assert found["accuracy"] > 0.95
    assert found["alone"] < 0.45
