"""The distributions that the others are made from."""

import builtins
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._array import Output, is_on_device, operand
from .._device import DeviceLike
from .._native import integer, lib
from .._view import exactly
from ._source import REAL, WHOLE, Size, Source, whole


class BasicDistributions(Source):
    def bits(self, size: Size = None, *, out: Any = None, device: DeviceLike = None) -> Any:
        """Raw uint32 words."""
        return self._fill(lib.HIPLET_BITS, size, np.uint32, out, device)

    def bytes(self, length: int, *, device: DeviceLike = None) -> builtins.bytes:
        """The bytes of as many words as it takes, each with its lowest first."""
        words = self.bits(-(-integer(length, "length") // 4), device=device)
        return builtins.bytes(words.astype("<u4", copy=False).view(np.uint8)[:length])

    def random(
        self,
        size: Size = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        *,
        device: DeviceLike = None,
    ) -> Any:
        """Uniform in [0, 1). `dtype` is float32 or float64: by default `out`'s, or float64."""
        return self._fill(
            lib.HIPLET_UNIFORM, size, dtype, out, device, low=(0.0, REAL), high=(1.0, REAL)
        )

    def uniform(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        """Uniform in [low, high)."""
        return self._fill(
            lib.HIPLET_UNIFORM, size, dtype, out, device, low=(low, REAL), high=(high, REAL)
        )

    def normal(
        self,
        loc: Any = 0.0,
        scale: Any = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        """Normal, with mean `loc` and standard deviation `scale`."""
        return self._fill(
            lib.HIPLET_NORMAL, size, dtype, out, device, loc=(loc, REAL), scale=(scale, REAL)
        )

    def standard_normal(
        self,
        size: Size = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        *,
        device: DeviceLike = None,
    ) -> Any:
        """Normal, with mean 0 and standard deviation 1."""
        return self.normal(0.0, 1.0, size, dtype=dtype, out=out, device=device)

    def lognormal(
        self,
        mean: Any = 0.0,
        sigma: Any = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        """Values whose logarithm is normal, with that `mean` and standard deviation `sigma`."""
        return self._fill(
            lib.HIPLET_LOGNORMAL, size, dtype, out, device, mean=(mean, REAL), sigma=(sigma, REAL)
        )

    def exponential(
        self,
        scale: Any = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        """Exponential, with mean `scale`: the inverse of the rate."""
        return self._fill(lib.HIPLET_EXPONENTIAL, size, dtype, out, device, scale=(scale, REAL))

    def standard_exponential(
        self,
        size: Size = None,
        dtype: DTypeLike | None = None,
        method: str = "zig",
        out: Any = None,
        *,
        device: DeviceLike = None,
    ) -> Any:
        """Exponential, with mean 1. It is drawn by inversion, whatever the `method`."""
        return self.exponential(1.0, size, dtype=dtype, out=out, device=device)

    def standard_gamma(
        self,
        shape: Any,
        size: Size = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        *,
        device: DeviceLike = None,
    ) -> Any:
        """Gamma, with a scale of 1."""
        return self.gamma(shape, 1.0, size, dtype=dtype, out=out, device=device)

    def gamma(
        self,
        shape: Any,
        scale: Any = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        """Gamma, with mean `shape * scale`."""
        return self._fill(
            lib.HIPLET_GAMMA, size, dtype, out, device, shape=(shape, REAL), scale=(scale, REAL)
        )

    def beta(
        self,
        a: Any,
        b: Any,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        """Beta, with mean `a / (a + b)`."""
        return self._fill(lib.HIPLET_BETA, size, dtype, out, device, a=(a, REAL), b=(b, REAL))

    def poisson(
        self, lam: Any = 1.0, size: Size = None, *, out: Any = None, device: DeviceLike = None
    ) -> Any:
        """Poisson counts with mean `lam`, as int64."""
        return self._fill(lib.HIPLET_POISSON, size, WHOLE, out, device, lam=(lam, REAL))

    def binomial(
        self, n: Any, p: Any, size: Size = None, *, out: Any = None, device: DeviceLike = None
    ) -> Any:
        """The successes in `n` trials of probability `p`, as int64."""
        return self._fill(
            lib.HIPLET_BINOMIAL, size, WHOLE, out, device, n=(whole(n, "n"), WHOLE), p=(p, REAL)
        )

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Size = None,
        dtype: DTypeLike | None = None,
        endpoint: bool = False,
        *,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        """Unbiased in [low, high), or [0, low) with no `high`; `endpoint` includes the top.

        `dtype` is by default `out`'s, or int64.
        """
        if high is None:
            low, high = 0, low
        low, high = whole(low, "low"), whole(high, "high")
        if dtype is None:
            given = Output(out, device or self._device).given
            dtype = given.dtype if given else WHOLE
        kind = np.dtype(np.uint64) if np.dtype(dtype).name == "uint64" else WHOLE
        if not endpoint and isinstance(high, int):
            high -= 1
        elif not endpoint:
            top = exactly(operand(high).numpy() if is_on_device(high) else high, kind, "high")
            if (top == np.iinfo(kind).min).any():
                raise ValueError(f"the range is empty: high is {np.iinfo(kind).min}")
            high = top - kind.type(1)
        return self._fill(
            lib.HIPLET_INTEGERS, size, dtype, out, device, low=(low, kind), high=(high, kind)
        )
