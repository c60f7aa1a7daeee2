"""Warnings that point at the user's line, however deep in the package they arise."""

import sys
import warnings


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("hiplet."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
