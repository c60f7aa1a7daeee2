"""Columns of a text table."""

import itertools
import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native import integer
from .kinds import Kind
from .layout import BLANKS, Dialect, Layout, Row, split, survey, take_header
from .refusal import Refusal, shown
from .source import Lines, Source

_SWAP_MARKS = str.maketrans(",.", ".,")
_PLAIN_MARKS = {".": str.maketrans("\u2212", "-"), ",": str.maketrans("\u2212,.", "-.,")}
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)
_MARKED_WORD = re.compile(r"\s*[#%]\w")


class Column(NamedTuple):
    position: int
    kind: Kind
    span: int = 1
    """So many neighbouring columns, whose values come out row after row."""


class Table:
    """The rows that are left in `lines`. `Table.of` works out the layout; some formats fix it."""

    def __init__(self, lines: Lines, dialect: Dialect, layout: Layout) -> None:
        self.lines = lines
        self.dialect = dialect
        self.layout = layout

    @classmethod
    def of(cls, source: Source, dialect: Dialect) -> "Table":
        lines = Lines(source, dialect.encoding)
        return cls(lines, dialect, survey(lines, dialect))

    @classmethod
    def fixed(cls, lines: Lines, width: int, comments: str) -> "Table":
        return cls(lines, Dialect(comments=comments), Layout(BLANKS, width, list(range(width))))

    @property
    def columns(self) -> list[int]:
        """The positions that hold data: not empty ones, nor a data frame's nameless index."""
        layout = self.layout
        return [at for at in layout.filled if at or not layout.has_header or layout.names[at]]

    def listing(self) -> str:
        names = [shown(self.layout.names[at]) for at in self.columns] if self.layout.names else []
        more = ", ..." if len(names) > 12 else ""
        return f"{len(self.columns)} columns" + (
            f": {', '.join(names[:12])}{more}" if names else ""
        )

    def take_header(self) -> None:
        take_header(self.lines, self.layout)

    def position(self, column: int | str) -> int:
        """Of a column that the user gives by name, or by number from 0."""
        layout = self.layout
        if not isinstance(column, str):
            if integer(column, "a column") > layout.filled[-1]:
                raise Refusal(f"it has no column {column}: they are 0 to {layout.filled[-1]}")
            return column
        may_be_header = self.dialect.header is None and not layout.has_header
        if may_be_header and column in layout.sample[0].fields:
            self.take_header()
        for spelling in (str, str.casefold):
            found = [
                at for at, name in enumerate(layout.names) if spelling(name) == spelling(column)
            ]
            if len(found) > 1:
                raise Refusal(f"columns {found} are all named {shown(column)}: give the number")
            if found:
                return found[0]
        has = self.listing() if layout.names else "no header"
        raise Refusal(f"no column is named {shown(column)}; it has {has}", skip=...)

    def read(self, columns: Sequence[Column]) -> list[NDArray[Any]]:
        if (title := self.layout.doubtful_title) and not self.layout.has_header:
            count = sum(map(bool, title.fields))
            cause = f"the rows below have {len(self.columns)} fields, and this has {count}"
            raise Refusal(cause, title.line, skip=title.line)
        blocks = [[column.kind.pack([]) for column in columns]]
        last = Row(0, [])
        while lines := self.lines.block():
            last = self._last_row(lines) or last
            if (values := self._quickly(lines, columns)) is not None:
                self.lines.skip_block()
            blocks.append(values or self._carefully(self.lines.number + len(lines), columns))
        # A spreadsheet's last row may add up the others. Any label can be a vertex's, though.
        if all(column.kind.is_numeric for column in columns) and any(
            map(_TOTAL.fullmatch, last.fields)
        ):
            raise Refusal("this looks like a total of the rows above: remove it", last.line)
        return [
            column.kind.join(list(parts))
            for column, parts in zip(columns, zip(*blocks, strict=True), strict=True)
        ]

    def _last_row(self, block: list[str]) -> Row | None:
        for back, line in enumerate(reversed(block)):
            fields = [field.strip(' "') for field in line.split(self.layout.delimiter)]
            if any(fields) and not self.dialect.is_comment(line):
                return Row(self.lines.number + len(block) - back, fields)
        return None

    def _record(self, columns: Sequence[Column]) -> np.dtype[Any]:
        """Every column has a place in it, so that NumPy checks the width of each row."""
        fields: list[tuple[str, Any, tuple[int]]] = []
        at = 0
        for position, kind, span in sorted(columns, key=lambda column: column.position):
            fields += [(f"before {position}", "U1", (position - at,))]
            fields += [(str(position), kind.dtype, (span,))]
            at = position + span
        fields.append(("after", "U1", (self.layout.width - at,)))
        return np.dtype([field for field in fields if field[2] != (0,)], align=True)

    def _quickly(self, lines: list[str], columns: Sequence[Column]) -> list[NDArray[Any]] | None:
        """None unless the block is nothing but valid rows, comments and empty lines."""
        kinds = {column.kind for column in columns}
        numeric, names = all(kind.is_numeric for kind in kinds), self.layout.names
        text, delimiter = "\n".join(lines), self.layout.delimiter
        if lines[-1].count('"') % 2 or not (numeric or self.dialect.decimal == "."):
            return None
        if any(marker in text for marker in self.dialect.markers):
            if self.dialect.comments is None and any(map(_MARKED_WORD.match, lines)):
                return None
            lines = list(itertools.filterfalse(self.dialect.is_comment, lines))
            text = "\n".join(lines)
        if self.dialect.decimal == ",":
            text, delimiter = text.translate(_SWAP_MARKS), delimiter.translate(_SWAP_MARKS)
            lines = text.split("\n")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error")  # older NumPy only warns as it truncates 1.5 to 1
                rows = np.loadtxt(
                    lines,
                    self._record(columns),
                    comments=None,
                    delimiter=None if delimiter == BLANKS else delimiter,
                    quotechar='"',
                    ndmin=1,
                )
        except (ValueError, Warning):
            return None
        if len(rows) != len(lines) and len(rows) != len(lines) - lines.count(""):
            return None
        values = [rows[str(column.position)].ravel() for column in columns]
        parts = [(column.kind, part) for column, part in zip(columns, values, strict=True)]
        header_again = names and not numeric and names[columns[0].position] in values[0]
        if header_again or not all(kind.trusts(text) for kind in kinds):
            return None
        if not all(kind.accepts(part) for kind, part in parts):
            return None
        return [kind.finish(part) for kind, part in parts]

    def _carefully(self, last_line: int, columns: Sequence[Column]) -> list[NDArray[Any]]:
        lines, layout = self.lines, self.layout
        header = layout.has_header and layout.header_is_no_row and layout.names
        found: list[list[Any]] = [[] for _ in columns]
        while lines.number < last_line:
            line = next(lines)
            number = lines.number
            try:
                if self.dialect.is_comment(line):
                    self._check_comment(line, columns)
                    continue
                fields = split(line, lines, layout.delimiter)
                if any(fields) and not (header and fields == header):
                    self._parse(fields, columns, found)
            except Refusal as refusal:
                refusal.line = number
                raise
        return [column.kind.pack(values) for column, values in zip(columns, found, strict=True)]

    def _parse(self, fields: list[str], columns: Sequence[Column], found: list[list[Any]]) -> None:
        if len(fields) != self.layout.width and not self.layout.fits(fields):
            row = shown(self.layout.delimiter.join(fields))
            raise Refusal(f"{row} should have {self.layout.width} fields, not {len(fields)}")
        for (position, kind, span), values in zip(columns, found, strict=True):
            marks = _PLAIN_MARKS[self.dialect.decimal]
            for at in range(position, position + span):
                if not (field := fields[at]):
                    name = shown(self.layout.names[at]) if self.layout.names else at
                    raise Refusal(f"column {name} is empty")
                try:
                    values.append(kind.parse(field.translate(marks) if kind.is_numeric else field))
                except Refusal as refusal:
                    if "decimal" in refusal.fixes:
                        refusal.fixes["decimal"] = self.dialect.decimal.translate(_SWAP_MARKS)
                    raise Refusal(f"{shown(field)} {refusal.args[0]}", **refusal.fixes) from None

    def _check_comment(self, line: str, columns: Sequence[Column]) -> None:
        """Refuses one that would also do as a row, such as a pair of hashtags."""
        if self.dialect.comments is None and _MARKED_WORD.match(line):
            try:
                fields = split(line, iter(()), self.layout.delimiter)
                self._parse(fields, columns, [[] for _ in columns])
            except Refusal:
                return
            marker = line.lstrip()[0]
            raise Refusal(f"{shown(line)} may be a comment or a row", comments=[marker, ""])
