"""How files are written, by the command and by `Model.save`."""

import contextlib
import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from processes import run

import hiplet as hl
from hiplet.cli import main

HIPLET = [sys.executable, "-m", "hiplet"]


@pytest.fixture(autouse=True)
def in_a_folder_with_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("keys.txt").write_text("3\n1\n2\n")
    Path("edges.csv").write_text("from,to\n007,=x\n=x,007\n")


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "link"])
@pytest.mark.parametrize("mode", ["ab", "r+b"])
def test_a_redirected_stream_keeps_what_it_held(name, mode):
    Path("log.txt").write_text("earlier\n")
    os.symlink("/dev/stdout", "link")
    with open("log.txt", mode, buffering=0) as log:
        log.seek(0, os.SEEK_END)
        subprocess.run([*HIPLET, "sort", "keys.txt", "-o", name], stdout=log, check=True)
        log.write(b"later\n")
    assert Path("log.txt").read_text() == "earlier\n1\n2\n3\nlater\n"


@pytest.mark.parametrize("nameless", [True, False])
def test_a_full_disk_leaves_the_older_model(nameless):
    hl.cdf.Model([1, 2]).save("model.npz")
    before = sorted(os.listdir())
    code = f"""
    import resource, signal
    if not {nameless}:
        os.O_TMPFILE = os.O_DIRECTORY  # which fails as a file system without nameless files does
    model = hl.cdf.Model(np.arange(9000), device="cpu")
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    try:
        model.save("model.npz")
    except OSError as error:
        print(error.filename)"""
    assert run(code) == "model.npz"
    assert hl.cdf.Model.load("model.npz").knots.tolist() == [1, 2]
    assert sorted(os.listdir()) == before


def test_a_file_keeps_its_mode_and_a_link_its_place():
    Path("real").touch(0o640)
    os.symlink("real", "link")
    hl.cdf.Model([1, 2]).save("link")
    assert (os.readlink("link"), stat.S_IMODE(os.stat("real").st_mode)) == ("real", 0o640)
    assert hl.cdf.Model.load("real").knots.tolist() == [1, 2]


def is_writing(process):
    links = Path(f"/proc/{process.pid}/fd").iterdir()
    return any(Path.cwd() == link.resolve().parent and link.stat().st_size for link in links)


@pytest.mark.parametrize(
    ("number", "nameless"),
    [(signal.SIGTERM, True), (signal.SIGTERM, False), (signal.SIGKILL, True)],
)
def test_a_signal_while_writing_leaves_nothing(number, nameless):
    if nameless:
        try:
            os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
        except OSError:
            pytest.skip("this file system has no nameless files")
    Path("out.txt").write_text("precious")
    before = sorted(os.listdir())
    code = f"import os; os.O_TMPFILE = os.O_TMPFILE if {nameless} else os.O_DIRECTORY\n"
    code += "from hiplet.cli import main; main('random normal --size 1G -o out.txt'.split())"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(FileNotFoundError):
                    if is_writing(process):
                        break
                time.sleep(0.05)
        finally:
            process.send_signal(number)
    assert process.returncode == (143 if number == signal.SIGTERM else -number)
    assert (sorted(os.listdir()), Path("out.txt").read_text()) == (before, "precious")


def test_the_suffix_decides_the_format():
    for name in ("r.parquet", "r.arrow", "r.csv.zst"):
        assert main(["pagerank", "edges.csv", "-o", name]) == 0
    ranks = {"id": ["007", "=x"], "rank": [0.5, 0.5]}
    assert pq.read_table("r.parquet").to_pydict() == ranks
    assert pa.ipc.open_file("r.arrow").read_all().to_pydict() == ranks
    assert Path("r.csv.zst").read_bytes().startswith(b"\x28\xb5\x2f\xfd")
    assert pyarrow.csv.read_csv("r.csv.zst")["rank"].to_pylist() == ranks["rank"]


@pytest.mark.parametrize(
    "name", ["k.parquet", "k.feather", "k.parquet.gz", "k.npy.zst", "k.lz4", "k.txt.bz2", "k.xz"]
)
def test_sorted_keys_read_back(name):
    np.save("keys.npy", keys := np.random.default_rng(0).integers(2**63, size=70_000))
    assert main(["sort", "keys.npy", "-o", name]) == 0
    np.testing.assert_array_equal(hl.cdf.read_keys(name), np.sort(keys), strict=True)


@pytest.mark.parametrize(
    "line",
    [
        "pagerank edges.csv -o r.npy",
        "pagerank edges.csv --stats s.csv",
        "sort keys.txt -o k.xlsx",
        "sort keys.txt -o k.json.gz",
        "random --bytes 9 -o r.csv",
        "random normal --size 2,2 -o r.parquet",
        "walk t.parquet --generate 9",
        "stencil keys.txt --rule next.u=1; -o u.h5",
    ],
)
def test_a_suffix_that_would_mislead_is_refused(capsys, line):
    assert main(line.split()) == 1
    assert "can't write this as ." in capsys.readouterr().err
    assert sorted(os.listdir()) == ["edges.csv", "keys.txt"]


def test_dates_keep_their_zone(capsys):
    Path("t.csv").write_text("time\n2024-03-05T10:00:00Z\n2023-11-21T02:00:00+02:00\n")
    assert main(["sort", "t.csv"]) == 0
    assert capsys.readouterr().out == "2023-11-21T00:00:00Z\n2024-03-05T10:00:00Z\n"
    assert main(["sort", "t.csv", "-o", "t.parquet"]) == 0
    assert str(pq.read_table("t.parquet")["key"][0]) == "2023-11-21 00:00:00+00:00"


def test_nulls_go_last_in_a_format_that_has_them(capsys):
    pq.write_table(pa.table({"id": [2**60 + 1, None, 5]}), "ids.parquet")
    assert main(["sort", "ids.parquet", "-o", "sorted.parquet"]) == 0
    assert pq.read_table("sorted.parquet")["key"].to_pylist() == [5, 2**60 + 1, None]
    assert main(["sort", "ids.parquet", "-o", "sorted.npy"]) == 1
    assert "has nulls" in capsys.readouterr().err
