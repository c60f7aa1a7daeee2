"""Seismic shots inside a perfectly matched layer, and their gradient, against Deepwave."""

from typing import Any

import numpy as np

import hiplet as hl
from hiplet.stencil import Probe, Region, Source, Stencil

from .harness import Contest, case
from .simulations import F32, contest_for, require_close
from .stencil import LAPLACIAN

SLOPE = (4 / 5, -1 / 5, 4 / 105, -1 / 280)  # eighth order
LAYER, SPACING, DT, HERTZ, TOP_SPEED = 20, 4.0, 3.5e-4, 25.0, 4500.0


def along(w: Any, axis: int, distance: int) -> Any:
    return w[distance, 0] if axis == 0 else w[0, distance]


def slope(w: Any, axis: int) -> Any:
    terms = [k * (along(w, axis, d) - along(w, axis, -d)) for d, k in enumerate(SLOPE, 1)]
    return sum(terms[1:], terms[0])


def curvature(w: Any, axis: int) -> Any:
    terms = [k * (along(w, axis, d) + along(w, axis, -d)) for d, k in enumerate(LAPLACIAN[1:], 1)]
    return sum(terms, LAPLACIAN[0] * w[0, 0])


def remember(u: Any, **layer: Any) -> Any:
    return {
        f"psi{i}": layer[f"fade{i}"][0, 0] * (layer[f"psi{i}"][0, 0] + slope(u, i)) - slope(u, i)
        for i in range(2)
    }


def absorb(u: Any, before: Any, c: Any, **layer: Any) -> Any:
    """What the layer adds to the new wave is taken from the old."""
    after = {"before": before[0, 0]}
    for i in range(2):
        psi, zeta, fade = (layer[f"{name}{i}"] for name in ("psi", "zeta", "fade"))
        stretched = curvature(u, i) + slope(psi, i)
        after[f"zeta{i}"] = fade[0, 0] * (zeta[0, 0] + stretched) - stretched
        after["before"] -= c[0, 0] * (slope(psi, i) + after[f"zeta{i}"])
    return after


def leapfrog(u: Any, before: Any, c: Any) -> Any:
    laplacian = curvature(u, 0) + curvature(u, 1)
    return {"u": 2 * u[0, 0] - before[0, 0] + c[0, 0] * laplacian, "before": u[0, 0]}


def fading(length: int) -> Any:
    depth = np.maximum(abs(np.arange(length) - (length - 1) / 2) - (length / 2 - LAYER), 0) / LAYER
    return np.exp(-1.5 * np.log(1e3) * TOP_SPEED * DT / (LAYER * SPACING) * depth**2).astype(F32)


class Survey:
    """The same shots for both sides."""

    def __init__(self, shape: tuple[int, int], shots: int, steps: int, device: hl.Device) -> None:
        self.steps, self.device = steps, device
        across = 1 - np.arange(shape[1]) % 97 / 970
        self.speed = speed = np.linspace(1500, TOP_SPEED, shape[0])[:, None] * across
        phase = (np.pi * (HERTZ * DT * np.arange(steps) - 1.5)) ** 2
        wavelet = ((1 - 2 * phase) * np.exp(-phase)).astype(F32)
        guns = np.array([(s, 2, (s + 1) * shape[1] // (shots + 1)) for s in range(shots)])
        phones = np.array([(s, 2, x) for s in range(shots) for x in range(0, shape[1], 6)])
        self.guns, self.model = guns, self.tensor(speed.astype(F32))
        self.acquisition = {
            "source_amplitudes": self.tensor(np.tile(wavelet, (shots, 1, 1))),
            "source_locations": self.tensor(guns[:, None, 1:]),
            "receiver_locations": self.tensor(phones[:, 1:].reshape(shots, -1, 2)),
        }

        c = np.pad((speed * DT / SPACING) ** 2, LAYER, "edge").astype(F32)
        changing = ["u", "before", "psi0", "psi1", "zeta0", "zeta1"]
        given = dict.fromkeys(changing, np.zeros((shots, *c.shape), F32))
        given |= {"c": c, "fade0": fading(c.shape[0])[:, None], "fade1": fading(c.shape[1])}
        self.cells = {name: hl.asarray(one, device=device) for name, one in given.items()}
        out = {name: hl.empty(self.cells[name].shape, F32, device=device) for name in changing}
        edge, corner = LAYER + len(SLOPE), np.array([0, LAYER, LAYER])
        sides = np.s_[:edge], np.s_[-edge:], np.s_[edge:-edge, :edge], np.s_[edge:-edge, -edge:]
        rules = [Region(remember, *sides), Region(absorb, *sides), leapfrog]
        self.stencil = Stencil(rules, dict.fromkeys(given, F32), fma=True)
        strength = -((speed[guns[:, 1], guns[:, 2]] * DT) ** 2)
        source = Source(guns + corner, np.outer(wavelet, strength).astype(F32), "u")
        self.probe = Probe(phones + corner, "u")
        self.settings: dict[str, Any] = {"sources": source, "probes": self.probe, "batch": True}
        self.settings |= {"out": out, "device": device}

    def tensor(self, array: Any) -> Any:
        import torch

        return torch.tensor(array, device="cuda" if self.device.is_gpu else "cpu")

    def deepwave(self) -> Any:
        """Its traces, as (steps, points). It records before a step, and hiplet after."""
        import deepwave

        options = {"accuracy": 8, "pml_width": LAYER, "pml_freq": HERTZ, "max_vel": TOP_SPEED}
        options["check_output_finite"] = False
        heard = deepwave.scalar(self.model, SPACING, DT, **self.acquisition, **options)
        return heard.receiver_amplitudes.reshape(-1, self.steps).T


def shots(survey: Survey) -> Contest:
    def check(_: Any, theirs: Any) -> None:
        """Deepwave's layer has another profile, and so another echo."""
        ours = np.asarray(survey.probe.trace)[:-1]
        require_close(ours, theirs[1:].cpu().numpy(), 1e-2, "the traces differ")

    arguments = survey.cells, survey.steps
    return contest_for(
        survey.stencil, arguments, survey.settings, survey.deepwave, check, lambda: None
    )


def gradient(survey: Survey) -> Contest:
    """Of the traces' energy. Deepwave keeps a grid of each step, and hiplet gets a quarter."""
    import torch

    survey.model.requires_grad_()
    limit = survey.steps * survey.cells["u"].nbytes // 4

    def ours() -> Any:
        _, pull = survey.stencil.vjp(
            survey.cells, survey.steps, wrt="c", memory_limit=limit, **survey.settings
        )
        heard = torch.from_dlpack(survey.probe.trace).clone()
        heard[-1] = 0  # which Deepwave doesn't record
        return pull(traces=[heard]).cells["c"]

    def peer() -> Any:
        return torch.autograd.grad(survey.deepwave().square().sum() / 2, survey.model)[0]

    def check(by_c: Any, theirs: Any) -> None:
        """But for the rim, which the layer copies, and the guns, whose strength hiplet is given."""
        by_speed = by_c.numpy()[LAYER:-LAYER, LAYER:-LAYER] * 2 * survey.speed * (DT / SPACING) ** 2
        is_compared = np.pad(np.ones(np.subtract(by_speed.shape, 2), bool), 1)
        is_compared[survey.guns[:, 1], survey.guns[:, 2]] = False
        expected = theirs.cpu().numpy()[is_compared]
        require_close(by_speed[is_compared], expected, 1e-2, "the gradients differ")

    return Contest(ours, peer, check)


@case(
    "stencil.pml",
    "scalar wave, order 8, 20 cells of PML, 751 x 2301, 4 shots, 1200 steps",
    "Deepwave",
    1.3,
)
def pml(device: hl.Device) -> Contest:
    return shots(Survey((751, 2301), 4, 1200, device))


@case(
    "stencil.gradient.pml",
    "the same with the velocity's gradient, in a quarter of the peer's memory",
    "Deepwave",
    1.1,
)
def pml_gradient(device: hl.Device) -> Contest:
    return gradient(Survey((751, 2301), 4, 1200, device))


@case(
    "stencil.gradient.pml.cpu",
    "the velocity's gradient on 200 x 600, 2 shots, 600 steps, in a quarter of the peer's memory",
    "Deepwave",
    None,
    on_gpu=False,
)
def pml_gradient_on_cpu(device: hl.Device) -> Contest:
    return gradient(Survey((200, 600), 2, 600, device))
