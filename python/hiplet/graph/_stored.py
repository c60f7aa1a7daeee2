"""A graph that stays on disk."""

import errno
import functools
import os
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._device import DeviceLike, choose
from .._native import integer, lib
from ..fs._served import Stats
from ._adjacency import StoredAdjacency
from ._folder import Folder, c_path
from ._graph import PICKLE_VERSION, Graph, check_pickle_version, device_if_here
from ._sampling import CSR, Allocate


class StoredGraph(Graph):
    """What `Graph.open` gives. It is sampled where it is, and pickles by path."""

    # These make a graph on a device, whichever class they are called on.
    from_edges, from_frame, from_csr = Graph.from_edges, Graph.from_frame, Graph.from_csr

    def __init__(
        self, folder: str | os.PathLike[str], cache_bytes: int = 0, *, device: DeviceLike = None
    ) -> None:
        if os.path.isfile(path := c_path(folder)):
            raise NotADirectoryError(
                errno.ENOTDIR,
                f"{os.fsdecode(path)} is a file, and a saved graph is a folder: "
                "hiplet.graph.read reads a graph from a file",
            )
        self._folder = Folder(os.path.realpath(path))
        self.folder = os.fsdecode(self._folder.path)
        self.cache_bytes = integer(cache_bytes, "cache_bytes")
        info = self._folder.info
        numbered = info.label_kind == lib.HIPLET_NO_LABELS
        self._set_up(choose(device), info, numbered=numbered, symmetric=bool(info.symmetric))

    @property
    def _graph(self) -> NoReturn:
        raise TypeError("this graph is on disk, where it can only be sampled: load() it first")

    def _prepare(self, direction: int) -> StoredAdjacency:
        self._folder.check_unchanged()
        return StoredAdjacency(self.folder, direction, self.cache_bytes, self.device)

    def _rows(self, direction: int, allocate: Allocate) -> CSR:
        by_target = direction == lib.HIPLET_IN_ARCS and not self._symmetric
        if by_target and self.weighted:  # the weights are stored by source alone
            return self.load()._rows(direction, allocate)
        return self._folder.rows(allocate, by_target)

    def load(self) -> Graph:
        """The whole graph, on the device."""
        graph = Graph.from_csr(*self._folder.rows(np.empty), device=self.device)
        graph._symmetric = self._symmetric
        return graph if self._numbered else graph._named(self.ids)

    def verify(self) -> None:
        """Reads every file, and raises `ValueError` if one is not as it was saved."""
        self._folder.verify()

    @functools.cached_property
    def ids(self) -> NDArray[Any]:
        return self._folder.labels()  # type: ignore[no-any-return]

    @property
    def nbytes(self) -> int:
        """The most that its caches take on the device, for the directions sampled so far."""
        return self.cache_bytes * len(self._adjacencies)

    @property
    def stats(self) -> Stats:
        """As a `FileArray`'s, over all its files. A read of a hub is a hit."""
        opened = [one for one in self._adjacencies.values() if isinstance(one, StoredAdjacency)]
        parts = [stats for one in opened for stats in one.stats]
        return Stats(*map(sum, zip(Stats(0, 0, 0, 0), *parts, strict=True)))

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": PICKLE_VERSION,
            "folder": self.folder,
            "cache_bytes": self.cache_bytes,
            "device": self.device.name,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_version(state)
        device = device_if_here(state["device"])
        StoredGraph.__init__(self, state["folder"], state["cache_bytes"], device=device)

    def __repr__(self) -> str:
        size = f"{self.num_vertices} vertices, {self.num_edges} arcs"
        return f"<hiplet.graph.StoredGraph: {size}, in {self.folder}, for {self.device}>"
