"""List the devices, their compilers and Philox engines, and why a GPU platform is unavailable."""

import argparse
from typing import Any

from .. import __version__
from .._device import GPU_PLATFORMS, Device, choose, compiler, named, survey
from .._errors import Error
from ._report import Report, table

# Compilers need no GPU, so a platform's is asked for by a target that every version of it knows.
_PROBES = {"rocm": "gfx90a", "cuda": "sm_80", "cpu": "cpu"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has only the options that every command has."""


def _compiler(target: str) -> dict[str, str | None]:
    try:
        name, philox = compiler(target)
    except Error as error:
        return {"compiler": None, "philox": None, "problem": str(error)}
    return {"compiler": name, "philox": philox, "problem": None}


def _described(device: Device) -> dict[str, Any]:
    names = "name", "description", "target", "wave_size", "memory_bytes"
    return {name: getattr(device, name) for name in names}


def run(arguments: argparse.Namespace) -> Report:
    gpus, unavailable, targets = [], {}, dict(_PROBES)
    for platform in GPU_PLATFORMS.values():
        usable, problem, _present = survey(platform)
        gpus += usable
        if usable:
            targets[platform] = usable[0].target
        else:
            unavailable[platform] = problem
    devices = [*gpus, *map(named, ("cpu", "sim32", "sim64"))]
    compilers = {platform: _compiler(target) for platform, target in targets.items()}
    chosen = choose(arguments.device).name

    facts = {
        "version": __version__,
        "device": chosen,
        "devices": [_described(device) for device in devices],
        "compilers": compilers,
        "unavailable": unavailable,
    }
    device_rows = [
        (d.name, d.target, d.wave_size, f"{d.memory_bytes / 2**30:.1f} GiB", d.description)
        for d in devices
    ]
    compiler_rows = [
        (platform, one["philox"] or "-", one["compiler"] or f"none: {one['problem']}")
        for platform, one in compilers.items()
    ]
    sections = [
        f"hiplet {__version__}, running on {chosen}",
        table(("device", "target", "wave", "memory", "description"), device_rows, "wave,memory"),
        table(("platform", "Philox", "compiler"), compiler_rows),
        "\n".join(f"{platform} is unavailable: {why}" for platform, why in unavailable.items()),
    ]
    return Report(facts, "\n\n".join(filter(None, sections)))
