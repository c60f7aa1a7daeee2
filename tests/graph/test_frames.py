"""Graphs from data frames, Parquet and Arrow files, and ranks back to them."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hiplet as hl
from hiplet import reference
from hiplet.graph import Graph, pagerank

SRC, DST, WEIGHTS = [0, 0, 1, 2, 3], [1, 2, 2, 0, 2], [1.5, 4, 2, 1, 8]
PLAIN, WEIGHTED = reference.pagerank(SRC, DST, 4), reference.pagerank(SRC, DST, 4, WEIGHTS)
WORDS, NUMBERS = ["B", "a", "a b", "é"], [-5, 3, 2**60 + 1, 2**60 + 2]


def columns(labels):
    return {"kg": WEIGHTS, "to": [labels[v] for v in DST], "from": [labels[v] for v in SRC]}


def check(graph, ids, ranks):
    table = pagerank(graph, tol=1e-9).to_arrow()
    assert (table.column_names, table["id"].to_pylist()) == (["id", "rank"], ids)
    np.testing.assert_allclose(table["rank"], ranks, atol=1e-6)


def categorical(data):
    """With a category that no edge uses."""
    frame = pd.DataFrame(data)
    kind = pd.CategoricalDtype([frame["to"][0] * 2, *{*data["from"]}])
    return frame.astype({"from": kind, "to": "category"})


FRAMES = {
    "dict": dict,
    "pandas": lambda data: pd.DataFrame(data, index=[9, 7, 5, 3, 1]),
    "objects": lambda data: pd.DataFrame(data, dtype=object),
    "nullable": lambda data: pd.DataFrame(data).convert_dtypes(),
    "categorical": categorical,
    "polars": pl.DataFrame,
    "chunks": lambda data: pa.Table.from_batches(pa.table(data).to_batches(2)),
    "stream": lambda data: pa.table(data).to_reader(),
}


@pytest.mark.parametrize("labels", [WORDS, NUMBERS], ids=["text", "int"])
@pytest.mark.parametrize("frame", FRAMES)
def test_any_frame(real_device, frame, labels):
    for weight, ranks in ((None, PLAIN), ("kg", WEIGHTED)):
        table = FRAMES[frame](columns(labels))
        check(Graph.from_frame(table, "from", "to", weight, device=real_device), labels, ranks)


@pytest.mark.parametrize(
    "column",
    [
        np.array,
        lambda labels: np.array(labels, object),
        lambda labels: pl.Series(labels, dtype=pl.Categorical),
        lambda labels: pa.array(labels, pa.string_view()),
        lambda labels: pa.chunked_array(
            [pa.array(part).dictionary_encode() for part in (labels[:2], labels[2:])]
        ),
    ],
)
def test_any_column_of_text(column):
    data = columns(WORDS)
    check(Graph.from_edges(column(data["from"]), column(data["to"])), WORDS, PLAIN)


@pytest.mark.parametrize("labels", [WORDS, NUMBERS, [0, 1, 2, 3]], ids=["text", "int", "numbered"])
def test_the_vertices_of_any_column(labels):
    data, count = columns(labels), 4 if labels[0] == 0 else None
    graph = Graph.from_edges(data["from"], data["to"], num_vertices=count)
    for column in (list, iter, np.array, pd.Series, pd.Categorical, pl.Series, pa.array):
        assert graph.vertices_of(column(data["to"])).tolist() == DST
        assert graph.vertices_of(column([])).tolist() == []
        for absent in ("Ba", "") if labels is WORDS else (-6, 4, 2**62):
            with pytest.raises(ValueError, match=f"no vertex labelled {absent!r}$"):
                graph.vertices_of(column([labels[1], absent]))
    assert graph.vertices_of(labels[2]).tolist() == [2]
    with pytest.raises(ValueError, match=f"labelled {2**64 - 5}"):
        graph.vertices_of(np.uint64([2**64 - 5]))
    with pytest.raises(ValueError, match="no vertex labelled None"):
        graph.vertices_of(pl.Series([labels[0], None]))


def test_a_word_is_not_taken_for_its_letters():
    assert Graph.from_edges(["a", "b"], ["ab", "a"]).vertices_of("ab").tolist() == [1]


@pytest.mark.parametrize("name", ["personalization", "dangling", "initial"])
def test_a_bad_distribution_is_named_by_label(name):
    graph = Graph.from_frame(columns(WORDS), "from", "to")
    for weights, error, message in [
        (pd.Series([1, 2, 3], ["é", "a", "é"]), ValueError, "names 'é' twice"),
        (pd.Series([1, None], ["é", "a"]), ValueError, "has nan for 'a'"),
        ({"a": 1, "B": -2}, ValueError, "has -2.0 for 'B'"),
        (["a"], TypeError, "dict of them by label"),
        (pd.DataFrame({"kg": [1]}, ["a"]), TypeError, "one column, not a DataFrame"),
    ]:
        with pytest.raises(error, match=f"{name} .*{message}"):
            pagerank(graph, **{name: weights})


def test_a_frame_with_no_rows():
    assert Graph.from_frame(pa.table(columns(WORDS))[:0], "from", "to").num_vertices == 0


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (
            lambda: Graph.from_edges(["a", np.nan], ["b", "a"]),
            TypeError,
            "is nan, at index 1 of src",
        ),
        (lambda: Graph.from_edges(["a"], [1]), TypeError, "dst alone is not text"),
        (lambda: Graph.from_edges(["a"], ["b", "c"]), ValueError, "targets"),
        (
            lambda: Graph.from_edges(np.ma.masked_equal(["a", "b"], "b"), ["a", "a"]),
            TypeError,
            "null",
        ),
        (
            lambda: Graph.from_frame(pd.DataFrame({"a": ["x", None], "b": "y"}), "a", "b"),
            TypeError,
            "column 'a' must have no null .* index 1",
        ),
        (
            lambda: Graph.from_frame(pl.DataFrame({"a": [1, 2], "b": [1, None]}), "a", "b"),
            TypeError,
            "column 'b' must have no null",
        ),
        (
            lambda: Graph.from_frame(columns(WORDS), "src", "to"),
            ValueError,
            "no columns named 'src': it has 'kg', 'to', 'from'",
        ),
        (lambda: Graph.from_frame([[1, 2]], 0, 1), TypeError, "data frame, not list"),
        (
            lambda: Graph.from_frame(columns(WORDS), "from", "to", weights="kg"),
            TypeError,
            "write weight=",
        ),
        (lambda: Graph.from_edges([0], [1], weight=[2]), TypeError, "write weights="),
        (lambda: hl.graph.read("edges.csv", weights=True), TypeError, "write weighted="),
        (lambda: Graph.from_csr([0], [], undirected=True), TypeError, "takes directed, repeats"),
    ],
)
def test_bad_columns_are_named(build, error, message):
    with pytest.raises(error, match=message):
        build()


def test_ids_that_a_null_has_made_floats():
    frame = pd.DataFrame({"a": [1, 2], "b": [2, None]})
    with pytest.raises(TypeError, match=r"column 'b' must .* drop any NaN"):
        Graph.from_frame(frame, "a", "b")
    assert Graph.from_frame(frame.dropna().astype(int), "a", "b").ids.tolist() == [1, 2]


def test_one_long_label_does_not_widen_the_others():
    labels = [f"v{i}" for i in range(100_000)] + ["x" * 2000]
    held = pa.total_allocated_bytes()
    tracemalloc.start()
    try:
        graph = Graph.from_edges(labels, labels[::-1])
        peak = tracemalloc.get_traced_memory()[1] + pa.total_allocated_bytes() - held
    finally:
        tracemalloc.stop()
    assert graph.ids.tolist() == sorted(labels)
    assert peak < 200 * len(labels)


@pytest.mark.parametrize("labels", [WORDS, NUMBERS], ids=["text", "int"])
def test_columnar_files(tmp_path, labels):
    table = pa.table(columns(labels))
    pd.DataFrame(columns(labels), index=[9, 7, 5, 3, 1]).to_parquet(tmp_path / "pandas.parquet")
    pl.DataFrame(columns(labels)).write_ipc(tmp_path / "polars.arrow")
    pq.write_table(table, tmp_path / "no suffix", row_group_size=2)
    (tmp_path / "packed.parquet.gz").write_bytes(
        gzip.compress((tmp_path / "no suffix").read_bytes())
    )
    with pa.ipc.new_stream(tmp_path / "stream.arrows", table.schema) as writer:
        writer.write(table)
    for path in tmp_path.iterdir():
        check(hl.graph.read(path), labels, PLAIN)
        check(hl.graph.read(path, weighted=True), labels, WEIGHTED)
        check(hl.graph.read(path, columns=[2, "to", "kg"]), labels, WEIGHTED)
        assert hl.cdf.read_keys(path, column="kg").tolist() == WEIGHTS


def test_shards(tmp_path):
    table = pa.table(columns([0, 1, 2, 3]))
    (tmp_path / "day=2").mkdir()
    narrow = pa.schema({"kg": pa.float64(), "to": pa.int32(), "from": pa.int32()})
    paths = [tmp_path / "a.parquet", tmp_path / "b.parquet", tmp_path / "day=2" / "a.parquet"]
    shards = [table[:2].cast(narrow), table[:0], table[2:].select([2, 1, 0])]
    for path, shard in zip(paths, shards, strict=True):
        pq.write_table(shard, path)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".a.parquet.crc").write_bytes(b"crc")
    for source in (tmp_path, paths):
        check(hl.graph.read(source, weighted=True), [0, 1, 2, 3], WEIGHTED)
        assert hl.cdf.read_keys(source, column="kg").tolist() == WEIGHTS
    pq.write_table(table.drop_columns("to"), paths[1])
    with pytest.raises(ValueError, match=r"b\.parquet: it has 0 columns named 'to'"):
        hl.graph.read(tmp_path)
    pq.write_table(pa.table(columns([0.5, 1, 2, 3])), paths[1])
    with pytest.raises(ValueError, match="shards have double and int32 and int64 in column 'from'"):
        hl.graph.read(tmp_path)
    paths[1].write_bytes(paths[0].read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"b\.parquet: it is no whole Parquet"):
        hl.graph.read(tmp_path)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"a": [1, None], "b": [1, 2]}, {}, "column 'a' must have no null"),
        ({"a": [1.0], "b": [2.0]}, {}, "column 'a' holds double.*labels='int'"),
        ({"a": [1.5], "b": [2.0]}, {"labels": "int"}, "1.5"),
        ({"a": [1], "b": ["x"]}, {}, "is text, and one is not"),
        ({"a": [1], "b": [2], "c": [3]}, {}, "which are the ends of its 3 columns"),
        ({"a": [1], "b": [2], "w": ["x"]}, {"weighted": True}, "weights must be float64, not text"),
        ({"a": [1], "b": [2]}, {"delimiter": ","}, "no use for delimiter"),
    ],
)
def test_parquet_that_is_no_graph(tmp_path, data, options, message):
    pq.write_table(pa.table(data), tmp_path / "g.parquet")
    with pytest.raises(ValueError, match=f"g.parquet: .*{message}"):
        hl.graph.read(tmp_path / "g.parquet", **options)


def test_undirected_rows_in_parquet(tmp_path):
    data = {"Source": [1, 1], "Target": [2, 3], "Type": ["Undirected", "Directed"]}
    pq.write_table(pa.table(data), tmp_path / "g.parquet")
    check(
        hl.graph.read(tmp_path / "g.parquet"),
        [1, 2, 3],
        reference.pagerank([0, 0, 1], [1, 2, 0], 3),
    )


def arcs_of(graph):
    """As ranks by label, which differ if an arc is turned round."""
    return dict(zip(graph.ids.tolist(), hl.graph.pagerank(graph).ranks.round(5), strict=True))


@pytest.mark.parametrize("labels", [[1, 2, -3, 4], ["a/b", "c d", "007", "é=1"]])
def test_a_partitions_folders_are_a_column(tmp_path, labels):
    ends = np.array(labels)[[[0, 1, 2, 2], [1, 2, 0, 3]]]
    edges = pd.DataFrame({"source": ends[0], "target": ends[1], "weight": [7, 7, 100, 7]})
    edges.to_parquet(tmp_path / "headed", partition_cols=["source"])
    expected = Graph.from_frame(edges, "source", "target", "weight")
    assert arcs_of(hl.graph.read(tmp_path / "headed", weighted=True)) == arcs_of(expected)
    assert sorted(hl.cdf.read_keys(tmp_path / "headed", column="weight")) == [7, 7, 7, 100]

    edges.set_axis(["a", "b", "w"], axis=1).to_parquet(tmp_path / "plain", partition_cols=["a"])
    with pytest.raises(ValueError, match="doesn't say which are the ends"):
        hl.graph.read(tmp_path / "plain")
    assert arcs_of(hl.graph.read(tmp_path / "plain", columns=[*"abw"])) == arcs_of(expected)


def test_a_named_index_comes_first_in_parquet(tmp_path):
    edges = pd.DataFrame({"follower": [1, 2, 3, 3], "followee": [2, 3, 1, 4]})
    edges.set_index("follower").to_parquet(path := tmp_path / "edges.parquet")
    assert arcs_of(hl.graph.read(path)) == arcs_of(Graph.from_frame(edges, "follower", "followee"))
    edges.rename_axis("who").to_parquet(path)
    with pytest.raises(ValueError, match="doesn't say which are the ends"):
        hl.graph.read(path)


def test_a_column_headed_as_the_targets_is_not_taken_for_the_sources(tmp_path):
    pd.DataFrame({"target": [1], "who": [2]}).to_parquet(path := tmp_path / "edges.parquet")
    with pytest.raises(ValueError, match="doesn't say which are the ends"):
        hl.graph.read(path)
