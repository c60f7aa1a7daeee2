"""For the tests that need a GPU's compiler, but no GPU."""

import pytest

from hiplet import UnavailableError
from hiplet._device import compiler


def require_compiler(target):
    """Returns `target`, or skips the test if nothing here compiles for it."""
    try:
        compiler(target)
    except UnavailableError as error:
        pytest.skip(str(error))
    return target
