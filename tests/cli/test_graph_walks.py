import gzip
import itertools
import json
import os
import shlex
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from hiplet.cli import _graph_walks, main
from hiplet.graph import Graph

ARCS = [(10, 20), (20, 10), (20, 30), (30, 10), (30, 45)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("edges").write_text("".join(f"{u} {v}\n" for u, v in ARCS))
    Graph.from_edges(*zip(*ARCS, strict=True), device="cpu").save("saved")


@pytest.fixture
def walk(capsys):
    def command(line, status=0):
        assert main(["walk", *shlex.split(line)]) == status
        out, err = capsys.readouterr()
        return err if status else out

    return command


def sentences(text):
    return [line.split(" ") for line in text.removesuffix("\n").split("\n")]


def test_each_round_walks_from_every_vertex(walk, monkeypatch):
    monkeypatch.setattr(_graph_walks, "_VERTICES_AT_ONCE", 12)
    report = json.loads(walk("edges --steps 3 -o walks.txt --json"))
    walks = [list(map(int, words)) for words in sentences(Path("walks.txt").read_text())]
    rounds = np.reshape([one[0] for one in walks], (10, 4))
    assert (np.sort(rounds) == [10, 20, 30, 45]).all()
    assert len(np.unique(rounds, axis=0)) > 1
    assert {arc for one in walks for arc in itertools.pairwise(one)} == set(ARCS)
    assert all(len(one) == 4 or one[-1] == 45 for one in walks)
    assert (report["walks"], report["steps_taken"]) == (40, sum(map(len, walks)) - 40)


def test_a_seed_gives_the_same_walks_from_any_file_on_any_device(walk, device):
    Path("edges.gz").write_bytes(gzip.compress(Path("edges").read_bytes()))
    sources, targets = zip(*ARCS, strict=True)
    pyarrow.parquet.write_table(pa.table({"source": sources, "target": targets}), "e.parquet")
    options = "--rounds 1 --steps 4 --seed 3 -o -"
    expected = "30 45\n45\n20 30 45\n10 20 30 45\n"  # a seed keeps its walks: never change these
    for name in "edges", "edges.gz", "e.parquet", "saved --cache-bytes 16":
        assert walk(f"{name} {options} --device {device}") == expected


def test_an_array_holds_the_same_walks_as_places(walk):
    shown = walk("saved --walkers 30 --rounds 2 -o walks.npy").splitlines()
    places, text = np.load("walks.npy"), sentences(walk("saved --walkers 30 --rounds 2 -o -"))
    assert (places.shape, places.dtype) == ((60, 81), np.int32)
    assert [np.array(["10", "20", "30", "45"])[row[row >= 0]].tolist() for row in places] == text
    assert shown[2:] == [" ".join(one[:12] + ["..."] * (len(one) > 12)) for one in text[:10]]


def test_weights_and_node2vec_s_options(walk):
    Path("star").write_text("0 1 1\n0 2 3\n")
    Path("starts").write_text("1\n" * 2000)

    def share_back(options):
        line = f"star --undirected --starts starts --steps 2 -o - {options}"
        return Counter(walk(line).splitlines())["1 0 1"] / 2000

    expected = {"": 1 / 2, "--weighted": 1 / 4, "--p 0.25": 4 / 5, "--q 0.5": 1 / 3}
    for options, share in (expected | {"--restart 0.5": 3 / 8}).items():
        assert share_back(options) == pytest.approx(share, abs=0.04)


def test_a_label_stays_one_word(walk):
    labels = ["New York", "50%20", "tab\tand\nline", "né\u00a0e", "%", ""]
    Graph.from_edges(labels[:-1], labels[1:]).save("chain")
    Path("starts").write_bytes(b"\xef\xbb\xbfNew York \r\n \r\n")
    words = walk("chain --starts starts -o -").split()
    assert (list(map(unquote, words[:-1])), words[-1]) == (labels[:-1], "%")
    assert len(set(words)) == len(labels)
    Path("starts").write_text("\n")
    assert "starts has no labels" in walk("chain --starts starts", status=1)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("edges --p 0", "p must be"),
        ("edges --starts unknown", "no vertex labelled 7"),
        ("edges --cache-bytes 1k", "for a saved graph"),
        ("edges --q 2 --offset 8", "--offset is for a table, and --q for a graph"),
        ("saved --undirected", "no use for --undirected"),
        ("saved --weighted", "needs a graph with weights"),
        ("saved -o saved/out_targets.npy", "also an input"),
        ("edges -o walks.csv", "can't write this as .csv"),
    ],
)
def test_refusals(walk, line, words):
    Path("unknown").write_text("10\n7\n")
    assert words in walk(line if " -o " in line else f"{line} -o walks", status=1)
    assert sorted(os.listdir()) == ["edges", "saved", "unknown"]


def test_pagerank_takes_a_saved_graph(capsys):
    tops = []
    for name in "edges", "saved":
        assert main(["pagerank", name, "--json"]) == 0
        tops.append(
            {one["label"]: one["rank"] for one in json.loads(capsys.readouterr().out)["top"]}
        )
    assert tops[1] == pytest.approx(tops[0], abs=1e-6)


@pytest.mark.parametrize(
    "line",
    [
        "sort shards --column source -o shards/day/a.parquet",
        "pagerank shards -o shards/day/a.parquet",
        "pagerank saved -o saved/manifest.txt",
    ],
)
def test_a_file_in_a_folder_that_is_read_is_an_input(capsys, line):
    Path("shards/day").mkdir(parents=True)
    pyarrow.parquet.write_table(pa.table({"source": [1], "target": [2]}), "shards/day/a.parquet")
    before = (target := Path(line.split()[-1])).read_bytes()
    assert main(line.split()) == 1
    assert "also an input" in capsys.readouterr().err
    assert target.read_bytes() == before


def test_a_table_is_not_taken_for_a_graph_by_its_name(walk):
    np.int64([1, 2, 0]).tofile("table.txt")
    assert json.loads(walk("table.txt --json"))["rows"] == 3
