"""Runs Python in a process of its own, for what would disturb the tests' process."""

import os
import subprocess
import sys
import textwrap

PRELUDE = "import os, sys\nimport numpy as np\nimport hiplet as hl\n"


def start(code, *arguments, **environment):
    """An environment variable that is None is removed."""
    merged = {k: str(v) for k, v in (os.environ | environment).items() if v is not None}
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code), *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=merged, text=True, **pipes)


def finish(process):
    """What it printed, once it has ended well."""
    try:
        printed, complaints = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, complaints
    assert "Traceback" not in complaints
    return printed.strip()


def run(code, *arguments, **environment):
    return finish(start(code, *arguments, **environment))
