"""The ranks of a job: each one's device, and how they agree and fail together.

Every communication begins with `_sync_errors`, and nothing that can fail lies between that and its
end. So a rank that raises, wherever it does, finds the others waiting in their next `_sync_errors`.
"""

import contextlib
import hashlib
import os
import pickle
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
from mpi4py import MPI

from .._array import is_on_device, operand
from .._device import Device, DeviceLike, choose, devices
from .._native import integer

Value = TypeVar("Value")
Failure = TypeVar("Failure", bound=BaseException)


def _pick(device: DeviceLike, place: int, cores: list[set[int]]) -> Device:
    """`cores` has those that each rank of this node may use, and ours are at `place`."""
    wanted = device or os.environ.get("HIPLET_DEVICE") or "auto"
    if wanted == "auto":
        *gpus, cpu = devices()
        chosen = gpus[place % len(gpus)] if gpus else cpu
    else:
        chosen = choose(wanted)
    if chosen is device or chosen.is_gpu or os.environ.get("HIPLET_THREADS"):
        return chosen
    sharing = sum(not theirs.isdisjoint(cores[place]) for theirs in cores)
    return Device(chosen.name, threads=max(len(cores[place]) // sharing, 1))


def _fingerprint(value: Any) -> Any:
    """Plain objects that are equal where the values are."""
    if isinstance(value, Mapping):
        return {str(key): _fingerprint(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [_fingerprint(one) for one in value]
    if hasattr(value, "__array__") or is_on_device(value):
        array = operand(value).numpy() if is_on_device(value) else np.asarray(value)
        if not array.ndim or array.dtype.hasobject:
            return _fingerprint(array.tolist())
        digest = hashlib.sha256(np.ascontiguousarray(array).view(np.uint8).data).hexdigest()
        return f"{array.dtype} {array.shape} with the hash {digest[:16]}"
    return value if type(value) in (bool, int, float, str) and value == value else repr(value)


def _portable(error: BaseException, rank: int) -> bytes:
    """The error, pickled, as the nearest of its classes that can be made from a message."""
    message = f"rank {rank}: {str(error) or type(error).__name__}"
    for kind in type(error).__mro__:
        with contextlib.suppress(Exception):
            pickled = pickle.dumps(kind(message))
            pickle.loads(pickled)
            break
    return pickled


class World:
    """The ranks of `comm`, by default all that were started, each with a device.

    Without `device` or HIPLET_DEVICE, a node's ranks take its GPUs in turn, or share out its cores.
    With `gpu_aware`, MPI is handed device memory instead of a copy on the host.
    `bytes_received` counts the array data that has come to this rank from the others.
    """

    def __init__(
        self,
        comm: MPI.Intracomm | None = None,
        *,
        device: DeviceLike = None,
        gpu_aware: bool = False,
    ) -> None:
        if comm is not None and not isinstance(comm, MPI.Intracomm):
            raise TypeError(f"comm must be an mpi4py Intracomm, not {type(comm).__name__}")
        self._comm = (MPI.COMM_WORLD if comm is None else comm).Dup()
        self.rank, self.size = self._comm.rank, self._comm.size
        self.bytes_received = 0
        node = self._comm.Split_type(MPI.COMM_TYPE_SHARED)
        place, cores = node.rank, node.allgather(os.sched_getaffinity(0))
        node.Free()
        with self.together():
            self.device = _pick(device, place, cores)
            self._staged = self.device.is_gpu and not gpu_aware

    def share(self, length: int) -> slice:
        """This rank's even share of `length` items. It needs no communication."""
        length = integer(length, "length")
        return slice(length * self.rank // self.size, length * (self.rank + 1) // self.size)

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """Makes an exception on any rank, in this block, one on every rank.

        They all get the same class and message, which names the first rank that failed. Every call
        of this package is such a block; put your own reading and checking of input in one too.
        """
        try:
            yield
        except BaseException as error:
            if getattr(error, "_raised_on_all_ranks", None) == id(self):
                raise
            self._sync_errors(error)
        self._sync_errors()

    def close(self) -> None:
        """Frees this world's copy of the communicator, of which MPI allows only so many."""
        self._comm.free()

    def _on_all_ranks(self, error: Failure) -> Failure:
        """Marks an error that every rank is raising, and that no block need pass on."""
        error.__dict__["_raised_on_all_ranks"] = id(self)
        return error

    def _sync_errors(self, error: BaseException | None = None) -> None:
        first = np.array([self.size if error is None else self.rank], np.int32)
        self._comm.Allreduce(MPI.IN_PLACE, first, MPI.MIN)
        if first[0] < self.size:
            own = None if error is None else _portable(error, self.rank)
            raise self._on_all_ranks(pickle.loads(self._comm.bcast(own, int(first[0])))) from error

    def _allgather(self, value: Value) -> list[Value]:
        """Each rank's small `value`."""
        self._sync_errors()
        return self._comm.allgather(value)

    def _require_same(self, call: str, **arguments: Any) -> None:
        own = _fingerprint({"the call": call, **arguments})
        self._sync_errors()
        for name, theirs in self._comm.bcast(own).items():
            if own[name] != theirs:
                raise ValueError(
                    f"{name} must be the same on every rank, "
                    f"but is {own[name]!s:.200} here and {theirs!s:.200} on rank 0"
                )

    def __repr__(self) -> str:
        return f"<hiplet.mpi.World: rank {self.rank} of {self.size}, on {self.device}>"
