import errno
import hashlib
import json
import os
import pickle
import resource
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sampled import assert_same, every_kind, skewed

import hiplet as hl
from hiplet.graph import Graph, pagerank

SAMPLES = Path(__file__).parents[1] / "samples" / "0.2"


@pytest.fixture
def folder(tmp_path):
    """Weighted and directed."""
    skewed("cpu").save(tmp_path / "graph")
    return tmp_path / "graph"


def digests(graph):
    results = every_kind(graph)
    return {name: hashlib.sha256(one.tobytes()).hexdigest()[:16] for name, one in results.items()}


@pytest.mark.parametrize("place", ["memory", "disk"])
def test_a_seed_keeps_its_samples(device, place):
    """Never write these files again. The cache holds an eighth of one direction's."""
    graph = Graph.open(SAMPLES / "graph", 2500, device=device)
    graph = graph.load() if place == "memory" else graph
    assert digests(graph) == json.loads((SAMPLES / "graph_samples.json").read_text())


def test_each_way_to_read_a_folder_works_or_names_the_right_one(folder):
    assert_same(hl.graph.read(folder, repeats="add").to_csr(), skewed("cpu").to_csr())
    for name, value in {"directed": False, "repeats": "first", "skip": 1, "format": "mtx"}.items():
        with pytest.raises(ValueError, match=f"saved graph, which has no use for {name}"):
            hl.graph.read(folder, **{name: value})
    with pytest.raises(TypeError, match=r"write Graph\.open\('club'\)\.load\(\)"):
        Graph.load("club")
    with pytest.raises(NotADirectoryError, match=r"graph\.read reads a graph from a file"):
        Graph.open(folder / "manifest.txt")


def test_the_format_is_kept(tmp_path):
    sample = Graph.open(SAMPLES / "graph", device="cpu")
    assert sample.ids[:2].tolist() == ["né000", "né001"]
    assert_same(sample.to_csr(), skewed("cpu").to_csr())
    sample.load().save(tmp_path)
    for file in (SAMPLES / "graph").iterdir():
        assert (tmp_path / file.name).read_bytes() == file.read_bytes()


def test_the_folder_is_what_the_manual_says(folder):
    first, *lines = (folder / "manifest.txt").read_text().splitlines()
    assert first == "hiplet graph, version 1, 7 arrays"
    for name, count, checksum in map(str.split, lines):
        array = np.load(folder / name)
        assert array.shape == (int(count),)
        elements = array.view(f"u{array.itemsize}").tolist()
        assert sum((2 * i + 1) * x for i, x in enumerate(elements)) % 2**64 == int(checksum, 16)
    arrays = [np.load(folder / f"out_{name}.npy") for name in ("offsets", "targets", "weights")]
    assert_same(arrays, skewed("cpu").to_csr())


@pytest.mark.parametrize("cache_bytes", [0, 600, 5000, 10**6])
def test_any_cache_gives_the_same(device, tmp_path, cache_bytes):
    graph = skewed("cpu", weighted=False, directed=False)
    graph.save(tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["manifest.txt", "out_offsets.npy", "out_targets.npy"]
    stored, starts = Graph.open(tmp_path, cache_bytes, device=device), np.arange(100)
    assert_array_equal(stored.random_walks(starts, 5, 1), graph.random_walks(starts, 5, 1))
    assert_same(*(one.sample_neighbors(starts[:9], [3, 3], 1) for one in (stored, graph)))


def test_hubs_are_cached_first(device, tmp_path):
    if device == "cpu":
        pytest.skip("the CPU reads the files' own pages")
    others = np.arange(3, 300)
    src, dst = np.r_[others[:100], others, others], np.r_[[1] * 100, others, others[::-1]]
    Graph.from_edges(src, dst, num_vertices=300, device="cpu").save(tmp_path)
    graph = Graph.open(tmp_path, 800, device=device)
    graph.sample_neighbors([], [], 0)
    before = graph.stats
    assert graph.sample_neighbors([1], [-1], 0).nodes.tolist() == [1, *range(3, 103)]
    assert graph.stats == before._replace(hits=before.hits + 102)
    graph.sample_neighbors(others, [1], 0)
    assert graph.stats.requests > before.requests


@pytest.mark.slow
def test_a_graph_of_eight_times_its_cache(real_device, tmp_path):
    graph = skewed("cpu", False, vertices=50_000, edges=500_000, directed=False)
    graph.save(tmp_path)
    cache_bytes = sum(file.stat().st_size for file in tmp_path.iterdir()) // 8
    stored, seeds = Graph.open(tmp_path, cache_bytes, device=real_device), np.arange(1024)
    assert_same(*(one.sample_neighbors(seeds, [15, 10, 5], 1) for one in (stored, graph)))
    assert_array_equal(*(one.random_walks(seeds, 20, 1, q=2) for one in (stored, graph)))


@pytest.mark.parametrize("cache_bytes", [20_000, 100_000])
def test_the_hubs_and_the_files_share_the_cache(tmp_path, cache_bytes):
    skewed("cpu", vertices=5000, edges=20_000, directed=False).save(tmp_path)
    device = hl.Device("sim64")
    graph = Graph.open(tmp_path, cache_bytes, device=device)
    graph.random_walks([0], 1, 0)
    assert device.memory()[0] == pytest.approx(cache_bytes, abs=4096)


def test_a_saved_graph_is_the_same_from_any_device(device, folder, tmp_path):
    skewed(device).save(tmp_path / "again")
    assert (tmp_path / "again/manifest.txt").read_text() == (folder / "manifest.txt").read_text()


@pytest.mark.parametrize(
    "make",
    [
        lambda: Graph.from_edges([-5, 2**62], [7, -5]),
        lambda: Graph.from_edges(["b", "", "日本\n"], ["a b", "b", "\0"], [1, 2, 3]),
        lambda: Graph.from_edges([b"\xff", b"a"], [b"a", b""]),
        lambda: Graph.from_networkx(nx.karate_club_graph()),
        lambda: Graph.from_edges([], [], num_vertices=3),
        lambda: Graph.from_edges([], []),
    ],
    ids=["integers", "text", "bytes", "networkx", "no arcs", "no vertices"],
)
def test_labels_and_weights_are_kept(tmp_path, make):
    graph = make()
    graph.save(tmp_path / "a")
    stored = Graph.open(tmp_path / "a")
    stored.verify()
    stored.save(tmp_path / "b")
    for again in stored, stored.load(), Graph.open(tmp_path / "b"):
        assert again.ids.tolist() == graph.ids.tolist()
        assert again.vertices_of(graph.ids).tolist() == list(range(graph.num_vertices))
        assert (again.num_edges, again.weighted) == (graph.num_edges, graph.weighted)
        assert_same(again.to_csr(), graph.to_csr())
        assert_same(again.to_csr(transpose=True), graph.to_csr(transpose=True))


def test_labels_of_other_kinds_are_refused(tmp_path):
    with pytest.raises(TypeError, match="not tuple"):
        Graph.from_networkx(nx.grid_2d_graph(2, 2)).save(tmp_path / "grid")
    assert not os.listdir(tmp_path)


def test_pagerank_needs_it_loaded(folder):
    stored = Graph.open(folder, device="cpu")
    with pytest.raises(TypeError, match=r"load\(\) it first"):
        pagerank(stored)
    assert_array_equal(pagerank(stored.load()).ranks, pagerank(skewed("cpu")).ranks)


def test_its_constructors_give_a_graph_on_the_device(folder):
    stored = Graph.open(folder)
    assert type(stored.from_networkx(nx.path_graph(3))) is Graph
    assert type(stored.from_csr(*stored.to_csr())) is Graph


def test_pickles(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    stored = Graph.open("graph", 1000, device="cpu")
    expected = digests(stored)
    monkeypatch.chdir("/")
    assert len(pickled := pickle.dumps(stored)) < 400
    assert pickle.loads(pickled).cache_bytes == 1000
    assert digests(pickle.loads(pickled)) == expected
    assert digests(pickle.loads(pickle.dumps(skewed("cpu")))) == expected


def test_threads_share_a_graph(folder):
    stored = Graph.open(folder, device="cpu")
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(digests, [stored] * 3)) == [digests(skewed("cpu"))] * 3


def test_nothing_is_overwritten(folder):
    before = (folder / "manifest.txt").read_text()
    for taken in folder, folder / "manifest.txt":
        with pytest.raises(FileExistsError, match="new or empty folder"):
            Graph.from_edges([0], [1]).save(taken)
    assert (folder / "manifest.txt").read_text() == before
    with pytest.raises(FileNotFoundError, match="can't be saved"):
        Graph.from_edges([0], [1]).save(folder / "no" / "parent")


def test_a_failed_save_leaves_nothing(tmp_path):
    graph, limits = skewed("cpu"), resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limits[1]))
    try:
        with pytest.raises(OSError, match="can't be saved") as caught:
            graph.save(tmp_path / "graph")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert caught.value.errno == errno.EFBIG
    assert not os.listdir(tmp_path)


def test_a_missing_short_or_altered_file_is_named(folder):
    for file in sorted(folder.iterdir()):
        whole = file.read_bytes()
        for damaged in b"", whole[:-2], whole + b"more", whole.replace(b", ", b"; ", 1):
            file.write_bytes(damaged)
            with pytest.raises(ValueError, match=file.name):
                Graph.open(folder)
        file.unlink()
        with pytest.raises(FileNotFoundError, match=file.name):
            Graph.open(folder)
        file.write_bytes(whole)
        if file.suffix == ".npy":
            file.write_bytes(whole[:200] + bytes([whole[200] ^ 1]) + whole[201:])
            with pytest.raises(ValueError, match=f"{file.name} is damaged: its checksum"):
                Graph.open(folder).verify()
            file.write_bytes(whole)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("version 1", "version 2", "has version 2, and this release knows 1"),
        ("7 arrays", "6 arrays", "more than 6 arrays"),
        ("7 arrays", "999999999 arrays", "damaged in line 9"),
        ("in_sources.npy 1500", "in_sources.npy 1499", "in_sources.npy doesn't fit"),
        ("out_targets.npy 1500", "out_targets.npy " + "9" * 40, "damaged in line 3"),
        ("out_offsets.npy 201", "out_offsets.npy 0", "lists 0 offsets"),
        ("in_sources.npy", "../in_sources.npy", "damaged in line 6"),
    ],
)
def test_a_damaged_manifest(folder, old, new, words):
    manifest = folder / "manifest.txt"
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(ValueError, match=words):
        Graph.open(folder)


def test_a_manifest_may_have_had_its_line_ends_converted(folder):
    manifest = folder / "manifest.txt"
    manifest.write_bytes(manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert Graph.open(folder).num_edges == 1500


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("offsets", 2**50),
        ("offsets", -1),
        ("targets", 200),
        ("targets", -1),
        ("cumulative", 0),
    ],
)
def test_wild_values_are_an_error_and_are_not_followed(device, tmp_path, name, value):
    skewed("cpu", directed=False).save(tmp_path)
    np.load(tmp_path / f"out_{name}.npy", mmap_mode="r+")[1:] = value
    graph, starts = Graph.open(tmp_path, 4000, device=device), np.arange(40)
    for call in (
        lambda: graph.random_walks(starts, 2, 0, q=2),
        lambda: graph.sample_neighbors(starts, [2, 2], 0),
    ):
        with pytest.raises(ValueError, match=f"out_{name}.npy is damaged"):
            call()


def test_a_folder_that_changes_while_it_is_open(folder):
    graph = Graph.open(folder, device="cpu")
    graph.random_walks([0], 1, 0)
    os.truncate(folder / "out_targets.npy", 200)
    with pytest.raises(OSError, match=r"out_targets\.npy has 200 bytes"):
        graph.random_walks([0], 1, 0)
    shutil.rmtree(folder)
    skewed("cpu", edges=2000).save(folder)
    for call in graph.load, lambda: graph.random_walks([0], 1, 0):
        with pytest.raises(ValueError, match="holds another graph"):
            call()
