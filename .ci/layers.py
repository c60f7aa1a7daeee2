"""Holds the library's files to the layers of docs/architecture.md: layers.py OBJECT_FOLDER."""

import graphlib
import re
import subprocess
import sys
from pathlib import Path

SOURCES = Path(__file__).parents[1] / "csrc"
LAYERS = ["platform", "core", "primitives"]  # and above them the parts, side by side
PART_OF = {"dialect": "core"}
SHARED_BY_ALL = {"core/status.c", "core/status.h"}


def symbols(path: Path, which: str) -> list[str]:
    command = ["nm", which, "--extern-only", "--format=just-symbols", str(path)]
    return subprocess.check_output(command, text=True).split()


def calls(folder: Path) -> dict[str, set[str]]:
    """The files whose symbols each file uses."""
    objects = {str(path.relative_to(folder))[:-2]: path for path in folder.rglob("*.o")}
    owner = {s: name for name, path in objects.items() for s in symbols(path, "--defined-only")}
    return {
        name: {owner[s] for s in symbols(path, "--undefined-only") if s in owner}
        for name, path in objects.items()
    }


def includes() -> dict[str, set[str]]:
    return {
        str(path.relative_to(SOURCES)): set(re.findall(r'^#include "(.+/.+)"', text, re.MULTILINE))
        for path in SOURCES.rglob("*.[ch]*")
        for text in [path.read_text(encoding="utf-8")]
    }


def may_use(user: str, used: str) -> bool:
    folders = [name.split("/")[0] for name in (user, used)]
    own, other = (PART_OF.get(folder, folder) for folder in folders)
    below = LAYERS[: LAYERS.index(own)] if own in LAYERS else LAYERS
    return own == other or other in below or used in SHARED_BY_ALL


def main(folder: str) -> str | None:
    for needs in (calls(Path(folder)), includes()):
        for user, all_used in needs.items():
            for used in all_used:
                if not may_use(user, used):
                    return f"{user} uses {used}, which is not below it"
        try:
            graphlib.TopologicalSorter(needs).prepare()
        except graphlib.CycleError as error:
            return f"these need each other: {', '.join(error.args[1])}"
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
