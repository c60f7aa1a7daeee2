"""A method for each row of `<hiplet/device/distribution_table.h>`."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from .._native import lib
from ._source import REAL, WHOLE, Source, whole


def _method(
    name: str, *required: str, counts: bool = False, of_counts: bool = False, **defaults: float
) -> Callable[..., Any]:
    """It gives int64 if it `counts`, and its parameters are integers if it is `of_counts`."""
    distribution, names = getattr(lib, f"HIPLET_{name.upper()}"), (*required, *defaults)
    positional = dict.fromkeys(("self", *required), Parameter.empty) | defaults | {"size": None}
    keywords = ("out", "device") if counts else ("dtype", "out", "device")
    signature = inspect.Signature(
        [Parameter(k, Parameter.POSITIONAL_OR_KEYWORD, default=v) for k, v in positional.items()]
        + [Parameter(k, Parameter.KEYWORD_ONLY, default=None) for k in keywords]
    )

    def method(self: Source, *arguments: Any, **options: Any) -> Any:
        given: dict[str, Any] = defaults | signature.bind(self, *arguments, **options).arguments
        parameters = {
            k: (whole(given[k], k), WHOLE) if of_counts else (given[k], REAL) for k in names
        }
        dtype = WHOLE if counts else given.get("dtype")
        return self._fill(
            distribution,
            given.get("size"),
            dtype,
            given.get("out"),
            given.get("device"),
            **parameters,
        )

    method.__name__, method.__qualname__ = name, f"Generator.{name}"
    method.__doc__ = f"The distribution of `numpy.random.Generator.{name}`."
    method.__signature__ = signature  # type: ignore[attr-defined]
    return method


class DerivedDistributions(Source):
    standard_cauchy = _method("standard_cauchy")
    gumbel = _method("gumbel", loc=0.0, scale=1.0)
    laplace = _method("laplace", loc=0.0, scale=1.0)
    logistic = _method("logistic", loc=0.0, scale=1.0)
    pareto = _method("pareto", "a")
    power = _method("power", "a")
    rayleigh = _method("rayleigh", scale=1.0)
    triangular = _method("triangular", "left", "mode", "right")
    weibull = _method("weibull", "a")
    standard_t = _method("standard_t", "df")
    wald = _method("wald", "mean", "scale")
    vonmises = _method("vonmises", "mu", "kappa")
    chisquare = _method("chisquare", "df")
    noncentral_chisquare = _method("noncentral_chisquare", "df", "nonc")
    f = _method("f", "dfnum", "dfden")
    noncentral_f = _method("noncentral_f", "dfnum", "dfden", "nonc")
    geometric = _method("geometric", "p", counts=True)
    logseries = _method("logseries", "p", counts=True)
    zipf = _method("zipf", "a", counts=True)
    negative_binomial = _method("negative_binomial", "n", "p", counts=True)
    hypergeometric = _method(
        "hypergeometric", "ngood", "nbad", "nsample", counts=True, of_counts=True
    )
