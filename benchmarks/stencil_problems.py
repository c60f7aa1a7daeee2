"""Ordinary stencils, drawn at random, in a form that hiplet and its peers can each be given."""

import itertools
import math
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hiplet.stencil import Stencil

MODES = ("constant", "nearest", "wrap", "reflect", "mirror")
Offsets = tuple[int, ...]

# A read is written as in a rule, `u(-1,0)`, and a weight as `<0.25>`.
_READ, _WEIGHT = re.compile(r"\b([a-z]\w*)\(([-\d,]+)\)"), re.compile(r"<([^<>]+)>")


@dataclass
class Problem:
    """Each sub-step maps the fields that it assigns to their expressions."""

    kind: str
    sub_steps: list[dict[str, str]]
    shape: tuple[int, ...]
    dtype: type
    boundary: str
    steps: int

    def __str__(self) -> str:
        grid = " by ".join(map(str, self.shape))
        about = f"{np.dtype(self.dtype)}, {grid}, {self.boundary}, {self.steps} steps"
        return f"{self.kind}, {about}"

    @property
    def fields(self) -> list[str]:
        names = (name for sub_step in self.sub_steps for name, _ in reads(sub_step))
        return list(dict.fromkeys([*self.assigned, *names]))

    @property
    def assigned(self) -> list[str]:
        return list(dict.fromkeys(name for sub_step in self.sub_steps for name in sub_step))

    @property
    def radius(self) -> int:
        return max(abs(d) for one in self.sub_steps for _, offsets in reads(one) for d in offsets)

    def spelt(
        self, text: str, read: Callable[[str, Offsets], str], weight: str | None = None
    ) -> str:
        """An expression in some language. `weight` is a format, by default that of C."""
        weight = weight or ("{}f" if self.dtype is np.float32 else "{}")
        text = _READ.sub(lambda match: read(match[1], _offsets(match[2])), text)
        return _WEIGHT.sub(lambda match: weight.format(float(match[1])), text)

    def stencil(self) -> Stencil:
        rules = [
            "".join(f"next.{name} = {self.spelt(text, at)};\n" for name, text in sub_step.items())
            for sub_step in self.sub_steps
        ]
        fields = dict.fromkeys(self.fields, self.dtype)
        read_only = set(fields) - set(self.assigned)
        return Stencil(rules, fields, radius=self.radius, read_only=read_only)


def _offsets(text: str) -> Offsets:
    return tuple(map(int, text.split(",")))


def reads(sub_step: dict[str, str]) -> list[tuple[str, Offsets]]:
    return [(m[1], _offsets(m[2])) for text in sub_step.values() for m in _READ.finditer(text)]


def read_around(sub_step: dict[str, str]) -> set[str]:
    return {name for name, offsets in reads(sub_step) if any(offsets)}


def followers(sub_step: dict[str, str]) -> dict[str, str]:
    """The fields that only take another's value, and whose."""
    copies = {name: _READ.fullmatch(text) for name, text in sub_step.items()}
    return {n: m[1] for n, m in copies.items() if m and m[1] != n and not any(_offsets(m[2]))}


def at(name: str, offsets: Offsets) -> str:
    return f"{name}({','.join(map(str, offsets))})"


def _along(ndim: int, axis: int, distance: int) -> Offsets:
    return tuple(distance * (i == axis) for i in range(ndim))


def _laplacian(name: str, ndim: int, radius: int) -> str:
    """A star, with one weight for each ring."""
    weights = [round((-1) ** (r + 1) * 1.5 / r**3, 6) for r in range(1, radius + 1)]
    rings = [
        " + ".join(at(name, _along(ndim, axis, d)) for axis in range(ndim) for d in (-r, r))
        for r in range(1, radius + 1)
    ]
    centre = f"<{-2 * ndim * sum(weights):.6f}> * {at(name, (0,) * ndim)}"
    return " + ".join(
        [centre, *(f"<{w}> * ({ring})" for w, ring in zip(weights, rings, strict=True))]
    )


def _smoothing(draws: random.Random, name: str, ndim: int, radius: int, is_box: bool) -> str:
    if not is_box:
        return f"{at(name, (0,) * ndim)} + <0.05> * ({_laplacian(name, ndim, radius)})"
    cells = list(itertools.product(range(-radius, radius + 1), repeat=ndim))
    weights = [draws.uniform(0.5, 1.5) for _ in cells]
    terms = zip(weights, cells, strict=True)
    return " + ".join(f"<{weight / sum(weights):.8f}> * {at(name, d)}" for weight, d in terms)


def _log_uniform(draws: random.Random, least: float, most: float) -> float:
    return math.exp(draws.uniform(math.log(least), math.log(most)))


def _flat_rule(draws: random.Random, ndim: int) -> tuple[str, list[dict[str, str]]]:
    """The first field is smoothed. Each other is a coefficient, or it diffuses or drifts."""
    is_box, radius = ndim > 1 and draws.random() < 0.5, draws.randint(1, 8)
    count, own = int(_log_uniform(draws, 1, 10)), (0,) * ndim
    updates = {"u0": _smoothing(draws, "u0", ndim, radius, is_box)}
    for i in range(1, count):
        name, last, role = f"u{i}", list(updates)[-1], draws.randrange(3)
        updates[last] = f"<0.9> * ({updates[last]}) + <0.1> * {at(name, own)}"
        if role:
            drift = at(name, tuple(draws.randint(-1, 1) for _ in range(ndim)))
            moved = _smoothing(draws, name, ndim, 1, False) if role == 1 else drift
            updates[name] = f"<0.95> * ({moved}) + <0.05> * {at(last, own)} * {at('u0', own)}"
    sub_steps = [updates]
    if draws.random() < 1 / 3:
        items = list(updates.items())
        second = dict(items[1::2]) or {"u0": _smoothing(draws, "u0", ndim, 1, False)}
        sub_steps = [dict(items[::2]), second]
    kind = f"{'box' if is_box else 'star'} of radius {radius}, {count} field{'s' * (count > 1)}"
    return kind + ", 2 sub-steps" * (len(sub_steps) > 1), sub_steps


def _yee() -> list[dict[str, str]]:
    def curl(target: str, source: str, axis: int, sign: str) -> str:
        def difference(component: int, along: int) -> str:
            name, low = source + "zyx"[component % 3], -1 if source == "h" else 0
            ends = (at(name, _along(3, along % 3, low + d)) for d in (1, 0))
            return f"({' - '.join(ends)})"

        rotation = f"{difference(axis + 1, axis + 2)} - {difference(axis + 2, axis + 1)}"
        return f"{target}{'zyx'[axis]}(0,0,0) {sign} <0.3> * ({rotation})"

    return [
        {target + "zyx"[axis]: curl(target, source, axis, sign) for axis in range(3)}
        for target, source, sign in ("he-", "eh+")
    ]


def _solid_rule(draws: random.Random) -> tuple[str, list[dict[str, str]]]:
    kind = draws.choice(["heat", "wave", "damped wave", "FDTD"])
    if kind == "FDTD":
        return kind, _yee()
    is_box = draws.random() < 0.2
    radius = 1 if is_box else draws.randint(1, 8)
    smoothed = _smoothing(draws, "u", 3, radius, is_box)
    laplacian = f"{smoothed} - u(0,0,0)" if is_box else _laplacian("u", 3, radius)
    wave = f"<2> * u(0,0,0) - before(0,0,0) + <0.05> * speed(0,0,0) * ({laplacian})"
    damped = f"{wave} - <0.1> * damping(0,0,0) * (u(0,0,0) - before(0,0,0))"
    updates = {"u": smoothed}
    if kind != "heat":
        updates = {"u": wave if kind == "wave" else damped, "before": "u(0,0,0)"}
    return f"{kind}, {'box' if is_box else 'star'} of radius {radius}", [updates]


def _shape_of(draws: random.Random, ndim: int, cells: float) -> tuple[int, ...]:
    """A third have rows of a multiple of 32 cells, as people's grids often do."""
    stretch = [_log_uniform(draws, 1, 4 if ndim == 2 else 1.5) for _ in range(ndim)]
    scale = (cells / math.prod(stretch)) ** (1 / ndim)
    return _rounded(draws, [round(scale * one) for one in stretch])


def _rounded(draws: random.Random, lengths: list[int]) -> tuple[int, ...]:
    unit = 32 if draws.random() < 1 / 3 else 1
    return (*lengths[:-1], max(round(lengths[-1] / unit), 1) * unit)


def _problem(
    draws: random.Random, rule: tuple[str, list[dict[str, str]]], shape: Offsets, steps: int
) -> Problem:
    return Problem(*rule, shape, draws.choice([np.float32, np.float64]), draws.choice(MODES), steps)


def draw_flat(draws: random.Random) -> Problem:
    ndim = 1 if draws.random() < 1 / 6 else 2
    shape = _shape_of(draws, ndim, _log_uniform(draws, 2**24, 2**26))
    return _problem(draws, _flat_rule(draws, ndim), shape, draws.randint(1, 240))


def draw_solid(draws: random.Random) -> Problem:
    shape = _rounded(draws, [draws.randint(200, 600) for _ in range(3)])
    return _problem(draws, _solid_rule(draws), shape, draws.randint(24, 120))


def draw_either(draws: random.Random, fewest: int, most: int, steps: int) -> Problem:
    ndim = draws.choices([1, 2, 3], [1, 5, 6])[0]
    rule = _solid_rule(draws) if ndim == 3 else _flat_rule(draws, ndim)
    return _problem(draws, rule, _shape_of(draws, ndim, _log_uniform(draws, fewest, most)), steps)


def draw_small(draws: random.Random) -> Problem:
    return draw_either(draws, 2**14, 2**22, 1200)


def swap_buffers(
    problem: Problem, sub_step: dict[str, str], now: dict[str, Any], spare: dict[str, Any]
) -> list[Any]:
    """A peer's arrays for a sub-step: every field, then those it writes. `now` moves on past it."""
    before, following = dict(now), followers(sub_step)
    for follower, leader in following.items():
        now[follower], now[leader] = now[leader], now[follower]
    for name in read_around(sub_step) & set(sub_step) - set(following.values()):
        now[name], spare[name] = spare[name], now[name]
    written = [now[name] for name in sub_step if name not in following]
    return [before[name] for name in problem.fields] + written
