import bz2
import gzip
import lzma
import os
import struct
import threading

import numpy as np
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse

import hiplet as hl
from hiplet import reference

# No two vertices are alike, so any misread arc changes the ranks.
SRC, DST, WEIGHTS = [0, 0, 1, 2, 3], [1, 2, 2, 0, 2], [1.5, 4, 2, 1, 8]
PLAIN = reference.pagerank(SRC, DST, 4)
WEIGHTED = reference.pagerank(SRC, DST, 4, WEIGHTS)
MTX = "%%MatrixMarket matrix coordinate"


def rows(pattern, labels=(10, 20, 30, 40)):
    edges = zip(SRC, DST, WEIGHTS, strict=True)
    return "".join(
        pattern.format(s=labels[s], t=labels[t], w=w, i=i) for i, (s, t, w) in enumerate(edges)
    )


@pytest.fixture
def read(tmp_path):
    def from_contents(contents, name="graph.txt", **options):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return hl.graph.read(tmp_path / name, **options)

    return from_contents


def check(graph, ids, ranks):
    assert graph.ids.tolist() == list(ids)
    np.testing.assert_allclose(hl.graph.pagerank(graph, tol=1e-9).ranks, ranks, atol=1e-6)


@pytest.mark.parametrize("method", ["push", "pull"])
@pytest.mark.parametrize(
    ("name", "options", "vertices", "arcs", "best"),
    [
        ("wiki-Vote.txt", {}, 7115, 103689, {4037: 0.004607174, 15: 0.003679864}),
        ("rome99.gr", {}, 3353, 8870, {1377: 0.000671308}),
        ("karate.mtx", {}, 34, 156, {34: 0.100919182}),
        ("west0067.mtx", {"weighted": False}, 67, 294, {20: 0.039451711}),
        ("netscience.mtx", {}, 1589, 5484, {34: 0.005366987}),
        ("gap4.wel", {"num_vertices": 14}, 14, 256, {1: 0.160546706}),
        ("gap4-dimacs.gr", {}, 14, 256, {2: 0.160546706}),
    ],
)
def test_public_graphs(data, device, method, name, options, vertices, arcs, best):
    graph = hl.graph.read(data / "graphs" / name, device=device, **options)
    assert (graph.num_vertices, graph.num_edges) == (vertices, arcs)
    result = hl.graph.pagerank(graph, tol=1e-9, method=method)
    assert dict(result.top(len(best))) == pytest.approx(best, abs=2e-9)
    assert result.stats["seconds"]["load"] > 0


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ldbc-pr-directed.adj", {"method": "push", "tol": 1e-9}),
        ("ldbc-pr-directed.adj", {"method": "pull", "tol": 1e-9}),
        ("example-directed.e", {"iterations": 2}),
    ],
)
def test_published_ldbc_ranks(data, device, name, options):
    path = data / "graphs" / name
    ids, ranks = np.loadtxt(path.with_suffix(".expected"), unpack=True)
    graph = hl.graph.read(path, device=device)
    assert graph.ids.tolist() == ids.tolist()
    np.testing.assert_allclose(hl.graph.pagerank(graph, **options).ranks, ranks, rtol=1e-6)


def test_one_line_names_two_vertices(read):
    check(read("0 2"), [0, 2], [0.350877, 0.649123])


def test_symmetric_matrix_has_its_diagonal_once(read):
    graph = read(f"{MTX} pattern symmetric\n2 2 2\n1 1\n2 1\n")
    assert graph.num_edges == 3
    check(graph, [1, 2], [0.649123, 0.350877])


@pytest.mark.parametrize(
    "text",
    [
        rows("{s} {t}\n"),
        rows("{s}\t{t}\r\n"),
        rows("{s},{t}\r"),
        rows("{s};{t}\n\n"),
        rows("{s} | {t}\n"),
        rows("  {s}    {t}  \n"),
        rows("{s}\t\t{t}\n"),
        rows('"{s}","{t}"\n'),
        rows("{s}, {t},,\n") + ",,,\n",
        rows(",{s},{t}\n"),
        rows("{s}.0 {t}.000e+00\n"),
        rows("{s} {t} {w}\n"),
        rows("{s} {t}\n# between\n").rstrip(),
        rows("{s} {t}\n").replace(" ", "\t", 2),
        "\ufeff" + rows("{s},{t}\n"),
        "% konect\n#\n# FromNodeId\tToNodeId\n" + rows("{s}\t{t}\n"),
        "# target source\n" + rows("{t} {s}\n"),
        "a,b\n" + rows("{s},{t}\n"),
        "a,b,weight\n" + rows("{s},{t},{w}\n"),
        "id,Target,Source,note\n" + rows('{i},{t},{s},"x,\ny"\n'),
        "#,from,to\n" + rows("{i},{s},{t}\n"),
        ",a,b\n" + rows("{i},{s},{t}\n"),
        ",0,1\n" + rows("{i},{s},{t}\n"),
        "sep=;\nfrom;to\n" + rows("{s};{t}\n"),
        "Who follows whom\n\n" + rows("{s} {t}\n"),
        "Who follows whom,\n,\nfrom,to\n" + rows("{s},{t}\n"),
        "from,to\n" + rows("{s},{t}\n").replace("\n", "\n\ufefffrom,to\n", 1),
        "4 5\n" + rows("{s} {t} {w}\n"),
    ],
)
def test_edge_lists_as_people_save_them(read, text):
    check(read(text), [10, 20, 30, 40], PLAIN)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (rows("{s} {t} {w}\n"), {"weighted": True}),
        (rows("{s} {t} {w}\n"), {"name": "graph.wel"}),
        (rows("{w} {t} {s}\n"), {"columns": [2, 1, 0]}),
        ("a,kg,b\n" + rows("{s},{w},{t}\n"), {"columns": ["a", "B", "kg"]}),
        ("from,to,year,weight\n" + rows("{s},{t},1999,{w}\n"), {"weighted": True}),
        (rows("{s};{t};{w}\n").replace(".", ","), {"weighted": True, "decimal": ","}),
        (rows("{s} {t} {w}\n").encode("utf-16"), {"weighted": True, "encoding": "utf-16"}),
        ("2024 survey\n" + rows("{s}:{t}:{w}\n"), {"weighted": True, "skip": 1, "delimiter": ":"}),
    ],
)
def test_weights_where_they_are_asked_for(read, text, options):
    check(read(text, **options), [10, 20, 30, 40], WEIGHTED)


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda text: pa.compress(text, "zstd", asbytes=True)),
    ],
)
def test_compressed_files(read, suffix, compress):
    packed = compress(rows("{s} {t} {w}\n").encode())
    assert read(packed + packed, f"joined.{suffix}").num_edges == 10
    check(read(packed, f"graph.wel.{suffix}"), [10, 20, 30, 40], WEIGHTED)
    # zstd's checksum is optional, and this writer leaves it out.
    altered = [] if suffix == "zst" else [packed[:20] + bytes(8) + packed[28:]]
    for damaged in (packed[:-9], *altered, b"1 2\n" * 9):
        with pytest.raises(ValueError, match="can't be decompressed"):
            read(damaged, f"graph.{suffix}")


def test_a_pipe_loses_no_line(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_text, args=[rows("{s} {t}\n") * 30_000])
    writer.start()
    assert hl.graph.read(pipe).num_edges == 150_000
    writer.join()


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (["007", "07", "7", "70"], {}),
        (["1.10", "1e5", "NA", "null"], {"header": False}),
        (["Ann Lee", "Lee, Bo", "Zoë", "two\nlines"], {}),
        (["1", "18446744073709551616", "2", "3"], {}),
        (["1", "2", "3", "4"], {"labels": "text"}),
        (["#a", "#b", "%c", "d"], {"comments": ""}),
        ([-(2**63), -1, 2**62 + 1, 2**62 + 2], {}),
    ],
)
def test_labels_stay_verbatim(read, labels, options):
    pattern = "{s},{t}\n" if "comments" in options else '"{s}","{t}"\n'
    check(read(rows(pattern, labels), **options), labels, PLAIN)


@pytest.mark.parametrize("pattern", ["{s} , {t}\n", '{s}, "{t}"\n', "{s},{t}\nfrom,to\n"])
def test_untidy_rows_add_no_label(read, pattern):
    check(read("from,to\n" + rows(pattern, "abcd")), "abcd", PLAIN)


def test_an_edge_may_read_like_the_header(read):
    check(read("a,b\n" + rows("{s},{t}\n", "abcd"), header=True), "abcd", PLAIN)


def test_padded_labels_can_be_read_as_numbers(read):
    check(read(rows("{s:03} {t}\n"), labels="int"), [10, 20, 30, 40], PLAIN)


@pytest.mark.parametrize("first", [0, 1])
def test_a_first_line_of_sizes_adds_lone_vertices(read, first):
    body = rows("{s} {t}\n", range(first, 5))
    check(read("4 5\n" + body), range(first, 4 + first), PLAIN)
    check(
        read("6 5\n" + body, sizes=True), range(first, 6 + first), reference.pagerank(SRC, DST, 6)
    )
    assert read("4 5\n" + body, sizes=False).num_edges == 6


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no rows"),
        ("from,to\n", {}, "no edges"),
        ("1\n2\n3\n", {}, "one column"),
        ("1 2\n3\n4 5\n", {}, "line 2: '3' should have 2 fields, not 1"),
        ("1 2 9\n3 4\n4 5\n", {}, "line 1: .* should have 2 fields, not 3"),
        ("1,2\n3,\n4,5\n", {}, "line 2: column 1 is empty"),
        (",2\n3,4\n4,5\n", {}, "line 1: column 0 is empty"),
        ("1 2\n3 x4\n4 5\n", {}, r"line 2: 'x4' is not an integer \(try labels='text'\)"),
        ("1 2\n3 4.5\n4 5\n", {}, "line 2: '4.5' is not an integer"),
        ("1 x\n3 4\n4 5\n", {}, "line 1: 'x' .* header or a damaged row"),
        ("1 2\n3 4\0\0\n", {}, "line 2: a null byte"),
        ('1,2,a\n3,4,"b\n5,6,c\n', {}, "line 2: its quotation marks"),
        ("é f\nf é\n".encode("cp1252"), {}, "not utf-8 text.*encoding="),
        ("1 2\n".encode("utf-16"), {}, "encoding="),
        ("gene,partner\na,b\nb,c\n", {}, "line 1: .* header or an edge .*header=True"),
        ("a b c\nd e\ne d\n", {}, "line 1: .*skip=1"),
        ("a,b\n#b,a\nb,a\n", {}, "line 2: '#b,a' may be a comment or a row"),
        ("from,to\n#a,#b\n", {}, "line 2: .* may be a comment or a row"),
        ("id,user,friend\n1,2,3\n", {}, "which are the ends of its 3 columns: 'id'"),
        ('"a","b"\n"1",5,6\n"2",6,7\n', {}, "line 1: the rows below have 3 fields"),
        ('"a" "b"\n"1" 5 6\n"2" 6 7\n', {}, "line 1: the rows below have 3 fields"),
        ("a,b\n1,2\n", {"columns": ["a", "c"]}, "no column is named 'c'; it has 2 columns"),
        ("1,2\n", {"columns": [0, 2]}, "no column 2"),
        ("1 2\n", {"weighted": True}, "no column of weights"),
        ("1 2 1\n2 1 -3\n", {"weighted": True}, "line 2: '-3' is no weight"),
        ("1 2 nan\n", {"weighted": True}, "line 1: 'nan' is no weight"),
        ("1;2;1,5\n", {"weighted": True}, "'1,5' is not a plain number .*decimal=','"),
        ("1 2\n2 9\n", {"num_vertices": 5}, "9"),
        ("2 1\n1 2\n", {}, "line 1: '2 1' may be an edge, or count .*sizes=False"),
        ("3 9\n0 1\n1 2\n", {}, "line 1: '3 9' .* 2 edges follow"),
        ("3 9\n0 1 1\n1 2 1\n", {}, "line 1: it promises 9 entries, but 2 follow"),
        ("2 2\n0 1\n1 5\n", {"sizes": True}, "promises 2 vertices, but the edges name 3"),
        (f"{10**18} 1\n0 1\n", {"sizes": True}, "claims 1000000000000000000 vertices"),
        ("1 2\n", {"weight_dtype": "f4"}, "no use for weight_dtype"),
    ],
)
def test_damaged_or_ambiguous_edge_lists(read, text, options, message):
    with pytest.raises(ValueError, match=f"graph.txt.*{message}"):
        read(text, **options)


@pytest.mark.parametrize(
    ("bad", "message"),
    [("1 2 3", "not 3"), ("1 007", "'007' would not stay"), ("1 1.5", "'1.5'"), (f"1 {2**63}", "")],
)
def test_a_fault_far_down_is_found_with_its_line(read, bad, message):
    with pytest.raises(ValueError, match=f"line 200002: .*{message}"):
        read("# top\n" + "123 456\n" * 200_000 + f"{bad}\n5 6\n")


def test_quoted_line_breaks_across_blocks(read):
    assert read("from,to,note\n" + '1,2,"a\n3,4,b\n"\n' * 40_000).num_edges == 40_000


def test_reading_reports_progress_and_can_be_cancelled(read):
    seen = []
    with pytest.raises(hl.CancelledError), hl.progress(lambda x: seen.append(x) or x < 0.5):
        read("123 456\n" * 400_000)
    assert len(seen) > 2
    assert 0.5 <= seen[-1] < 1


def test_choices_reach_the_graph(read):
    text = "1 2\n1 2\n2 2\n"
    assert read(text, repeats="first", self_loops="drop", directed=False).num_edges == 2
    with pytest.raises(ValueError, match=r"^repeats must be"):
        read(text, repeats="sum")


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("10 20 30\n20 30\n30 10\n40 30\n77\n", [10, 20, 30, 40, 77]),
        ("# lists\r\n10: 20, 30\r\n\r\n20: 30\r\n77:\r\n30: 10\r\n40: 30", [10, 20, 30, 40, 77]),
        ('a b "c c"\nb "c c"\n"c c" a\nd "c c"\ne\n', ["a", "b", "c c", "d", "e"]),
    ],
)
def test_adjacency_lists_keep_lone_vertices(read, text, ids):
    check(read(text, "graph.adj"), ids, reference.pagerank(SRC, DST, 5))


def test_a_damaged_adjacency_list(read):
    with pytest.raises(ValueError, match="line 2: '3x' is not an integer"):
        read("1 2 3\n2 3x\n", format="adjacency")


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("symmetric", [False, True])
def test_matrices_that_scipy_writes(tmp_path, dense, symmetric):
    matrix = scipy.sparse.coo_array((WEIGHTS, (SRC, DST)), (5, 5))
    matrix = (matrix + matrix.T).tocoo() if symmetric else matrix
    scipy.io.mmwrite(tmp_path / "a.mtx", matrix.toarray() if dense else matrix)
    expected = reference.pagerank(matrix.row, matrix.col, 5, matrix.data)
    check(hl.graph.read(tmp_path / "a.mtx"), range(1, 6), expected)


def test_dimacs_arcs_and_edges(read):
    arcs = "c roads\np sp 4 5\nc\nn 1 s\n" + rows("a {s} {t} {w}\nc 1 2 3\n", range(1, 5))
    check(read(arcs), range(1, 5), WEIGHTED)
    check(read(arcs, weighted=False), range(1, 5), PLAIN)
    edges = "p edge 4 5\n" + rows("e {s} {t}\n", range(1, 5))
    check(read(edges), range(1, 5), reference.pagerank(SRC + DST, DST + SRC, 4))


def galois(version=1, padding=4, data="<i4", n=4, m=5, ends=(2, 3, 4, 5), targets=DST):
    values = np.array([3, 8, 4, 2, 16], data)
    body = np.array(ends, "<u8").tobytes() + np.array(targets, f"<u{4 * version}").tobytes()
    header = struct.pack("<4Q", version, values.itemsize, n, m)
    return header + body + bytes(padding) + values.tobytes()


@pytest.mark.parametrize(
    ("version", "padding", "data"), [(1, 4, "<i4"), (1, 4, "<f8"), (2, 0, "<f4"), (2, 8, "<u2")]
)
def test_galois_versions(read, version, padding, data):
    check(read(galois(version, padding, data)), range(4), PLAIN)
    check(read(galois(version, padding, data), weight_dtype=data), range(4), WEIGHTED)


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        (f"{MTX} real general\n2 2 2\n1 2 1\n", {}, "line 2: it promises 2 entries, but 1 follow"),
        (f"{MTX} real general\n2 2 {10**18}\n1 2 1\n", {}, "but 1 follow"),
        (f"{MTX} real general\n{10**12} {10**12} 1\n1 2 1\n", {}, "line 2: it claims"),
        (f"{MTX} real general\n{10**9} {10**9} 1\n1 2 1\n", {}, "for only 1 edges"),
        (f"{MTX} real general\n2 3 1\n1 2 1\n", {}, "square, not 2 by 3"),
        (f"{MTX} real general\n-2 -2 1\n", {}, "line 2: .* sizes"),
        (f"{MTX} real general\n2 2 1\n0 2 1\n", {}, "line 3: '0' is not from 1 to 2"),
        (f"{MTX} real general\n2 2 1\n1 2 -1\n", {}, "line 3: '-1' .*weighted=False"),
        (f"{MTX} complex general\n2 2 1\n1 2 1 1\n", {}, "weighted=False"),
        (f"{MTX} pattern general\n2 2 1\n1 2\n", {"weighted": True}, "no weights"),
        (f"{MTX} pattern general\n2 2 1\n1 2\n", {"labels": "text"}, "no use for labels"),
        ("%%MatrixMarket matrix array real general\n999999 999999\n1\n", {}, "but 1 follow"),
        ("2 2 1\n1 2\n", {"name": "a.mtx"}, "line 1: .* banner"),
        ("p sp 2 2\na 1 2 1\n", {}, "line 1: it promises 2 entries"),
        ("p sp 2 2\na 1 2 1\na 1 3 1\n", {}, "line 3: '3' is not from 1 to 2"),
        ("p sp 2 2\na 1 2 1\nx 1 2 1\n", {}, "line 3: 'x' stands where 'a' should"),
        (f"p sp {10**20} 1\na 1 2 1\n", {}, "line 1: it claims"),
        ("a 1 2 1\n", {"name": "a.gr"}, "line 1: .* problem line"),
        (galois()[:20], {}, "too few"),
        (galois()[:-1], {}, "claims 4 vertices and 5 edges"),
        (galois(n=2**60), {}, "claims 1152921504606846976 vertices"),
        (galois(m=2**63), {}, "bytes follow"),
        (galois(ends=(2, 1, 4, 5)), {}, "offsets must rise"),
        (galois(targets=[1, 2, 2, 0, 77]), {}, "77"),
        (galois(), {"weighted": True}, "weight_dtype='int32'"),
        (b"\3" + galois()[1:], {"format": "galois"}, "version 3"),
    ],
)
def test_damaged_and_absurd_headers(read, contents, options, message):
    with pytest.raises(ValueError, match=message):
        read(contents, **options)
