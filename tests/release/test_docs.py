"""The manual's Python runs, and its links lead somewhere."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# With no launcher, MPI starts as one rank. Open MPI refuses root unless told twice.
SETTINGS = {
    "HIPLET_DEVICE": "cpu",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


def program(page):
    """The page's Python blocks, each on the lines that it has there."""
    text, code = page.read_text(encoding="utf-8"), ""
    for block in FENCED.finditer(text):
        if block[1] == "python":
            code += "\n" * (text.count("\n", 0, block.start(2)) - code.count("\n")) + block[2]
    return code


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(program, PAGES)), ids=lambda page: page.name)
def test_python_blocks_run_in_order(page, tmp_path):
    code = program(page)
    if re.search(r"import mpi|hiplet\.mpi", code) and not importlib.util.find_spec("mpi4py"):
        pytest.skip("needs mpi4py")
    script, folder = tmp_path / f"{page.stem}_md.py", tmp_path / "empty"
    script.write_text(code, encoding="utf-8")
    folder.mkdir()
    done = subprocess.run(
        [sys.executable, script],
        env=os.environ | SETTINGS,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links(page):
    broken = []
    for link in re.findall(r"\]\((?![a-z]+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (
            anchor and target.suffix == ".md" and anchor not in anchors(target)
        ):
            broken.append(link)
    assert not broken


def test_every_environment_variable_is_listed():
    listed = (ROOT / "docs/troubleshooting.md").read_text(encoding="utf-8")
    for source in [*ROOT.glob("csrc/**/*.c"), *ROOT.glob("python/hiplet/**/*.py")]:
        text = source.read_text(encoding="utf-8")
        for name in re.findall(r'(?:getenv|environ\.get)\("(HIPLET_\w+)"', text):
            assert f"| `{name}` |" in listed
