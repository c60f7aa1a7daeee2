"""Learn the CDF of a file's keys, and measure how well it spreads them over slots."""

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._array import asarray
from .._device import choose
from ..cdf import Model, sort
from . import _arguments, _output
from ._report import Report, duration, table, working

_POINTS_DRAWN = 20_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _arguments.add_key_file(parser)
    parser.add_argument(
        "--knots", type=_arguments.positive, default=1024, metavar="N", help="(default: 1024)"
    )
    parser.add_argument(
        "--scales",
        type=_arguments.counts,
        default=range(2, 17, 2),
        metavar="S,S,...",
        help="slots for each key (default: 2, 4, ... 16)",
    )
    parser.add_argument("--plot", metavar="FILE", help="draw the model against the keys")


def _place(model: Model, keys: Any, n: int, scale: int) -> dict[str, Any]:
    slots = scale * n
    with working(f"placing at scale {scale}") as work:
        collisions = model.occupancy(keys, slots).collisions
    # A perfect CDF gives random keys independent, uniform slots.
    ideal = -slots * math.expm1(n * math.log1p(-1 / slots)) if slots > 1 else 1.0
    return {
        "scale": scale,
        "slots": slots,
        "seconds": work.seconds,
        "taken": n - collisions,
        "collisions": collisions,
        "ideal_taken": ideal,
        "ideal_collisions": max(n - ideal, 0.0),
    }


def _draw(plot: _output.Plot, model: Model, ordered: NDArray[Any], title: str) -> None:
    keys = ordered[:: max(len(ordered) // _POINTS_DRAWN, 1)]
    keys = keys[np.isfinite(keys)]
    truth, learned = np.searchsorted(ordered, keys, "right") / len(ordered), model.cdf(keys)
    curves, errors = plot.figure.subplots(1, 2)
    curves.step(keys, truth, where="post", linewidth=4, color="0.75", label="keys")
    curves.plot(model.knots, model.probabilities, linewidth=1, label="model")
    curves.set(xlabel="key", ylabel="share of keys up to it")
    curves.legend()
    errors.plot(truth, learned - truth, linewidth=1)
    errors.set(xlabel="share of keys", ylabel="model - keys")
    plot.save(title)


def run(arguments: argparse.Namespace) -> Report:
    _output.check([arguments.plot], [arguments.file])
    plot = arguments.plot and _output.Plot(arguments.plot)
    keys = _arguments.read_key_file(arguments).values
    if not (n := len(keys)):
        raise ValueError(f"{arguments.file} has no keys")
    device = choose(arguments.device, host_bytes=keys.nbytes)
    resident = asarray(keys, device=device)
    with working("counting repeats, and compiling"):
        Model.fit(resident, arguments.knots).occupancy(resident, 1)
        ordered = sort(keys, device=device)
    repeats = int(np.count_nonzero(ordered[1:] == ordered[:-1]))

    with working("fitting") as fitting:
        model = Model.fit(resident, arguments.knots)
    placements = [_place(model, resident, n, scale) for scale in arguments.scales]
    if plot:
        _draw(plot, model, ordered, Path(arguments.file).name)

    facts = {
        "device": device.name,
        "keys": n,
        "dtype": keys.dtype.name,
        "repeats": repeats,
        "knots": len(model.knots),
        "fit_seconds": fitting.seconds,
        "placements": placements,
    }
    counted = ("slots", "taken", "collisions", "ideal_taken", "ideal_collisions")
    heading = ("scale", "time", *(name.replace("_", " ") for name in counted))
    rows = [
        (one["scale"], duration(one["seconds"]), *(f"{one[name]:,.0f}" for name in counted))
        for one in placements
    ]
    return Report(
        facts,
        f"{n:,} {keys.dtype.name} keys, of which {repeats:,} repeat another and so must collide\n"
        f"{len(model.knots):,} knots fitted on {device.name} in {duration(fitting.seconds)}; "
        "'ideal' is a perfect CDF on random keys\n\n" + table(heading, rows, ",".join(heading)),
    )
