"""A stencil's rules and variables, and the C library's copy of them on each device."""

import atexit
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._device import Device, DeviceLike, choose, named
from .._native import create, encode, ffi, integer, lib, options, text
from .._view import c_dtype
from ._arguments import check_names
from ._emit import emit
from ._graph import Frozen, Graph, frozen
from ._trace import Tracer

Rule = str | Callable[..., Any]
Box = tuple[tuple[int, int], ...]
Access = tuple[int, int, int, bool, tuple[int, ...]]  # as in hiplet_access

PAST_THE_END = 2**63 - 1

atexit.register(lib.hiplet_prepare_to_exit)


class PromotionWarning(UserWarning):
    """A literal in a rule makes float32 arithmetic double."""


def _bounds(index: slice | int) -> tuple[int, int]:
    if not isinstance(index, slice):
        first = integer(index, "a region's index", -PAST_THE_END)
        return first, first + 1 or PAST_THE_END
    if index.step not in (None, 1):
        raise ValueError(f"a region's slices can't have a step, as {index} does")
    first, end = index.start or 0, PAST_THE_END if index.stop is None else index.stop
    return integer(first, "a slice", -PAST_THE_END), integer(end, "a slice", -PAST_THE_END)


class Region:
    """A sub-step that applies only in some boxes, each a slice of the grid like `np.s_[:20, :]`."""

    def __init__(self, rule: Rule, *boxes: Any) -> None:
        if not boxes:
            raise ValueError("a Region needs at least one box, such as np.s_[:20, :]")
        self.rule = rule
        self.boxes: tuple[Box, ...] = tuple(
            tuple(map(_bounds, box if isinstance(box, tuple) else (box,))) for box in boxes
        )
        if max(map(len, self.boxes)) > 3:
            raise ValueError("a region's box has at most 3 axes")


def _variables(given: Mapping[str, DTypeLike], kind: str) -> dict[str, np.dtype[Any]]:
    if not hasattr(given, "items"):
        raise TypeError(f"{kind} must be a dict of dtypes by name, not {type(given).__name__}")
    dtypes = {}
    for name, dtype in given.items():
        try:
            dtypes[name] = np.dtype(dtype).newbyteorder("=")
        except TypeError as error:
            raise TypeError(
                f"{kind}[{name!r}] must be a dtype, such as float, and values go to run: {error}"
            ) from None
    return dtypes


def _names(given: str | Iterable[str]) -> frozenset[str]:
    return frozenset([given] if isinstance(given, str) else given)


def _accesses(graphs: Mapping[int, Graph], fields: list[str]) -> tuple[Access, ...]:
    return tuple(
        (
            rule,
            fields.index(cell.field),
            -1 if cell.component is None else cell.component,
            assigns,
            (*cell.offset, 0, 0, 0)[:3],
        )
        for rule, graph in graphs.items()
        for assigns, cells in ((False, graph.reads()), (True, list(graph.assigned)))
        for cell in cells
    )


class Definition:
    # Pickles of release 0.1 lack these.
    scratch: frozenset[str] = frozenset()
    _regions: tuple[tuple[int, Box], ...] = ()
    _accesses: tuple[Access, ...] | None = None
    _graphs: tuple[Frozen | None, ...] = (None,)

    def __init__(
        self,
        rule: Rule | Region | Sequence[Rule | Region],
        fields: Mapping[str, DTypeLike],
        params: Mapping[str, DTypeLike] | None = None,
        radius: int = 1,
        *,
        read_only: str | Iterable[str] = (),
        helpers: str = "",
        fma: bool = False,
        device: DeviceLike = None,
        scratch: str | Iterable[str] = (),
    ) -> None:
        given = list(rule) if isinstance(rule, Iterable) and not isinstance(rule, str) else [rule]
        self.fields, self.params = _variables(fields, "fields"), _variables(params or {}, "params")
        self.radius = integer(radius, "radius", most=2**31 - 1)
        self.read_only, self.scratch = _names(read_only), _names(scratch)
        self.helpers = helpers
        self.fma = fma
        check_names(self.read_only | self.scratch, self.fields, "field", required=False)
        for name, dtype in self.fields.items():
            if dtype.shape and (len(dtype.shape) > 1 or not 1 < dtype.shape[0] < 2**16):
                raise ValueError(f"{name} must be one value or a vector of at least 2, not {dtype}")
        self._regions = tuple(
            (i, box) for i, one in enumerate(given) if isinstance(one, Region) for box in one.boxes
        )
        self._take_rules([one.rule if isinstance(one, Region) else one for one in given])
        self._device = device and choose(device)
        self._open()
        if warning := text(lib.hiplet_stencil_warning(self._on(named("cpu")))):
            warnings.warn(warning, PromotionWarning, stacklevel=2)

    def _take_rules(self, rules: list[Any]) -> None:
        """No function is kept, only its graph and its C, so that any stencil pickles."""
        self.rules: tuple[str, ...] = tuple(rules)
        graphs = {i: rule for i, rule in enumerate(rules) if isinstance(rule, Graph)}
        if any(map(callable, rules)):
            tracer = Tracer(self.fields, self.params, self.read_only, self.scratch)
            graphs = {i: tracer.trace(rule) for i, rule in enumerate(rules) if callable(rule)}
            self._graphs = tuple(
                frozen(graphs[i]) if i in graphs else None for i in range(len(rules))
            )
        if not graphs:
            return
        self.rules = tuple(
            emit(graphs[i], self.fields | self.params) if i in graphs else rule
            for i, rule in enumerate(rules)
        )
        accesses = _accesses(graphs, list(self.fields))
        radius = max((abs(offset) for access in accesses for offset in access[-1]), default=0)
        if len(graphs) < len(rules):  # what the rules in C do is read off their text
            self.radius = max(self.radius, radius)
            return
        self.radius, self._accesses = radius, accesses
        assigned = {cell.field for graph in graphs.values() for cell in graph.assigned}
        self.read_only = frozenset(self.fields) - assigned - (self.scratch - self.read_only)

    @property
    def source(self) -> str:
        """The rules in C, each under its number if there are several."""
        if len(self.rules) == 1:
            return self.rules[0]
        return "\n".join(f"// rule {i + 1}\n{rule}" for i, rule in enumerate(self.rules))

    def _traced_rules(self) -> list[Frozen]:
        """The graph of each, from which its adjoint is derived."""
        if None in self._graphs:
            raise TypeError(
                f"rule {self._graphs.index(None) + 1} is in C, and only rules in Python can be "
                "differentiated"
            )
        return [one for one in self._graphs if one]

    def _boxes_of(self, rule: int) -> tuple[Box, ...]:
        return tuple(box for number, box in self._regions if number == rule)

    def _open(self) -> None:
        self._adjoints: dict[Any, Any] = {}
        self._stencils: dict[Device, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_stencils": {}, "_adjoints": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._open()

    def _on(self, device: Device) -> Any:
        if device not in self._stencils:
            self._stencils[device] = self._create(device)
        return self._stencils[device]

    def _add_options(self, options: Any, device: Device) -> object:
        """For a subclass. What it returns is kept until the options have been used."""
        return None

    def _param_lanes(self, dtype: np.dtype[Any]) -> int:
        """As `hiplet_variable` has them. A subclass may pass tables by value."""
        return 0 if dtype.shape else 1

    def _create(self, device: Device) -> Any:
        strings = [ffi.new("char[]", encode(one, "a rule")) for one in (*self.rules, self.helpers)]
        names = {n: ffi.new("char[]", encode(n, "a name")) for n in self.fields | self.params}
        fields = [
            (names[n], (*c_dtype(t.base)[:2], t.shape[0] if t.shape else 1), n in self.read_only)
            for n, t in self.fields.items()
        ]
        params = ffi.new(
            "hiplet_variable[]",
            [
                (names[n], (*c_dtype(t.base)[:2], self._param_lanes(t)))
                for n, t in self.params.items()
            ],
        )
        whole = ((0, PAST_THE_END),) * 3
        regions = ffi.new(
            "hiplet_region[]",
            [(rule, *zip(*(box + whole)[:3], strict=True)) for rule, box in self._regions],
        )
        accesses = None if self._accesses is None else ffi.new("hiplet_access[]", self._accesses)
        settings = options(
            "stencil",
            params=params,
            param_count=len(params),
            radius=self.radius,
            helpers=strings[-1],
            fma=bool(self.fma),
            regions=regions,
            region_count=len(regions),
            accesses=accesses,
            access_count=len(self._accesses or ()),
            scratch=sum(1 << i for i, n in enumerate(list(self.fields)[:64]) if n in self.scratch),
        )
        _kept = self._add_options(settings, device)
        arguments = device._context, strings, len(self.rules), fields, len(fields), settings
        return create("stencil", lib.hiplet_stencil_create, *arguments)
