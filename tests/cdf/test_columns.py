"""Lists, masked arrays and the columns of pandas, Polars and Arrow, as arguments."""

import bisect
import datetime
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal
from processes import run

import hiplet as hl
from hiplet.cdf import Index, Model
from hiplet.graph import Graph
from hiplet.random import Generator

BIG = 2**60


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OnlyArrow:
    def __init__(self, array):
        self.__arrow_c_array__ = array.__arrow_c_array__


def containers(values, missing):
    """The same column in every form that can hold it."""
    arrow = pa.array(values, mask=missing)
    chunks = pa.chunked_array([arrow[:1], arrow[1:1], arrow[1:]], arrow.type)
    listed = [None if gone else value for value, gone in zip(values, missing, strict=True)]
    yield from (arrow, chunks, OnlyArrow(arrow), pl.Series(arrow), listed)
    yield pl.concat([pl.Series(arrow[:1]), pl.Series(arrow[1:])], rechunk=False)
    yield np.ma.MaskedArray(values, missing)
    yield pd.Series(arrow, dtype=pd.ArrowDtype(arrow.type), index=np.arange(len(values))[::-1])
    if values.dtype.kind in "iu":
        nullable = pd.arrays.IntegerArray(values, missing)
        yield from (nullable, pd.Series(nullable), pd.Index(nullable), arrow.dictionary_encode())
        yield [None if one is None else int(one) for one in listed]
        yield pd.Series([pd.NA if one is None else int(one) for one in listed], dtype=object)
    if values.dtype.kind == "M":
        yield arrow.cast(pa.timestamp(arrow.type.unit, "Asia/Tokyo"))
    if not missing.any():
        yield from (values, pd.Series(values), pd.Index(values), tuple(values))
        if values.dtype.kind in "iuf":
            yield OnlyDLPack(values)


@pytest.mark.parametrize("dtype", ["i1", "i4", "i8", "u8", "f4", "f8", "?", "M8[ns]", "m8[us]"])
@settings(max_examples=20)
@given(data=st.data(), descending=st.booleans(), has_nulls=st.booleans())
def test_no_container_changes_a_sort(dtype, data, descending, has_nulls):
    values = data.draw(arrays.arrays(dtype, st.integers(1, 12)))
    missing = data.draw(arrays.arrays(bool, len(values))) & has_nulls
    if values.dtype.kind in "mM":
        missing |= np.isnat(values)
    numbers = (values.view("i8") if values.dtype.kind in "mM" else values).tolist()
    last = [i for i, number in enumerate(numbers) if missing[i] or number != number]
    known = [i for i in range(len(values)) if i not in last]
    order = sorted(known, key=numbers.__getitem__, reverse=descending)
    for keys in containers(values, missing):
        assert hl.argsort(keys, descending=descending).tolist() == order + last, type(keys)
        ordered, rows = hl.sort_pairs(keys, np.arange(len(values)), descending=descending)
        assert rows.tolist() == order + last
        for result in (ordered, hl.sort(keys, descending=descending)):
            assert list(result[: len(order)]) == list(values[order]), type(keys)
            tail = result[len(order) :]
            assert (tail.mask if np.ma.isMA(tail) else np.isnan(tail)).all()


def test_a_null_comes_last_and_rounds_nothing(device):
    keys = pd.Series([BIG + 3, None, BIG + 1, BIG + 2], dtype="Int64")
    assert hl.argsort(keys, device=device).tolist() == [2, 3, 0, 1]
    ordered = hl.sort(keys, device=device)
    assert ordered.tolist() == [BIG + 1, BIG + 2, BIG + 3, None]
    index = Index(ordered, device=device)
    assert len(index) == 4
    assert index.searchsorted(keys).tolist() == [2, 3, 0, 1]
    assert index.searchsorted(keys, "right").tolist() == [3, 4, 1, 2]
    assert index.searchsorted([np.inf, np.nan], "right").tolist() == [3, 4]
    out = hl.empty(4, np.int64, device=device)
    assert hl.argsort(keys, out=out).numpy().tolist() == [2, 3, 0, 1]
    with pytest.raises(TypeError, match="nulls"):
        hl.sort(keys, out=out)
    with pytest.raises(ValueError, match="key 1 is one"):
        Index(keys)


@pytest.mark.parametrize(
    ("column", "low", "high"),
    [
        (pd.array([BIG + 1, None, BIG, None, BIG + 1]), BIG, BIG + 1),
        (pl.Series([True, None, False, None, True]), False, True),
        (pl.Series(["L", None, "S", None, "L"], dtype=pl.Enum(["S", "M", "L"])), "S", "L"),
    ],
    ids=["integers", "bools", "categories"],
)
def test_topk_and_unique_follow_the_sort(column, low, high):
    def lists(arrays):
        return [one.tolist() for one in arrays]

    assert lists(hl.topk(column, 4)) == [[high, high, low, None], [0, 4, 2, 1]]
    assert lists(hl.topk(column, 2, largest=False)) == [[low, high], [2, 0]]
    assert lists(hl.topk(column[1:2], 1)) == [[None], [0]]
    with pytest.raises(ValueError, match="k must be from 0 to 5"):
        hl.topk(column, 6)
    found = lists(hl.unique(column, True, True, True))
    assert found == [[low, high, None], [2, 0, 1], [1, 2, 0, 2, 1], [1, 2, 2]]
    apart = lists(hl.unique(column, True, True, True, equal_nan=False))
    assert apart == [[low, high, None, None], [2, 0, 1, 3], [1, 2, 0, 3, 1], [1, 2, 1, 1]]
    assert lists(hl.unique(column[::2], return_counts=True)) == [[low, high], [1, 2]]


def test_null_queries_among_floats():
    index = Index([1.0, 2.0, np.nan])
    assert index.searchsorted(pl.Series([None, 2.0])).tolist() == [2, 1]
    assert index.searchsorted(pl.Series([None, 2.0]), "right").tolist() == [3, 2]


def test_ordered_categories_keep_their_order():
    keys = pd.Categorical([1, 2, 3], categories=[3, 1, 2], ordered=True)
    for column in (keys, pd.Series(keys), pd.CategoricalIndex(keys), pa.array(keys)):
        assert hl.argsort(column).tolist() == [2, 0, 1]
    assert hl.argsort(keys.as_unordered()).tolist() == [0, 1, 2]
    sizes = pl.Series(
        ["large", None, "small", "medium"], dtype=pl.Enum(["small", "medium", "large"])
    )
    assert hl.sort(sizes).tolist() == ["small", "medium", "large", None]
    index = Index(sizes.sort(nulls_last=True))
    assert index.searchsorted(["large", "small", None]).tolist() == [2, 0, 3]
    with pytest.raises(ValueError, match="huge is not one of"):
        index.searchsorted("huge")
    with pytest.raises(TypeError, match="pass their codes"):
        Model.fit(keys)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_of_values_keeps_its_ids(frame):
    _, rows = hl.sort_pairs([2, 1], frame({"id": [BIG + 1, BIG + 3], "x": [0.5, 1.5]}))
    assert rows.tolist() == [[BIG + 3, 1.5], [BIG + 1, 0.5]]
    _, rows = hl.sort_pairs([2, 1], frame({"id": [1, 3], "x": [0.5, 1.5]}))
    assert_array_equal(rows, np.array([[3, 1.5], [1, 0.5]]), strict=True)
    with pytest.raises(TypeError, match=f"float64 would round {BIG + 1}"):
        hl.asarray(frame({"id": [BIG + 1], "x": [0.5]}))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frames_columns_are_the_keys_of_lexsort(frame):
    assert hl.lexsort(frame({"price": [5.0, 9.0, 3.0], "day": [2, 1, 2]})).tolist() == [1, 2, 0]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_sorting_a_mixed_frame_says_how_to_sort_its_rows(frame):
    for call in (hl.sort, hl.argsort):
        with pytest.raises(ValueError, match="argsort of a column"):
            call(frame({"name": ["b", "a"], "age": [3, 1]}))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_in_place_of_its_only_column(frame, recwarn):
    table = frame({"age": [3, 1]})
    assert hl.sort(table, axis=0).tolist() == [[1], [3]]
    assert hl.sort(table["age"]).tolist() == hl.unique(table).tolist() == [1, 3]
    assert not recwarn
    for call in (hl.sort, hl.argsort, lambda keys: hl.topk(keys, 1)):
        with pytest.warns(UserWarning, match="pass the column itself") as seen:
            call(table)
        assert seen[0].filename == __file__


def test_an_expression_in_place_of_a_column():
    with pytest.raises(TypeError, match="pass the column itself"):
        hl.sort(pl.col("age"))


def test_a_lazy_frame_must_be_collected():
    columns = {"collect": [0, 1], "to": [1, 0]}
    for call in (hl.sort, hl.lexsort, lambda table: Graph.from_frame(table, *columns)):
        with pytest.raises(TypeError, match=r"LazyFrame holds no data yet: call its collect\(\)"):
            call(pl.LazyFrame(columns))
    assert Graph.from_frame(pd.DataFrame(columns), *columns).num_edges == 2


@pytest.mark.parametrize(
    "groups",
    [
        pd.DataFrame({"a": [1, 1], "b": [2, 3]}).groupby("a"),
        pd.DataFrame({"a": [1, 1], "b": [2, 3]}).groupby("a")["b"],
        pl.DataFrame({"a": [1, 1], "b": [2, 3]}).group_by("a"),
    ],
    ids=["pandas frame", "pandas column", "polars"],
)
def test_groups_must_be_aggregated(groups):
    for call in (hl.sort, hl.lexsort, lambda table: Graph.from_frame(table, "a", "b")):
        with pytest.raises(TypeError, match=r"GroupBy holds no data yet: call its agg\(\)"):
            call(groups)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_in_place_of_its_name(frame):
    table = frame({"a": [0, 1], "b": [1, 0]})
    with pytest.raises(TypeError, match="must be given by its name"):
        Graph.from_frame(table, table["a"], table["b"])


def test_from_a_frame_of_edges_to_ranks_each_error_names_the_next_step():
    edges = pd.DataFrame({"a": [0, 1], "b": [1, 0]}).set_index("a")
    with pytest.raises(TypeError, match=r"not DataFrame: make one with Graph\.from_frame"):
        hl.graph.pagerank(edges)
    with pytest.raises(ValueError, match=r"named 'a': that is its index, which reset_index\(\)"):
        Graph.from_frame(edges, "a", "b")
    result = hl.graph.pagerank(Graph.from_frame(edges.reset_index(), "a", "b"))
    assert repr(result).startswith("<hiplet.graph.PageRank of 2 vertices, within ")


def test_a_frames_index_is_not_data():
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4]}, index=[7, 5])
    for one in (frame, frame.astype({"a": "Int32"})):
        assert hl.asarray(one).numpy().tolist() == [[1, 3], [2, 4]]


def test_values_may_be_text_with_nulls():
    _, names = hl.sort_pairs(hl.asarray([3, 1, 2]), pd.Series(["Cy", "Ada", None]))
    assert names.tolist() == ["Ada", None, "Cy"]


@pytest.mark.parametrize(
    "keys", [["b", "a"], np.array([b"b", b"a"]), np.array(["b", "a"], "T"), pd.Series(["b", "a"])]
)
def test_text_is_refused_where_its_order_is_not_enough(keys):
    for call in (Index, Model.fit, lambda keys: hl.quantile(keys, 0.5)):
        with pytest.raises(TypeError, match=r"the codes that numpy\.unique gives"):
            call(keys)


@pytest.mark.parametrize(
    "column", [list, pd.Series, pd.Categorical, pl.Series, pa.array, lambda x: np.array(x, object)]
)
def test_text_sorts_by_code_point(column):
    keys = column(["é", "a", None, "Z", "", "a"])
    assert hl.sort(keys).tolist() == ["", "Z", "a", "a", "é", None]
    assert hl.argsort(keys, descending=True).tolist() == [0, 1, 5, 3, 4, 2]
    assert hl.sort_pairs(keys, np.arange(6))[1].tolist() == [4, 3, 1, 5, 0, 2]
    assert hl.lexsort([-np.arange(6), keys]).tolist() == [4, 3, 5, 1, 0, 2]
    assert hl.topk(keys, 2)[0].tolist() == ["é", "a"]
    values, counts = hl.unique(keys, return_counts=True)
    assert (values.tolist(), counts.tolist()) == (["", "Z", "a", "é", None], [1, 1, 2, 1, 1])
    assert hl.sort(keys[:0]).tolist() == []


@pytest.mark.parametrize("dtype", ["U2", "S2", "T"])
def test_arrays_of_text(dtype):
    keys = np.array(["b", "ab", "a", "b"], dtype)
    assert hl.sort(keys).tolist() == sorted(keys.tolist())
    assert hl.unique(keys, return_inverse=True)[1].tolist() == [2, 1, 0, 2]


def test_what_has_no_order_is_refused_before_its_nulls():
    keys = pl.Series([datetime.time(9), None])
    for call in (hl.sort, hl.unique, Model.fit, lambda keys: hl.lexsort([keys])):
        with pytest.raises(TypeError, match="dtype object, here of time:"):
            call(keys)


def test_lists_are_never_rounded():
    with pytest.raises(TypeError, match=f"would round {2**53 + 1}: pass"):
        hl.argsort([2**53 + 1, 2**53, 0.5])
    with pytest.raises(TypeError, match=f"would round {BIG + 1}"):
        hl.asarray([np.array([BIG + 1]), np.array([0.5])])
    assert hl.argsort([2**53, 3, 0.5]).tolist() == [2, 1, 0]
    assert hl.sort([np.uint64(BIG + 1), np.int64(-1)]).tolist() == [-1, BIG + 1]
    with pytest.raises(TypeError, match="index 1, 0"):
        hl.asarray([np.ones(2), np.ma.masked_less([0, 1], 1)])


def test_times_with_a_zone():
    # The clocks went back in between, so the later instant has the earlier time of day.
    keys = pd.to_datetime(["2024-10-27T01:10Z", "2024-10-27T00:50Z"]).tz_convert("Europe/Paris")
    for column in (keys, pd.Series(keys), list(keys), list(keys.to_pydatetime())):
        assert hl.argsort(column).tolist() == [1, 0]
    index = Index(keys[::-1])
    assert index.searchsorted(keys[0]) == 1
    assert index.searchsorted(keys[0] + pd.Timedelta(1, "ns")) == 2
    with pytest.warns(UserWarning, match="taken for UTC"):
        assert index.searchsorted(datetime.date(2024, 10, 27)) == 0
    assert index.searchsorted(np.datetime64("2024-10-27T01:00")) == 1
    assert hl.searchsorted(hl.sort(keys), keys).tolist() == [1, 0]


@pytest.mark.parametrize(
    "form",
    [pd.Index, pd.Series, pd.Categorical, list, pl.Series, pa.array, lambda x: x.to_pydatetime()],
)
def test_searching_times_with_a_zone_for_those_without_warns(form):
    local = pd.date_range("2024-03-31T04:00", periods=3, freq="h")
    zoned = local.tz_localize("Europe/Paris")
    for queries in (form(local), local[1], [zoned[0], local[1]], pl.Series(local).dt.date()):
        with pytest.warns(UserWarning, match="taken for UTC"):
            hl.searchsorted(form(zoned), queries)
    with pytest.warns(UserWarning, match="taken for UTC"):
        assert hl.searchsorted(form(local), form(zoned), sorter=[0, 1, 2]).tolist() == [0, 0, 0]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert hl.searchsorted(form(zoned), [zoned[1], pd.NaT]).tolist() == [1, 3]
        assert hl.searchsorted(form(local), form(local)).tolist() == [0, 1, 2]


def test_a_sorter_keeps_categories_in_order_and_nulls_last(device):
    for categories in ([3, 2, 1], ["S", "M", "L"]):
        keys = pd.Series(pd.Categorical.from_codes([2, -1, 0, 1], categories, ordered=True))
        order = hl.asarray(hl.argsort(keys), device=device)
        found = hl.searchsorted(keys, [*categories, None], sorter=order, device=device)
        assert hl.asarray(found).numpy().tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("form", [list, pl.Series, pa.array, pd.array])
def test_taking_text_and_nulls(device, form):
    order = hl.asarray([2, 1, -3], device=device)
    assert hl.take(form(["b", "a", "c"]), [2, 0]).tolist() == ["c", "b"]
    for values in (["b", None, "c"], [2**60 + 1, None, 7]):
        assert hl.take(form(values), order).tolist() == values[::-1]
        assert hl.take(form(values), 9, mode="clip") == values[2]
        with pytest.raises(IndexError, match="of length 3"):
            hl.take(form(values), [3])
    with pytest.raises(TypeError, match="can't be taken into out"):
        hl.take(form([1, None]), [0], out=np.zeros(1, int))


def test_a_finer_unit_than_the_keys():
    index = Index(np.array([1, 2, 3], "M8[us]"))
    assert index.searchsorted(np.datetime64(2000, "ns")) == 1
    assert index.searchsorted(np.datetime64(2001, "ns")) == 2
    months = Index(np.array(["2024-02", "2024-03"], "M8[M]"))
    assert months.searchsorted(
        np.array(["2024-02-29", "2024-03-01"], "M8[h]"), "right"
    ).tolist() == [1, 2]
    with pytest.raises(TypeError, match="month has no fixed length"):
        Index(np.array([1], "m8[M]")).searchsorted(np.timedelta64(1, "D"))
    with pytest.raises(TypeError, match="can't be searched for int64"):
        index.searchsorted(2)


ATTOSECONDS = {"W": 604800 * 10**18, "s": 10**18, "25ms": 25 * 10**15, "ns": 10**9, "as": 1}
TICKS = st.lists(st.integers(-(2**63) + 1, 2**63 - 1) | st.integers(-50, 50), max_size=8)


@settings(max_examples=150)
@given(
    units=st.lists(st.sampled_from([*ATTOSECONDS]), min_size=2, max_size=2), keys=TICKS, asked=TICKS
)
def test_any_two_units_compare_exactly(units, keys, asked):
    index = Index(np.array(sorted(keys), np.int64).view(f"M8[{units[0]}]"))
    queries = np.array(asked, np.int64).view(f"M8[{units[1]}]")
    instants = sorted(key * ATTOSECONDS[units[0]] for key in keys)
    for side, search in (("left", bisect.bisect_left), ("right", bisect.bisect_right)):
        expected = [search(instants, ticks * ATTOSECONDS[units[1]]) for ticks in asked]
        assert index.searchsorted(queries, side).tolist() == expected


@pytest.mark.parametrize(
    "column",
    [
        np.ma.masked_equal([1, 2], 2),
        np.ma.masked_equal([1.0, 2.0], 2),
        pd.array([1, None]),
        pl.Series([1.0, None]),
        pa.array([1, None]),
        [1, None],
    ],
    ids=lambda column: type(column).__name__,
)
def test_elsewhere_a_null_is_refused_by_name(column):
    stencil = hl.stencil.Stencil("next.u = u(0);", {"u": np.float64})
    for name, call in {
        "weights": lambda: Graph.from_edges([0, 1], [1, 0], column),
        "loc": lambda: Generator(1).normal(column),
        "high": lambda: Generator(1).integers(0, column),
        "p": lambda: Model([0, 1]).quantile(column),
        "u": lambda: stencil.run(column),
        "values": lambda: hl.asarray(column),
    }.items():
        with pytest.raises(TypeError, match=f"^{name} must have no null .* index 1: fill or drop"):
            call()


def test_whole_floats_count_as_integers_in_draws():
    assert Generator(1).binomial(1e6, 0.5) == Generator(1).binomial(10**6, 0.5)
    assert_array_equal(Generator(1).integers(0, 1e6, 9), Generator(1).integers(0, 10**6, 9))
    assert_array_equal(Generator(1).integers([1.0, 5.0], 9), Generator(1).integers([1, 5], 9))
    with pytest.raises(TypeError, match=r"n must be an integer, not 2\.5"):
        Generator(1).binomial(2.5, 0.5)


def test_a_permutation_keeps_nulls_and_large_integers():
    shuffled = Generator(1).permutation(pd.array([BIG + 1, None, BIG + 3]))
    assert set(shuffled.tolist()) == {BIG + 1, None, BIG + 3}


@pytest.mark.parametrize("call", [hl.sort, hl.argsort, lambda keys: hl.sort_pairs(keys, keys)])
def test_too_many_keys_are_refused_before_memory_is_taken(call):
    keys = np.broadcast_to(np.int8(0), 2**33 + 1)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"at most 2\^33"):
            call(keys)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def test_arrays_and_lists_need_no_other_library():
    code = """
    hl.sort([2, None, 1.5]), hl.graph.pagerank(hl.graph.Graph.from_edges([0], [1]))
    print({"pyarrow", "pandas", "polars"} & set(sys.modules))"""
    assert run(code) == "set()"
