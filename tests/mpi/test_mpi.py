"""Starts ranks that each run the checks in ranks/, and the example and the benchmark."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CHECKS = Path(__file__).resolve().with_name("ranks")
SECONDS = 400

needs_mpi = pytest.mark.skipif(
    not (importlib.util.find_spec("mpi4py") and shutil.which("mpiexec")),
    reason="needs mpi4py and mpiexec",
)

# Open MPI 4's and 5's settings, as variables that any other MPI ignores.
SETTINGS = {
    "MPIEXEC_TIMEOUT": str(SECONDS),
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",  # containers forbid the default
    "OPENBLAS_NUM_THREADS": "1",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTEST_ADDOPTS": "-xq --noconftest -p worlds -p no:cacheprovider -o python_files=check_*.py",
    "PYTHONPATH": os.pathsep.join([str(CHECKS), os.environ.get("PYTHONPATH", "")]),
}


def mpiexec(ranks, device, *arguments):
    """By way of `-m mpi4py`, a rank that fails takes the others with it."""
    done = subprocess.run(
        ["mpiexec", "-n", str(ranks), sys.executable, "-m", "mpi4py", *arguments],
        env=os.environ | SETTINGS | {"HIPLET_DEVICE": device},
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=SECONDS + 30,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@needs_mpi
@pytest.mark.slow
@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_on_ranks(real_device, ranks):
    output = mpiexec(ranks, real_device, "-m", "pytest", CHECKS)
    assert output.count(" passed") == ranks, output


@needs_mpi
def test_the_example_prints_the_same_on_any_number_of_ranks(real_device):
    alone, shared = (mpiexec(ranks, real_device, "examples/mpi_heat.py") for ranks in (1, 3))
    assert "median" in alone
    assert shared == alone


@needs_mpi
def test_the_benchmark_counts_the_bytes_that_the_docs_give(real_device, tmp_path):
    sizes = ["--side", "256", "--steps", "16", "--keys", "100000", "--vertices", "1000"]
    mpiexec(2, real_device, "-m", "benchmarks.mpi", *sizes, "--json", tmp_path / "mpi.json")
    cases = {
        case["case"]: case for case in json.loads((tmp_path / "mpi.json").read_text())["cases"]
    }
    assert cases["stencil"]["bytes"] == 2 * 16 * 256 * 4
    assert cases["sort"]["bytes"] == pytest.approx(8 * (100_000 / 2 + 2 * 2048), rel=0.03)
    assert cases["pagerank"]["bytes"] == cases["pagerank"]["sweeps"] * 8 * 1001
    assert cases["random"]["bytes"] == 0


def test_importing_hiplet_leaves_mpi_alone():
    probe = "import sys, hiplet; sys.exit('mpi4py' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe]).returncode == 0
