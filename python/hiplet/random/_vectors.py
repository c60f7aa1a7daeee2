"""Distributions of vectors, which lie along the last axis of the result."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._array import Operand, Output, operand, typed_operand
from .._device import Device, DeviceLike, choose
from .._native import check, ffi, integer, lib
from .._view import Shape, as_shape
from ._source import REAL, WHOLE, Size, Source, broadcast, whole


def _vector(values: Any, dtype: DTypeLike, name: str, device: DeviceLike) -> Operand:
    vector = typed_operand(values, dtype, name, device)
    if len(vector.shape) != 1:
        raise ValueError(f"{name} must have one dimension, not shape {vector.shape}")
    return vector


def _one_of(value: str, name: str, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def _counts(values: Any, name: str) -> Any:
    """NumPy raises ValueError for these."""
    try:
        return whole(values, name)
    except TypeError as error:
        raise ValueError(str(error)) from None


def _factor(covariance: NDArray[Any]) -> tuple[NDArray[Any], int, float]:
    """The factor, its rank, and how far it is from giving the covariance back."""
    factor, rank, misfit = np.empty(covariance.shape), ffi.new("int64_t *"), ffi.new("double *")
    given = np.ascontiguousarray(covariance, REAL)
    matrices = (ffi.from_buffer("double[]", matrix) for matrix in (given, factor))
    check(lib.hiplet_factor_covariance(len(factor), *matrices, rank, misfit))
    return factor, rank[0], misfit[0]


def _leading_shape(size: Size, target: Output, of_parameters: Shape = ()) -> Shape:
    if size is not None:
        return as_shape(size, "size")
    return target.given.shape[:-1] if target.given else of_parameters


class VectorDistributions(Source):
    def _draw_vectors(
        self,
        function: Any,
        arguments: tuple[Any, ...],
        shape: Shape,
        dtype: DTypeLike | None,
        target: Output,
        device: DeviceLike,
        *inputs: Operand,
    ) -> Any:
        if dtype is None:
            dtype = target.given.dtype if target.given else REAL
        home: Device = choose(device, target, *inputs, host_bytes=8 * math.prod(shape))
        view = target.view(shape, np.dtype(dtype).newbyteorder("="), home, *inputs)
        with self._lock:
            check(function(home._context, self._state, *arguments, view))
        return target.result()

    def dirichlet(
        self,
        alpha: Any,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        """Shares that sum to 1, of which those with an `alpha` of 0 are 0."""
        device = device or self._device
        shapes, target = _vector(alpha, REAL, "alpha", device), Output(out, device)
        shape = (*_leading_shape(size, target), shapes.size)
        return self._draw_vectors(
            lib.hiplet_random_dirichlet, (shapes.view,), shape, dtype, target, device, shapes
        )

    def multinomial(
        self, n: Any, pvals: Any, size: Size = None, *, out: Any = None, device: DeviceLike = None
    ) -> Any:
        """Counts of `n` trials. The last outcome has whatever probability the others leave."""
        device = device or self._device
        trials, target = typed_operand(whole(n, "n"), WHOLE, "n", device), Output(out, device)
        p = typed_operand(pvals, REAL, "pvals", device)
        if not p.shape or not p.shape[-1]:
            raise ValueError(f"pvals must have a last axis that is not empty, not shape {p.shape}")
        rows = _leading_shape(size, target, np.broadcast_shapes(trials.shape, p.shape[:-1]))
        shape = (*rows, p.shape[-1])
        views = (
            broadcast(trials, rows, "n") if trials.shape else trials.view,
            broadcast(p, shape, "pvals") if p.shape[:-1] else p.view,
        )
        return self._draw_vectors(
            lib.hiplet_random_multinomial, views, shape, WHOLE, target, device, trials, p
        )

    def multivariate_hypergeometric(
        self,
        colors: Any,
        nsample: int,
        size: Size = None,
        method: str = "marginals",
        *,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        """Counts of each colour in a sample without replacement. Both methods are "marginals"."""
        _one_of(method, "method", "marginals", "count")
        device = device or self._device
        urn, target = (
            _vector(_counts(colors, "colors"), WHOLE, "colors", device),
            Output(out, device),
        )
        arguments = urn.view, integer(_counts(nsample, "nsample"), "nsample")
        shape = (*_leading_shape(size, target), urn.size)
        return self._draw_vectors(
            lib.hiplet_random_multivariate_hypergeometric,
            arguments,
            shape,
            WHOLE,
            target,
            device,
            urn,
        )

    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
        dtype: DTypeLike | None = None,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        """Normal vectors with this `mean` and covariance, along a new last axis.

        Each `method` is Cholesky's with pivoting, but "cholesky" refuses a singular `cov`.
        """
        _one_of(method, "method", "svd", "eigh", "cholesky")
        _one_of(check_valid, "check_valid", "warn", "raise", "ignore")
        device = device or self._device
        centre, target = _vector(mean, REAL, "mean", device), Output(out, device)
        covariance, k = typed_operand(cov, REAL, "cov", device), centre.size
        if covariance.shape != (k, k):
            raise ValueError(
                f"cov must have shape {(k, k)} to go with mean, not {covariance.shape}"
            )
        matrix, rank, misfit = _factor(covariance.numpy())
        if method == "cholesky" and rank < k:
            raise np.linalg.LinAlgError("cov is not positive definite")
        if misfit > tol and check_valid != "ignore":
            problem = "covariance is not symmetric positive-semidefinite"
            if check_valid == "raise":
                raise ValueError(problem)
            warnings.warn(problem, RuntimeWarning, stacklevel=2)
        factor, shape = operand(matrix), (*_leading_shape(size, target), k)
        views = centre.view, factor.view
        return self._draw_vectors(
            lib.hiplet_random_multivariate_normal,
            views,
            shape,
            dtype,
            target,
            device,
            centre,
            covariance,
        )
