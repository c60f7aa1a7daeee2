"""Files that say what they are, or that only look like plain edge lists."""

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse

import hiplet as hl
from hiplet import reference

THIRDS = [1 / 3] * 3
STAR = [0.4865, 0.2568, 0.2568]


@pytest.fixture
def read(tmp_path):
    def from_lines(lines, name="graph.txt", **options):
        (tmp_path / name).write_text(lines.replace(" / ", "\n") + "\n")
        return hl.graph.read(tmp_path / name, **options)

    return from_lines


def check(graph, ids, ranks):
    assert graph.ids.tolist() == list(ids)
    np.testing.assert_allclose(hl.graph.pagerank(graph).ranks, ranks, atol=1e-4)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_what_networkx_writes(tmp_path, delimiter):
    graph = nx.DiGraph()
    graph.add_edge(1, 2, weight=3, color="red")
    graph.add_edge(1, 3, note="it's {odd}, 'weight' 9", at=(1, 2), weight=np.float64(0.5))
    graph.add_edges_from([(2, 3), (3, 1)])
    nx.write_edgelist(graph, path := tmp_path / "graph.txt", delimiter=delimiter)
    check(hl.graph.read(path), [1, 2, 3], [0.3878, 0.2148, 0.3974])
    expected = reference.pagerank([0, 0, 1, 2], [1, 2, 2, 0], 3, [3, 0.5, 1, 1])
    check(hl.graph.read(path, weighted=True), [1, 2, 3], expected)


def test_networkx_grids(tmp_path):
    grid = nx.grid_2d_graph(2, 3)
    nx.write_edgelist(grid, tmp_path / "grid.txt")
    nx.write_adjlist(grid, tmp_path / "grid.adjlist")
    for path in tmp_path.iterdir():
        ranks = nx.pagerank(grid, tol=1e-9).values()
        check(hl.graph.read(path, directed=False), map(str, grid), list(ranks))


@pytest.mark.parametrize(
    ("lines", "options", "ids", "ranks"),
    [
        ('1,2,"x; y" / 2,3,"x; z" / 3,1,"x; y"', {}, [1, 2, 3], THIRDS),
        ('from,to,note / 1,2,"x; y" / 2,3,"x; z" / 3,1,"x; y"', {}, [1, 2, 3], THIRDS),
        ("1,2,x;y / 2,3,x;z / 3,1,x;y", {}, [1, 2, 3], THIRDS),
        ('1 2 "x,y" / 2 3 "x,z" / 3 1 "x,y"', {}, [1, 2, 3], THIRDS),
        ("a;b;1,5 / b;c;2,5 / c;a;1,5", {}, "abc", THIRDS),
        ("Lee, A;Ng, B / Ng, B;Lee, A", {}, ["Lee, A", "Ng, B"], [0.5, 0.5]),
        ("Route 6,Route 7 / Route 7,Route 6", {}, ["Route 6", "Route 7"], [0.5, 0.5]),
        ("(0, 0) (1, 0) 2.0 / (1, 0) (0, 0) 2.0", {}, ["(0, 0)", "(1, 0)"], [0.5, 0.5]),
        ("f(a,b),[c,d] / [c,d],f(a,b)", {}, ["[c,d]", "f(a,b)"], [0.5, 0.5]),
        ("node1,node2 / node2,node1", {}, ["node1", "node2"], [0.5, 0.5]),
        ("node1,node2 / a,b / b,a", {}, "ab", [0.5, 0.5]),
        (":(,:) / :),:(", {}, [":(", ":)"], [0.5, 0.5]),
        ("% sym unweighted / 1 2 / 1 3", {}, [1, 2, 3], STAR),
        ("# Undirected graph: star.txt / # Nodes: 3 Edges: 2 / 1\t2 / 1\t3", {}, [1, 2, 3], STAR),
        ("Source,Target,Type / 1,2,Undirected / 1,3,Undirected", {}, [1, 2, 3], STAR),
        ("Source,Target,Type / 1,2,Undirected / 1,3,Directed / 3,1,Directed", {}, [1, 2, 3], STAR),
        ("Source,Target,Type / 1,2,road / 2,3,rail / 3,1,road", {}, [1, 2, 3], THIRDS),
        ("% sym unweighted / 1 2 / 2 3", {"directed": True}, [1, 2, 3], [0.1844, 0.3412, 0.4744]),
        ("from to / 1 10 20 / 2 20 30 / 3 30 10", {"header": True}, [10, 20, 30], THIRDS),
        ('"a","b" / "1",10,20 / "2",20,30 / "3",30,10', {"header": True}, [10, 20, 30], THIRDS),
        ("a -> b / b -> c / c -> a", {"columns": [0, 2]}, "abc", THIRDS),
        ("a b red / b c red / c a red", {}, "abc", THIRDS),
        ("1 2 1 / 2 3 1 / 3 1 1", {}, [1, 2, 3], THIRDS),
        ("0 1 1 / 1 0 0 / 1 0 0", {"format": "matrix"}, range(3), STAR),
        (";c;a;b / c;0;1;0 / a;1;0;1 / b;0;1;0", {"format": "matrix"}, "abc", STAR),
        (
            "p min 3 4 / n 1 5 / a 1 2 0 4 9 / a 1 3 0 4 -1 / a 2 1 0 2 1 / a 3 1 1 7 1",
            {},
            [1, 2, 3],
            STAR,
        ),
        ("1 2 1.0D+00 / 1 3 10.D-1 / 2 1 1d+0 / 3 1 5", {"weighted": True}, [1, 2, 3], STAR),
    ],
)
def test_layouts_that_the_evidence_settles(read, lines, options, ids, ranks):
    check(read(lines, **options), ids, ranks)


def test_two_id_spaces(read):
    ids = ["source 1", "source 2", "target 1", "target 2"]
    both_ways = reference.pagerank([0, 0, 1, 2, 3, 3], [2, 3, 3, 0, 0, 1], 4)
    check(read("% bip unweighted / 1 1 / 1 2 / 2 2"), ids, both_ways)
    one_way = reference.pagerank([0, 0, 1], [2, 3, 3], 4)
    check(read(":START_ID(User),:END_ID(Film) / 1,1 / 1,2 / 2,2"), ids, one_way)
    check(read("1 1 / 1 2 / 2 2", bipartite=True), ids, one_way)
    assert read("% bip unweighted / 1 1 / 1 2 / 2 2", bipartite=False).num_vertices == 2


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ("from to / 1 10 20 / 2 20 30 / 3 30 10", {}, "line 1: .*header=True or skip=1"),
        ("0 1 1 0 / 1 0 0 1 / 1 0 0 0 / 0 1 0 0", {}, "adjacency matrix .*format='matrix'"),
        ("0,2.5,1 / 2.5,0,7 / 1,7,0", {}, "adjacency matrix"),
        (",a,b / a,0,1 / b,1,0", {}, "adjacency matrix"),
        ("0 1 1 / 1 0 0", {"format": "matrix"}, "square, not 2 by 3"),
        (",a,b / b,0,1 / a,1,0", {"format": "matrix"}, "same distinct names"),
        ("a -> b / b -> c / c -> a", {}, r"'->' may be a target, .*columns=\(0, 2\)"),
        ("1 pp 2 / 2 pd 3 / 3 pp 1", {}, r"columns=\(0, 2\)"),
        ("a,b;c / b,c;a", {}, "delimiter=';' or delimiter=','"),
        ("1 2 a,b / 2 3 c,d", {}, "delimiter=',' or delimiter=' '"),
        ("(1, 2) / (2, 3)", {}, "one column"),
        ("Source,Target,Type / 1,2,Undirected / 1,3,Mutual", {}, "line 3: 'Mutual' is neither"),
        ("1 2 {'a': {'weight': 2}}", {"weighted": True}, "line 1: .* no weight that can be told"),
        ("*Vertices 4 / *Edges / 1 2 1 / 1 3 1", {}, "Pajek"),
        ("digraph G { / a -> b; / b -> a; / }", {}, "Graphviz"),
        ('[{"from": 1, "to": 2}, / {"from": 2, "to": 1}]', {}, "JSON"),
        ("a\tb c", {"format": "adjacency"}, r"delimiter='\\t' or delimiter=' '"),
    ],
)
def test_layouts_that_it_does_not(read, lines, options, message):
    with pytest.raises(ValueError, match=message):
        read(lines, **options)


@pytest.mark.parametrize(
    ("write", "name"),
    [(nx.write_pajek, "Pajek"), (nx.write_gml, "GML"), (nx.write_graphml, "GraphML")],
)
def test_other_formats_are_named(tmp_path, write, name):
    write(nx.path_graph(3), tmp_path / "graph")
    with pytest.raises(ValueError, match=f"is in the {name}.* format"):
        hl.graph.read(tmp_path / "graph")


@pytest.mark.parametrize(
    ("lines", "ids"),
    [
        ("New York\tParis", ["New York", "Paris"]),
        ("Paris\tNew York / New York\tParis", ["New York", "Paris"]),
        ("Paris,New York / New York,Paris", ["New York", "Paris"]),
        ("Paris\tNew York\tRome", ["New York", "Paris", "Rome"]),
        ("a\tb c / b\tc / c\ta", ["a", "b", "c"]),
        ("1\t2 3", [1, 2, 3]),
    ],
)
def test_spaces_in_an_adjacency_list(read, lines, ids):
    assert read(lines, "graph.adj").ids.tolist() == ids


@pytest.mark.parametrize("pair", [("Zo\u00eb", "Zoe\u0308"), ("A B", "A\u00a0B")])
def test_labels_that_look_alike_stay_apart_with_a_warning(tmp_path, pair):
    (tmp_path / "graph.csv").write_text("from,to\n{},{}\n".format(*pair), "utf-8")
    with pytest.warns(UserWarning, match="look alike"):
        assert hl.graph.read(tmp_path / "graph.csv").ids.tolist() == sorted(pair)


def test_unsigned_integers_that_scipy_writes(tmp_path):
    matrix = scipy.sparse.coo_array(np.array([[0, 1, 3], [1, 0, 0], [2, 0, 0]], np.uint64))
    scipy.io.mmwrite(path := tmp_path / "a.mtx", matrix)
    assert "unsigned-integer" in path.read_text()
    check(
        hl.graph.read(path), [1, 2, 3], reference.pagerank(matrix.row, matrix.col, 3, matrix.data)
    )


@pytest.mark.parametrize(
    ("field", "label"),
    [('"x"', "x"), ('"x,y"', "x,y"), ('","', ","), ('"""x"""', '"x"'), ('"x / y"', "x\ny")],
)
def test_a_quoted_field_among_ones_that_are_only_wrapped(read, field, label):
    graph = read(f'"from","to" / "a","b" / "b",{field} / {field},a')
    check(graph, sorted(["a", "b", label]), THIRDS)


def test_the_first_of_faults_in_two_blocks_is_named(read):
    edges = " / ".join(["1 2"] * 10_000)
    with pytest.raises(ValueError, match="line 10001: 'x' is not an integer"):
        read(f"{edges} / 1 x / {edges} / \0")
