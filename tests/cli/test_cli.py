import csv
import gzip
import json
import os
import pty
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage

import hiplet as hl
from hiplet import reference
from hiplet.cli import _compile, main

HIPLET = [sys.executable, "-m", "hiplet"]
PNG = b"\x89PNG"
SPREAD = "next.u = k * (u(-1,0) + u(0,1)) + p(0,0);"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """The report of a command that must succeed, in silence."""

    def command(line, *more, as_json=True):
        status = main([*shlex.split(line), *map(str, more), *["--json"] * as_json])
        out, err = capsys.readouterr()
        assert (status, err) == (0, "")
        return json.loads(out) if as_json else out

    return command


def test_info(run):
    report = run("info --device sim64")
    names = [device["name"] for device in report["devices"]]
    assert names == [*(device.name for device in hl.devices()), "sim32", "sim64"]
    assert report["device"] == "sim64"
    assert report["compilers"]["cpu"]["philox"] in ("rocRAND", "built-in")
    text = run("info", as_json=False)
    for platform in ("rocm", "cuda"):
        assert (f"{platform}:0" in names) != (f"{platform} is unavailable: " in text)


def test_demo(run, real_device):
    parts = run("demo --device", real_device)["parts"]
    assert {one["part"] for one in parts if one["ok"]} == {
        "random",
        "fs",
        "graph",
        "cdf",
        "stencil",
    }


def test_demo_fails_on_a_mismatch(monkeypatch, capsys):
    monkeypatch.setattr(hl.cdf, "sort", lambda keys, device: keys)
    assert main(["demo"]) == 1
    out, err = capsys.readouterr()
    assert out.count("MISMATCH") == 1
    assert err == "hiplet: NumPy disagrees on cdf\n"


def test_compile_writes_code_and_reports_failures(run, monkeypatch, capsys):
    monkeypatch.setattr(_compile, "_RULES", {})
    monkeypatch.setattr(_compile, "builtin_files", lambda: ["core/copy.hip"])
    assert run("compile --target sim32 -o code")["ok"]
    assert Path("code/sim32/core/copy.so").read_bytes().startswith(b"\x7fELF")
    monkeypatch.setattr(_compile, "builtin_files", lambda: ["core/absent.hip"])
    assert main(["compile", "--target", "sim32"]) == 1
    assert "core/absent.hip" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "best"),
    [("wiki-Vote.txt", {4037: 0.004607174, 15: 0.003679864}), ("rome99.gr", {1377: 0.000671308})],
)
def test_public_ranks(run, data, real_device, name, best):
    report = run(
        f"pagerank --tol 1e-9 --top {len(best)} --device", real_device, data / "graphs" / name
    )
    assert report["device"] == real_device
    assert {one["label"]: one["rank"] for one in report["top"]} == pytest.approx(best, abs=2e-9)


def test_pagerank_writes_ranks_stats_and_plot(run):
    labels = ["-2+3", "007", "12", "1234567890123456789", "=HYPERLINK(1)", "@x", 'a,"b"\x1b', "é"]
    src, dst = [0, 1, 2, 3, 4, 5, 6, 7, 0], [1, 2, 3, 4, 5, 6, 7, 0, 4]
    with open("$g$.csv", "w", encoding="utf-8", newline="") as file:
        edges = [(labels[s], labels[t]) for s, t in zip(src, dst, strict=True)]
        csv.writer(file).writerows([("from", "to"), *edges])
    text = run("pagerank $g$.csv --method push -o r.csv --stats s.json --plot p.png", as_json=False)
    assert "\x1b" not in text

    with open("r.csv", encoding="utf-8", newline="") as file:
        heading, *rows = csv.reader(file)
    assert heading == ["label", "rank"]
    quoted = [f"'{x}" if i in (0, 1, 3, 4, 5) else x for i, x in enumerate(labels)]
    assert [label for label, _ in rows] == quoted
    ranks = [float(rank) for _, rank in rows]
    np.testing.assert_allclose(ranks, reference.pagerank(src, dst, 8), atol=1e-6)
    stats = json.loads(Path("s.json").read_text())
    assert list(stats["seconds"]) == ["load", "preprocessing", "pagerank", "normalize", "total"]
    assert len(stats["rounds"]) == stats["iterations"] >= stats["gpu_iterations"]
    assert Path("p.png").read_bytes().startswith(PNG)

    run("pagerank $g$.csv --personalize 007 --damping 0.5 -o r.json")
    written = json.loads(Path("r.json").read_text())
    assert written["labels"] == labels
    expected = reference.pagerank(src, dst, 8, damping=0.5, personalization=np.eye(8)[1])
    np.testing.assert_allclose(written["ranks"], expected, atol=1e-6)


@pytest.mark.parametrize(("column", "position"), [("latitude", 1), ("longitude", 2)])
def test_zip_codes_sort_as_numpy_sorts_them(run, data, real_device, column, position):
    path = data / "keys" / "zipcodes.csv"
    with open(path, newline="") as file:
        keys = np.array([float(row[position]) for row in list(csv.reader(file))[1:]])
    report = run(f"sort -o sorted.npy --column {column} --device", real_device, path)
    assert (report["device"], report["keys"]) == (real_device, 42_049)
    np.testing.assert_array_equal(np.load("sorted.npy"), np.sort(keys), strict=True)


def test_sort_keeps_every_digit(run):
    keys = [2**64 - 1, 2**53 + 1, 5, 2**53]
    Path("keys").write_text("\n".join(map(str, keys)))
    assert run("sort keys", as_json=False).split() == list(map(str, sorted(keys)))
    run("sort keys --descending --indices -o order.bin.gz")
    assert gzip.decompress(Path("order.bin.gz").read_bytes()) == np.array([0, 1, 3, 2]).tobytes()
    np.save("reals.npy", reals := np.random.default_rng(0).normal(size=100_000))
    run("sort reals.npy -o reals.txt")
    np.testing.assert_array_equal(np.loadtxt("reals.txt"), np.sort(reals))


def test_placement_experiment(run, real_device):
    np.save("keys.npy", keys := np.random.default_rng(0).normal(size=50_000))
    report = run("cdf keys.npy --plot model.png --device", real_device)
    assert (report["knots"], report["repeats"]) == (1024, 0)
    assert [one["scale"] for one in report["placements"]] == list(range(2, 17, 2))
    model = hl.cdf.Model.fit(keys)
    for one in report["placements"]:
        taken = len(np.unique(model.slots(keys, one["scale"] * len(keys))))
        assert (one["taken"], one["collisions"]) == (taken, len(keys) - taken)
        thrown = np.random.default_rng(1).integers(one["slots"], size=len(keys))
        assert one["ideal_taken"] == pytest.approx(len(np.unique(thrown)), rel=0.005)
    assert Path("model.png").read_bytes().startswith(PNG)


def test_walkers_end_where_numpy_s_do(run, real_device):
    report = run("walk table --generate 1Mi --walkers 100 --steps 1000 --device", real_device)
    table = np.fromfile("table", np.int64)
    assert len(table) == 2**20
    assert len(np.unique(table)) / len(table) == pytest.approx(1 - 1 / np.e, abs=0.005)
    assert len(report["starts"]) == 100
    assert report["ends"] == reference.walk(table, report["starts"], 1000).tolist()


def test_a_walk_far_into_a_sparse_file(run, real_device):
    with open("table", "wb") as file:
        file.seek(5 * 2**30)
        file.write(np.int64(12345).tobytes())
    Path("starts").write_text(str(5 * 2**27))
    assert run("walk table --starts starts --steps 1 --device", real_device)["ends"] == [12345]


def test_a_generated_cycle_visits_every_row(run):
    Path("starts").write_text("7\n9\n")
    run("walk t.npy --generate 500 --cycle --dtype i4 --starts starts --steps 500 --paths -o p.csv")
    paths = np.loadtxt("p.csv", int, delimiter=",")
    assert paths[:, 0].tolist() == paths[:, -1].tolist() == [7, 9]
    assert sorted(paths[0, 1:]) == list(range(500))
    np.testing.assert_array_equal(np.load("t.npy")[paths[:, :-1]], paths[:, 1:])


def test_hotspot_meets_its_published_output(run, data, real_device):
    side, thickness, conductivity, heat = 0.016 / 512, 5e-4, 100, 1.75e6
    dt, capacity = 0.001 * 0.5 * thickness * heat / 3e6, 0.5 * heat * thickness * side**2
    Path("rule.c").write_text(
        "next.t = t(0,0) + rate * (p(0,0) + (t(-1,0) + t(1,0) - 2 * t(0,0)) * across"
        " + (t(0,-1) + t(0,1) - 2 * t(0,0)) * across + (80 - t(0,0)) * up);"
    )
    folder = data / "hotspot"
    run(
        "stencil --rule-file rule.c --shape 512,512 --dtype float32 --steps 2 --boundary nearest "
        f"--param rate={dt / capacity} --param across={2 * conductivity * thickness} "
        f"--param up={conductivity * side**2 / thickness} -o t.npy --device {real_device}",
        f"t={folder / 'temp_512.gz'}",
        f"p={folder / 'power_512.gz'}",
    )
    published = np.loadtxt(folder / "output_512_2steps.txt.gz")[:, 1].reshape(512, 512)
    np.testing.assert_allclose(np.load("t.npy"), published, rtol=0, atol=1.1e-3)


def test_stencil_over_text_and_npy_fields(run):
    u, p = np.random.default_rng(0).random((2, 5, 7))
    np.savetxt("u.csv.gz", u, delimiter=",", header="cells")
    np.save("p.npy", p)
    Path("k.txt").write_text("0.5\n0.25\n2\n")
    report = run(
        "stencil u.csv.gz p=p.npy --steps 3 --param k=@k.txt --boundary constant:nearest,wrap "
        "--halo-value u=9 -o out.txt --plot out.png --rule",
        SPREAD,
    )
    for k in (0.5, 0.25, 2):
        u = k * (scipy.ndimage.shift(u, (1, 0), order=0, cval=9) + np.roll(u, -1, 1)) + p
    np.testing.assert_array_equal(np.loadtxt("out.txt"), u)
    assert report["fields"]["u"]["mean"] == pytest.approx(u.mean())
    assert Path("out.png").read_bytes().startswith(PNG)


def test_random_bytes_are_the_philox_stream(run, real_device):
    run("random --seed 5 --bytes 5000003 -o bytes --device", real_device)
    assert Path("bytes").read_bytes() == reference.philox(5, 1_250_001).tobytes()[:-1]


def test_interleaved_items_are_a_kernel_s_streams(run, real_device):
    source = """#include <hiplet/device/random.h>
    __global__ void draw(hiplet::Generator rng, unsigned *words) {
        auto stream = rng.stream(threadIdx.x);
        for (int i = 0; i < 500000; i++) words[3 * i + threadIdx.x] = stream.bits();
    }"""
    words = np.empty(1_500_000, np.uint32)
    hl.Kernel(source, "draw", device=real_device).launch(1, 3, hl.random.Generator(5), words)
    run("random --seed 5 --items 3 --bytes 6M -o bytes --device", real_device)
    np.testing.assert_array_equal(np.fromfile("bytes", np.uint32), words)


def test_values_of_a_distribution(run):
    seed = run("random normal loc=3 --size 700k,2 scale=0.5 --dtype float32 -o x.npy")["seed"]
    expected = hl.random.Generator(seed).normal(3, 0.5, (700_000, 2), dtype=np.float32)
    np.testing.assert_array_equal(np.load("x.npy"), expected, strict=True)
    dice = run("random integers low=1 high=7 --size 200 --seed 0", as_json=False)
    assert set(dice.split()) == set("123456")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required: COMMAND"),
        ("info --device tpu", "tpu"),
        ("compile --target pentium", "unknown target"),
        ("pagerank absent", "absent: No such file"),
        ("pagerank .", "Is a directory"),
        ("pagerank edges --damping 1", "damping"),
        ("pagerank edges --top -1", "--top"),
        ("pagerank edges --personalize 77", "no vertex labelled 77"),
        ("pagerank edges --max-iterations 1", "1 "),
        ("pagerank edges --encoding klingon", "klingon"),
        (
            "pagerank words",
            "words, line 1: 'a b' may be a header or an edge (try --header or --no-h",
        ),
        ("pagerank edges -o ./edges", "it is also an input"),
        ("pagerank edges -o kept --stats kept", "another output"),
        ("pagerank edges -o absent/ranks.csv", "folder is missing"),
        ("pagerank edges --plot kept", "should end in .png"),
        ("sort edges -o kept", "2 columns (try --column)"),
        ("cdf edges --column 0 --dtype real", "--dtype"),
        ("cdf edges --column 0 --scales 1T", "room"),
        ("walk kept --generate 10", "overwrites nothing"),
        ("walk table.npy --starts start -o kept", "walker 0"),
        ("walk grid.npy", "float64"),
        ("stencil edges --rule 'next.u = u(0,0) +;' -o kept", "error"),
        ("stencil edges --rule 'next.u = v(0,0);'", "uses v, which is not a field"),
        ("stencil edges --rule 'next.u = u(2,0);'", "radius"),
        ("stencil edges --rule 'next.u = 1;' --shape 2,4", "don't make a grid"),
        ("stencil edges --rule 'next.u = 1;' --param 3", "needs a name"),
        ("stencil edges --rule 'next.u = 1;' -o v=v.npy", "no field v"),
        ("stencil edges p=grid.npy --rule 'next.u = 1;'", "shape"),
        ("stencil u:int8=grid.npy --rule 'next.u = 1;'", "integer"),
        ("random -o kept", "fill the disk"),
        ("random gamma --size 3", "gamma takes shape=... scale=..."),
        ("random normal scale=-1 --size 3 -o kept", "scale"),
        ("random --seed -1", "seed"),
    ],
)
def test_a_mistake_gets_one_line_and_costs_no_file(capsys, line, message):
    for name, text in {
        "edges": "0 1\n1 2\n2 2\n0 2\n5 0",
        "words": "a b\nc d",
        "start": "0",
    }.items():
        Path(name).write_text(text)
    Path("kept").write_text("precious")
    np.save("table.npy", [1, -5])
    np.save("grid.npy", np.full((3, 3), 0.5))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(SystemExit) as stopped:
        sys.exit(main(shlex.split(line)))
    out, err = capsys.readouterr()
    assert stopped.value.code in (1, 2)
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_closed_pipe_ends_endless_bytes_quietly():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*HIPLET, "random", "--seed", "0"], **pipes) as process:
        assert process.stdout.read(4) == (0x6627E8D5).to_bytes(4, "little")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_terminal_shows_progress_and_ctrl_c_stops_it():
    np.save("table.npy", [1, 0])
    screen, terminal = pty.openpty()
    command = [*HIPLET, "walk", "table.npy", "--steps", "1T", "-o", "ends"]
    with subprocess.Popen(command, stderr=terminal) as process:
        shown = b""
        while b"%" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert b"walking" in shown
    assert os.read(screen, 4096).endswith(b"\x1b[Khiplet: interrupted\r\n")
    assert os.listdir() == ["table.npy"]
    os.close(screen)
    os.close(terminal)
