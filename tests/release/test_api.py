"""Holds the public names to samples/api.txt. Run this file to write that list again."""

import argparse
import importlib
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import hiplet as hl
from hiplet import cli
from hiplet._native import ffi, lib

LIST = Path(__file__).parents[1] / "samples" / "api.txt"
MODULES = ["", ".cdf", ".fs", ".graph", ".mpi", ".random", ".reference", ".stencil"]


def exported():
    library = Path(hl.get_include()).with_name("libhiplet.so")
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return sorted(line.split()[-1] for line in symbols.splitlines())


def c_interface():
    for name in exported():
        yield f"C {name}: {ffi.typeof(getattr(lib, name)).cname}"
    for name in dir(lib):
        if name.startswith("HIPLET_"):
            yield f"C {name} = {getattr(lib, name)}"
    for name in ffi.list_types()[1]:
        try:
            struct = ffi.typeof(ffi.new(f"struct {name} *")[0])
        except TypeError:  # opaque
            continue
        for field, about in struct.fields:
            yield f"C {name}.{field}: {about.type.cname} at {about.offset}"


def signature(function):
    bare = [
        one.replace(annotation=one.empty)
        for one in inspect.signature(function).parameters.values()
        if not one.name.startswith("_")
    ]
    return inspect.Signature(bare)


def python_names(name, thing):
    if not inspect.isclass(thing):
        yield f"{name}{signature(thing) if callable(thing) else ''}"
        return
    bases = [base for base in thing.__mro__ if base.__module__.startswith("hiplet")]
    yield f"{name}: {thing.__base__.__name__}" if issubclass(thing, Exception) else name
    for member in {member for base in bases for member in vars(base)}:
        if not member.startswith("_") or member in ("__init__", "__call__"):
            yield from python_names(f"{name}.{member}", getattr(thing, member))


def python_interface():
    for suffix in MODULES:
        module = importlib.import_module(f"hiplet{suffix}")
        for name in module.__all__:
            yield from python_names(f"hiplet{suffix}.{name}", getattr(module, name))


def flags():
    for name, module in cli._COMMANDS.items():
        parser = argparse.ArgumentParser(add_help=False)
        module.add_arguments(parser)
        yield f"$ hiplet {name}"
        yield from (f"$ hiplet {name} {flag}" for flag in parser._option_string_actions)


def names():
    pytest.importorskip("mpi4py").rc.initialize = False
    return sorted({*c_interface(), *python_interface(), *flags()})


def test_every_declared_function_is_exported_and_nothing_else():
    declared = [name for name in dir(lib) if name.startswith("hiplet_") and "_py_" not in name]
    assert exported() == sorted(declared)


def test_the_public_names_are_the_listed_ones():
    listed, found = set(LIST.read_text().splitlines()), set(names())
    assert not listed - found, "these promises are broken"
    assert not found - listed, f"to promise these too, run: {sys.executable} {__file__}"


if __name__ == "__main__":
    LIST.write_text("\n".join(names()) + "\n")
