import csv
import gzip
import io
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import run

from hiplet.cdf import read_keys


@pytest.fixture
def read(tmp_path):
    def from_contents(contents, name="keys.txt", **options):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_keys(tmp_path / name, **options)

    return from_contents


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def sosd(keys, dtype):
    return np.array(len(keys), "<u8").tobytes() + np.array(keys, dtype).tobytes()


def same(keys, expected):
    np.testing.assert_array_equal(keys, expected, strict=True)
    assert keys.flags.writeable


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1250.5\n-2\n3e2", {}),
        ("\ufeff1250.5\r\n\r\n\u22122\r\n  +300. \r\n", {}),
        ("Prices in May\n\nunit price\n1250.5\n# none today\n-2\n300\n", {}),
        ("1250,5\n-2\n300\n", {"decimal": ","}),
        (",price\n0,1250.5\n1,-2\n2,300\n", {}),
        ('Prices,\nname,price\n"Lee, A",1250.5\n5" disk,-2\n,300\n,\n', {"column": "price"}),
        ("name;Price\na;1250,5\nb;-2\nc;300\n", {"column": "price", "decimal": ","}),
        ("a b\t1250.5\nc d\t-2\ne f\t300\n", {"column": 1}),
        ("# time price\n0 1250.5\n1 -2\n2 300\n", {"column": "price"}),
        ("name,2023,2024\na,1,1250.5\nb,1,-2\nc,1,300\n", {"column": "2024"}),
    ],
)
def test_text_as_people_save_it(read, text, options):
    same(read(text, **options), np.array([1250.5, -2, 300]))


@pytest.mark.parametrize("lead", [0, 100_000])
@pytest.mark.parametrize(
    ("keys", "dtype"),
    [
        ([2**62 + 1, -(2**63), 2**63 - 1], np.int64),
        ([2**53 + 1, 2**64 - 1], np.uint64),
        ([2**60, 0.1, 1e300, np.inf, np.nan], np.float64),
    ],
)
def test_the_dtype_holds_every_key_wherever_it_comes(read, lead, keys, dtype):
    keys = [12345] * lead + keys + [12345] * lead
    same(read("\n".join(map(str, keys))), np.array(keys, dtype))


@pytest.mark.parametrize("gap", [0, 200_000])
@pytest.mark.parametrize(
    ("first", "last"), [(2**53 + 1, 0.5), (0.5, 2**53 + 1), (-1, 2**63), (2**63, -1), (1, 2**64)]
)
def test_no_integer_is_rounded_unless_asked(read, gap, first, last):
    text = "\n".join(map(str, [first, *[123] * gap, last]))
    with pytest.raises(ValueError, match="dtype='float64'"):
        read(text)
    assert read(text, dtype="float64")[[0, -1]].tolist() == [float(first), float(last)]


@given(
    st.lists(st.tuples(st.text('ab ,;"\n\t5', max_size=4), st.floats()), min_size=1, max_size=9),
    st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes(read, rows, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("name", "key"), *rows])
    keys = read(text.getvalue(), column="key", delimiter=delimiter)
    same(keys, np.array([key for _, key in rows]))


@pytest.mark.parametrize(
    ("text", "times"),
    [
        (
            "time\n2024-03-05T10:00:00Z\n2023-11-21T01:00:00+01:00",
            ["2024-03-05T10:00:00", "2023-11-21"],
        ),
        ("2024-03-05\n9999-12-31", ["2024-03-05", "9999-12-31"]),
        (
            "2024-03-05\n" * 9000 + "2024-03-05 10:00:00.123456789",
            ["2024-03-05"] * 9000 + ["2024-03-05T10:00:00.123456789"],
        ),
    ],
    ids=["zones", "days", "a finer unit far down"],
)
def test_times(read, text, times):
    same(read(text), np.array(times, "M8"))


@pytest.mark.parametrize(
    "name", ["zeros", "zeros.bin", "zeros_uint64", "zeros.parquet", "bomb.npy.gz", "zeros.txt.gz"]
)
def test_a_huge_file_of_nothing_is_refused_in_little_memory(tmp_path, name):
    with open(tmp_path / name, "wb") as file:
        if name.endswith(".gz"):
            file.write(gzip.compress(npy(np.arange(9))) * name.startswith("bomb"))
            file.write(gzip.compress(bytes(1 << 24)) * 256)
        else:
            file.truncate(4 << 30)
    code = """
    for read in (hl.cdf.read_keys, hl.graph.read):
        try:
            read(sys.argv[1])
        except ValueError:
            print("refused")
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
    *outcomes, kilobytes = run(code, tmp_path / name, HIPLET_DEVICE="cpu").split()
    assert outcomes == ["refused"] * 2
    assert int(kilobytes) < 500_000


def test_binary_formats(read):
    keys = np.array([2**64 - 1, 2**53 + 1, 7], np.uint64)
    same(read(npy(keys), "any name"), keys)
    same(read(gzip.compress(npy(keys)), "keys.npy.gz"), keys)
    same(read(npy(np.asfortranarray(np.stack([keys // 2, keys], 1))), column=1), keys)
    same(read(keys.tobytes(), "keys.bin", dtype="uint64"), keys)
    same(read(sosd(keys, "<u8"), "books_200M_uint64"), keys)
    same(read(sosd([5, 6, 7], "<u4"), format="sosd"), np.array([5, 6, 7], np.uint32))


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        ("", {}, "no rows"),
        ("a,b\n1,2\n", {}, r"2 columns: 'a', 'b' \(try column=...\)"),
        ("1,5\n2,5\n", {}, "column=... or decimal=','"),
        ("k\n1\n2,000\n3\n", {}, "line 3: '2,000' is not a plain number"),
        ('1.5\n2.5\n"1,250.75"\n', {}, "line 3: '1,250.75' is not a plain number$"),
        ("1.5\n2,5\n", {"decimal": ","}, r"line 1: '1.5' .*decimal='\.'"),
        ("NA\n1\n2\n", {}, "line 1: 'NA' is not"),
        ("#DIV/0!\n1\n2\n", {}, "line 1: '#DIV/0!' is not"),
        ("12x\n1\n2\n", {}, "line 1: '12x' is not"),
        ("k\n1\n#N/A\n2\n", {}, "line 3: '#N/A' is not"),
        ("1\n1_000\n", {}, "line 2: '1_000' is not"),
        ("1\n" + "9" * 500, {}, "line 2: '9999.* is too large"),
        ("0.5\n" + "9" * 5000, {"dtype": "f8"}, "line 2: '9999.* is too large"),
        ("day\n05/03/2024\n", {"header": True}, "line 2: '05/03/2024' may be a date"),
        ("1\n0x10\n", {}, "line 2: '0x10' is not"),
        ("2024-03-05\n2024-02-30\n2024-03-06\n", {}, "line 2: '2024-02-30' is no valid time"),
        ("2024-03-05\n05/03/2024\n", {}, "line 2: '05/03/2024' is not a date"),
        ("2024-03-05T10:00Z\n2024-03-05T10:00\n", {}, "line 2: .* having a time zone"),
        ("2024-03-05T10:00:01\n", {"dtype": "M8[m]"}, r"need datetime64\[s\]"),
        ("1\n1e999\n", {}, "line 2: '1e999' is too large"),
        ("a,b\nx,1\ny,\n", {"column": "b"}, "line 3: column 'b' is empty"),
        ("a,b\nx,1\nLee, A,2\nz,3\n", {"column": "b"}, "line 3: .* 2 fields, not 3"),
        ("a,b\nx,1\n#1 Main St,2\n", {"column": "b"}, "line 3: .* a comment or a row"),
        ("a,b\nx,1\ny,2\nTotal,3\n\n", {"column": "b"}, "line 4: .* a total"),
        ("a,a\n1,2\n", {"column": "a"}, "are all named 'a'"),
        ("1\n256\n", {"dtype": "uint8"}, "line 2: '256' is not from 0 to 255"),
        ("1\n2.5\n", {"dtype": "int32"}, "line 2: '2.5' is not an integer"),
        ("1\n1e39\n", {"dtype": "float32"}, "line 2: '1e39' is too large for float32"),
        (bytes(16), {"name": "keys.bin"}, "doesn't record the type"),
        (bytes(9), {"format": "raw", "dtype": "int32"}, "9 bytes are no whole number"),
        (sosd([5, 6], "<u8"), {"name": "keys.bin", "dtype": "u8"}, "format='sosd' or format='raw'"),
        (sosd([5, 6], "<u8")[:-8], {"name": "a_uint64"}, "counts 2 keys"),
        (b"\xff" * 16, {"format": "sosd"}, "counts 18446744073709551615 keys"),
        (npy(np.arange(9))[:-1], {}, r"promises int64 of shape \(9,\)"),
        (
            npy(np.arange(9)).replace(b"(9,), }" + b" " * 15, b"(9000000000000000,), }"),
            {},
            "promises",
        ),
        (npy(np.arange(9))[:40], {}, "no valid .npy header"),
        (npy(np.array([None])), {}, "holds object"),
        (npy(np.zeros((2, 2))), {}, "2 columns"),
        (npy(np.zeros(2)), {"dtype": "int64"}, "holds float64, not int64"),
    ],
)
def test_damaged_or_ambiguous_files(read, contents, options, message):
    with pytest.raises(ValueError, match=message):
        read(contents, **options)


def test_importing_hiplet_loads_no_heavy_library():
    code = "import sys, hiplet.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "pandas", "matplotlib", "networkx", "pyarrow"} & set(loaded)


@pytest.mark.parametrize("other", ["1.0", "(1.0"], ids=["by Arrow", "line by line"])
def test_a_lone_columns_quoted_null_is_no_blank_row(read, other):
    with pytest.raises(ValueError, match="line 4: column 'x' is empty"):
        read(f'x\n3.0\n\n""\n2.0\n{other}\n')


def test_a_column_that_is_headed_by_a_year(read):
    assert read("2023,2024\n1,2\n", header=True, column=2024).tolist() == [2]


def test_a_binary_format_is_named_where_text_is_expected(read):
    with pytest.raises(ValueError, match=r"it is in the \.npy format"):
        read(npy(np.arange(3)), format="text")
