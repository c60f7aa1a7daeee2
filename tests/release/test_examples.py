import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, real_device):
    """An example's variables, once it has run as from the command line."""

    def example(line):
        name, *arguments = line.split()
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("MPLBACKEND", "agg")
        monkeypatch.setattr(sys, "argv", [name, *arguments, "--device", real_device])
        variables = runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        if "plt" in variables:
            variables["plt"].close("all")
            with Image.open(variables["args"].output) as picture:
                assert np.asarray(picture.convert("L")).std() > 10
        return variables

    return example


def test_life(run):
    found = run("life.py --size 32 --steps 24 --every 8")
    cells = found["soup"]
    for _ in range(24):
        block = scipy.ndimage.correlate(cells, np.ones((3, 3)), mode="wrap")
        cells = np.where(block == 4, cells, block == 3).astype(np.uint8)
    np.testing.assert_array_equal(found["cells"], cells)
    with Image.open("life.gif") as animation:
        assert animation.n_frames == 3


def test_jacobi(run):
    inside = run("jacobi.py --size 31")["plate"][1:]
    np.testing.assert_allclose(sum(np.rot90(inside, turns) for turns in range(4)), 1, atol=1e-6)


def test_hotspot_gives_off_what_it_draws(run):
    found = run("hotspot.py --size 32")
    given_off = (found["t"] - 80).mean() * 100 * 0.016**2 / 0.0005
    assert given_off == pytest.approx(found["power"].sum(), rel=1e-6)
    assert found["power"].flat[found["t"].argmax()] == found["power"].max()


def test_cavity_resonance(run):
    measured = run("fdtd_cavity.py --size 40")["measured"]
    assert measured == pytest.approx(np.sqrt(1 / 40**2 + 1 / 60**2) / 2, rel=5e-4)


def test_acoustic_pulse_arrives_on_time_and_spreads_as_a_sphere(run):
    heard = run("acoustic_wave.py --size 64")["receivers"].trace[:, [32 + 6, 32 + 12]]
    assert heard.argmax(axis=0).tolist() == [39 + 6 * 4, 39 + 12 * 4]
    assert heard.max(axis=0) == pytest.approx(16 / (4 * np.pi * np.array([6, 12])), rel=0.03)


@pytest.mark.parametrize(
    ("albedo", "transmitted"), [(0, np.exp(-2)), (0.5, 0.23637), (0.999999, 2 / (2 + 2))]
)
def test_particle_transport(run, albedo, transmitted):
    found = run(f"particle_transport.py --particles 200000 --length 2 --albedo {albedo}")
    assert found["shares"][1] == pytest.approx(transmitted, abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--size 32", "--size 20 --dimensions 3"])
def test_lid_driven_cavity(run, options):
    found = run(f"lid_driven_cavity.py {options}")
    assert found["profile"][3] == pytest.approx(-0.2109, abs=0.02)
    assert found["steady"].trace[-1] < found["steady"].stop_below


@pytest.mark.slow
def test_the_matched_layer_hardly_reflects(run):
    found = run("wave_pml.py --size 120")
    assert found["reflected"] < 0.002
    assert found["without"] > 0.3


@pytest.mark.slow
def test_a_dam_breaks_and_the_walls_keep_the_water(run):
    found = run("shallow_water.py --size 160")
    assert found["error"] < 0.02
    for after, before in zip(found["depth"], found["start"], strict=True):
        assert after.sum(dtype=float) == pytest.approx(before.sum(dtype=float), rel=1e-5)


@pytest.mark.slow
def test_an_inversion_finds_the_hidden_layer(run):
    found = run("waveform_inversion.py --width 60 --iterations 12")
    change, in_layer = found["recovered"] - found["background"], found["in_layer"]
    assert change[in_layer].mean() == pytest.approx(-0.2, abs=0.03)
    assert abs(change[~in_layer]).mean() < 0.02


@pytest.mark.slow
def test_gray_scott_sweep(run):
    found = run("gray_scott.py")
    assert found["error"].max() < 1e-4
    assert 5 < found["is_uniform"].sum() < 19
