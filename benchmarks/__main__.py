"""Times each case beside its peer, after checking its answer."""

import argparse
import gc
import importlib.util
import json
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hiplet as hl

from . import harness
from .harness import CASES, Case, few_cores, measure

MODULES = (
    "stencil",
    "stencil_families",
    "simulations",
    "seismic",
    "reaction",
    "cdf",
    "graph",
    "sampling",
    "fs",
    "random",
    "calls",
    "host",
    "anywhere",
    "read",
)
ALIASES = {"graph": ("pagerank", "graph"), "cdf": ("cdf", "sort")}


def device_wait() -> Callable[[], object]:
    """Waits for every stream, through whichever of the peers' libraries is installed."""
    if importlib.util.find_spec("cupy"):
        return importlib.import_module("cupy").cuda.Device().synchronize
    return importlib.import_module("torch").cuda.synchronize


def run_on_gpu(one: Case, gpu: hl.Device) -> list[dict[str, Any]]:
    try:
        return measure(one, gpu, device_wait())
    finally:
        gc.collect()
        gpu.trim()
        if "cupy" in sys.modules:
            sys.modules["cupy"].get_default_memory_pool().free_all_blocks()
        if "torch" in sys.modules:
            sys.modules["torch"].cuda.empty_cache()


def run_on_cpu(one: Case) -> list[dict[str, Any]]:
    with few_cores() as cpu:
        return measure(one, cpu, lambda: None)


def line(row: dict[str, Any]) -> str:
    ratio, goal = row["peer_seconds"] / row["seconds"], row["goal"]
    verdict = "" if goal is None else f"goal {goal:<4g}" + ("" if ratio >= goal else " SHORT")
    times = f"{1e3 * row['seconds']:10.3f} ms, peer {1e3 * row['peer_seconds']:10.3f} ms"
    if "untuned_seconds" in row:
        verdict += f"  untuned {row['peer_seconds'] / row['untuned_seconds']:.2f}x"
    if row["case"].startswith("fs."):  # whose speed is paid for in the host's cores
        verdict += (
            f"  CPU {1e3 * row['cpu_seconds']:.0f} ms, peer {1e3 * row['peer_cpu_seconds']:.0f} ms"
        )
    return f"{row['case']:24} {times} {ratio:8.2f}x  {verdict}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help="a part, or how cases' names begin"
    )
    parser.add_argument("--json", type=Path, metavar="FILE")
    parser.add_argument("--device", help="a GPU for its cases alone, or cpu for the CPU's")
    parser.add_argument("--seed", type=int, default=harness.family_seed, help="draws the families")
    options = parser.parse_args()
    harness.family_seed = options.seed
    for module in MODULES:
        importlib.import_module(f"{__package__}.{module}")

    if importlib.util.find_spec("torch"):  # first, so that hiplet takes its copy of ROCm
        importlib.import_module("torch")
    device = hl.empty(0, device=options.device).device
    beginnings = tuple(
        name for part in options.parts or [""] for name in ALIASES.get(part, (part,))
    )
    kinds = {device.is_gpu} if options.device else {device.is_gpu, False}
    chosen = [one for one in CASES if one.name.startswith(beginnings) and one.on_gpu in kinds]
    if not chosen:
        parser.error(f"no case for {device} begins with {' or '.join(options.parts)}")

    rows: list[dict[str, Any]] = []
    failed = False
    print(device.description)
    for one in chosen:
        try:
            new = run_on_gpu(one, device) if one.on_gpu else run_on_cpu(one)
        except ModuleNotFoundError as error:
            print(f"{one.name:24} skipped: its peer needs {error.name}", flush=True)
            continue
        except Exception:
            print(f"{one.name:24} FAILED\n{traceback.format_exc(limit=-3)}", flush=True)
            failed = True
            continue
        rows += new
        print(*map(line, new), sep="\n", flush=True)
        if options.json:
            report = {
                "device": device.description,
                "cpu": hl.Device("cpu").description,
                "cases": rows,
            }
            options.json.write_text(json.dumps(report, indent=1) + "\n")
    return failed or not rows


if __name__ == "__main__":
    sys.exit(main())
