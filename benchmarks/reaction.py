"""The gradient of a reaction-diffusion run, against PyTorch's autograd."""

from typing import Any

import hiplet as hl
from hiplet.stencil import Stencil

from .harness import Contest, case
from .simulations import F32, gray_scott, require_close


def fit(side: int, steps: int, device: hl.Device) -> Contest:
    """The loss is half the sum of the squares of `v`."""
    import torch

    import hiplet.torch

    place = "cuda" if device.is_gpu else "cpu"
    noise = torch.rand(side, side, generator=torch.Generator().manual_seed(0)).to(place)
    rates = torch.tensor(0.04, device=place), torch.tensor(0.06, device=place)
    inputs = [one.requires_grad_() for one in (0.5 + noise / 10, 0.3 - noise / 10, *rates)]
    stencil = Stencil(gray_scott, {"u": F32, "v": F32}, {"feed": F32, "kill": F32}, fma=True)

    def around(w: Any, outside: float) -> Any:
        p = torch.nn.functional.pad(w, (1, 1, 1, 1), value=outside)
        return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * w

    @torch.compile(fullgraph=True, dynamic=False)
    def step(u: Any, v: Any, feed: Any, kill: Any) -> Any:
        reaction = u * v * v
        return (
            u + 0.16 * around(u, 1) - reaction + feed * (1 - u),
            v + 0.08 * around(v, 0) + reaction - (feed + kill) * v,
        )

    def ours() -> Any:
        u, v, feed, kill = inputs
        params = {"feed": feed, "kill": kill}
        after = hiplet.torch.run(stencil, {"u": u, "v": v}, steps, params, halo_value={"u": 1})
        return torch.autograd.grad(after["v"].square().sum() / 2, inputs)

    def peer() -> Any:
        u, v, feed, kill = inputs
        for _ in range(steps):
            u, v = step(u, v, feed, kill)
        return torch.autograd.grad(v.square().sum() / 2, inputs)

    def check(found: Any, expected: Any) -> None:
        for name, one, other in zip(["u", "v", "feed", "kill"], found, expected, strict=True):
            require_close(one, other, 1e-3, f"the gradients of {name} differ")

    return Contest(ours, peer, check)


@case(
    "stencil.gradient.reaction",
    "Gray-Scott, 2048^2, 240 steps, gradients of the start and the parameters",
    "autograd through a torch.compile step",
    3,
)
def reaction(device: hl.Device) -> Contest:
    return fit(2048, 240, device)


@case(
    "stencil.gradient.reaction.cpu",
    "Gray-Scott, 1024^2, 120 steps, gradients of the start and the parameters",
    "autograd through a torch.compile step",
    None,
    on_gpu=False,
)
def reaction_on_cpu(device: hl.Device) -> Contest:
    return fit(1024, 120, device)
