"""Types of argument that several commands take."""

import argparse
import re

_FACTORS = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_FACTORS |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}


def count(text: str) -> int:
    parts = re.fullmatch(r"(\d+)(\D*)", text)
    if not parts or parts[2] not in _FACTORS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a count, such as 500, 20k or 4Gi")
    return int(parts[1]) * _FACTORS[parts[2]]


def positive(text: str) -> int:
    if not (number := count(text)):
        raise argparse.ArgumentTypeError("must be at least 1")
    return number
