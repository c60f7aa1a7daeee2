"""Seeded simulations that mix every feature, and their exact directional derivatives."""

import numpy as np

from hiplet import reference
from hiplet.stencil import Region, Stencil

MODES = ["constant", "nearest", "wrap", "reflect", "mirror", "odd"]
UNARY = [np.sin, np.tanh, lambda a: 1 / (2 + a * a), lambda a: np.sqrt(1 + a * a), lambda a: -a / 3]
FIELDS = {"u": (), "f": (2,), "flux": (), "c": (), "edge": ()}
PARAMS = {"k": (), "gain": (), "table": (3,)}


def expression(rng, ndim, radius, depth):
    """A function of a rule's arguments."""
    kind = rng.integers(7) if depth else rng.integers(7, 14)
    if kind >= 9:
        name = rng.choice(list(FIELDS), p=[0.35, 0.25, 0.15, 0.15, 0.1])
        offset = tuple(rng.integers(-radius, radius + 1, ndim) * (rng.random(ndim) < 0.6))
        q = int(rng.integers(2))
        return lambda v: v[name][offset][q] if FIELDS[name] else v[name][offset]
    if kind == 8:
        name = rng.choice(["k", "gain"])
        return lambda v: v[name]
    if kind == 7:
        by_place = rng.random() < 0.5
        return lambda v: v["table"][(v["pos"][-1] + v["step"]) % 3 if by_place else 1]
    a, b = (expression(rng, ndim, radius, depth - 1) for _ in range(2))
    function = UNARY[rng.integers(len(UNARY))]
    return [
        lambda v: a(v) + b(v),
        lambda v: a(v) - 0.5 * b(v),
        lambda v: v["k"] * a(v) + b(v),
        lambda v: a(v) * b(v),
        lambda v: function(a(v)) + b(v),
        lambda v: np.where(a(v) > 0.4, b(v), a(v) / 2),
        lambda v: a(v) * v["rng"].random() + b(v),
    ][kind]


def sub_step(rng, ndim, radius, names, depth):
    parts = {n: [expression(rng, ndim, radius, depth) for _ in range(2)] for n in names}

    def rule(**v):
        own = 0.1 * v["u"][(0,) * ndim]
        return {n: [own + a(v), b(v)] if FIELDS[n] else own + a(v) for n, (a, b) in parts.items()}

    return rule


def box(rng, shape):
    return tuple(
        [np.s_[:], np.s_[:2], np.s_[-3:], np.s_[1:-1], np.s_[n // 2 : n // 2 + 2]][rng.integers(5)]
        for n in shape
    )


class Simulation:
    def __init__(self, seed, shape=None, modes=MODES, depth=2):
        rng = np.random.default_rng(seed)
        shape = shape or tuple(rng.choice([1, 2, 5, 9, 19], rng.integers(1, 4)).tolist())
        ndim, radius = len(shape), int(rng.integers(1, 3))
        self.rules = [sub_step(rng, ndim, radius, ["flux"], depth)]
        inside = sub_step(rng, ndim, radius, rng.choice(["u", "f", "flux"], 2), depth)
        if rng.random() < 0.6:
            self.rules.append(Region(inside, box(rng, shape), box(rng, shape)))
        self.rules.append(sub_step(rng, ndim, radius, ["u", "f"], depth))

        self.steps = 3
        shapes = {"u": shape, "f": (2, *shape), "c": shape, "edge": shape[-1:]}
        self.cells = {name: rng.random(one) for name, one in shapes.items()}
        self.params = {"k": rng.random(), "gain": rng.random(self.steps), "table": rng.random(3)}
        self.settings = {
            "boundary": {n: [tuple(rng.choice(modes, 2)) for _ in shape] for n in FIELDS},
            "halo_value": {name: rng.random() for name in FIELDS},
            "first_step": 2,
            "seed": seed,
        }
        self.weights = {name: rng.normal(size=shapes[name]) for name in ("u", "f")}
        given = self.cells | self.params
        self.direction = {name: rng.normal(size=np.shape(one)) for name, one in given.items()}

    def made(self, kind=Stencil, dtype=float):
        fields, params = ({n: (dtype, s) for n, s in one.items()} for one in (FIELDS, PARAMS))
        return kind(self.rules, fields, params, scratch="flux")

    def loss(self, stencil, name, distance, **settings):
        """Once one of the inputs has moved along its direction."""
        cells, params = dict(self.cells), dict(self.params)
        moved = cells if name in cells else params
        moved[name] = moved[name] + distance * self.direction[name]
        after = stencil.run(cells, self.steps, params, **self.settings, **settings)
        return sum((after[field] * weights).sum() for field, weights in self.weights.items())

    def slope(self, name):
        """By a complex step through NumPy, which is exact to rounding."""
        return self.loss(self.made(reference.Stencil, complex), name, 1e-40j).imag / 1e-40
