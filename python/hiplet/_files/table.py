"""Columns of a text table."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from .._threads import pipeline
from . import kinds, layout
from .dialect import Dialect
from .headings import Headings
from .layout import Row
from .refusal import Refusal, shown
from .rows import BLANKS, Rows, as_rows, blocks, split
from .source import Lines, Source

_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)


class Column(NamedTuple):
    position: int
    kind: kinds.Kind
    span: int = 1
    """So many neighbouring columns, whose values come out row after row."""


class Table(Headings):
    """The rows that are left in `lines`. `Table.of` works out the layout; some formats fix it."""

    def __init__(self, lines: Lines, dialect: Dialect, delimiter: str, width: int) -> None:
        super().__init__([], list(range(width)), has_header=False)
        self.lines, self.dialect, self.delimiter, self.width = lines, dialect, delimiter, width
        self.sample: list[Row] = []
        self.comments: list[str] = []
        self.header_is_no_row = False
        """Whether a copy of it, as files that have been joined have, can be told from a row."""
        self._doubtful_title: Row | None = None

    @classmethod
    def of(cls, source: Source, dialect: Dialect) -> "Table":
        """Takes the lines of any title and header."""
        lines, delimiter = Lines(source, dialect.encoding), dialect.delimiter
        first, comments = layout.first_lines(lines, dialect)
        if first and (stated := re.fullmatch(r'"?sep=([^"])"?', first[min(first)])):
            delimiter = delimiter or stated[1]
            lines.skip_to(min(first))
            del first[lines.number]
        delimiter = delimiter or layout.find_delimiter(first, dialect.decimal)
        if not (rows := layout.sample(first, delimiter)):
            if comments and not first:
                raise Refusal("it has nothing but comments", comments="")
            raise Refusal(
                "it has no rows" + ", or their quotation marks don't pair up" * bool(first)
            )

        columns = list(zip(*layout.usual_rows(rows), strict=True))
        table = cls(lines, dialect, delimiter, len(columns))
        table.sample, table.comments = rows, comments
        table.filled = [at for at, column in enumerate(columns) if any(column)]
        below = ([*map(layout.is_value, filter(None, column[1:]))] for column in columns)
        numeric = [at for at, values in enumerate(below) if 2 * sum(values) >= len(values) > 0]
        table.header_is_no_row = bool(numeric)
        table._take_titles(numeric, has_row_names=len(set(columns[0])) == len(columns[0]))

        table.has_header = dialect.header
        if dialect.header is None:
            table.has_header = table.fits(rows[0].fields) and layout.is_header(rows[0], numeric)
        if table.has_header:
            table.take_header()
        elif table.has_header is False and comments and '"' not in (last := comments[-1]):
            names = split(last if last[1:2] == delimiter != BLANKS else last[1:], lines, delimiter)
            table.names = names if table.fits(names) else []
        return table

    def _take_titles(self, numeric: list[int], has_row_names: bool) -> None:
        while len(self.sample) > 1:
            top, below = self.sample[0].fields, self.sample[1].fields
            texts = [text for text in top if text]
            # R gives its column of row names no heading.
            is_one_short = has_row_names and len(top) == self.width - 1 > 0
            if is_one_short and self.dialect.header and not all(map(layout.is_word, below)):
                top.insert(0, "")
                return
            if len(self.filled) == 1:
                is_title = bool(numeric) and layout.is_word(below[0])
            else:
                is_title = not self.fits(top) or texts == [top[self.filled[0]]]
            if not (is_title and layout.is_word(texts[0])):
                return
            title = self.sample.pop(0)
            self.lines.skip_to(self.sample[0].line - 1)
            if (is_one_short and len(top) > 1) or self.filled[0] not in numeric:
                self._doubtful_title = title

    def fits(self, fields: list[str]) -> bool:
        return len(fields) > self.filled[-1] and not any(fields[self.width :])

    def take_header(self) -> None:
        line, self.names = self.sample.pop(0)
        if not self.fits(self.names):
            cause = f"the rows have {self.width} fields, and this header has {len(self.names)}"
            raise Refusal(cause, line, skip=line)
        self.has_header = True
        self.lines.skip_to(line - 1)
        split(next(self.lines), self.lines, self.delimiter)

    def position(self, column: int | str) -> int:
        if self.dialect.header is None and not self.has_header and column in self.sample[0].fields:
            self.take_header()
        return super().position(column)

    def sampled(self, position: int) -> list[str]:
        return [fields[position] for _, fields in self.sample if self.fits(fields)]

    def check_title(self) -> None:
        """Only a header below it would prove that a line much like the rows is a title."""
        if (title := self._doubtful_title) and not self.has_header:
            count = sum(map(bool, title.fields))
            cause = f"the rows below have {len(self.columns)} fields, and this has {count}"
            fixes: dict[str, Any] = {"header": True} if count == self.width - 1 else {}
            raise Refusal(cause, title.line, **fixes, skip=title.line)

    def read(self, columns: Sequence[Column]) -> list[Any]:
        self.check_title()
        parts, last = [self._values(as_rows([], [], []), columns)], Row(0, [])

        def convert(rows: Rows, comments: list[tuple[int, str]]) -> None:
            nonlocal last
            for line, comment in comments if self.dialect.comments is None else ():
                self._check_comment(line, comment, columns)
            if (rows := self._data(rows)).lines.size:
                parts.append(self._values(rows, columns))
                last = Row(int(rows.lines[-1]), rows.row(-1))

        pipeline(blocks(self.lines, self.dialect, self.delimiter), convert)
        # A spreadsheet's last row may add up the others. Any label can be a vertex's, though.
        if any(map(_TOTAL.fullmatch, last.fields)) and columns[0].kind is not kinds.text:
            raise Refusal("this looks like a total of the rows above: remove it", last.line)
        return [kinds.join(list(column)) for column in zip(*parts, strict=True)]

    def _data(self, rows: Rows) -> Rows:
        """Without blank rows and copies of the header. The rest must be as wide as the sample."""
        filled = np.frombuffer(rows.text.buffers()[1], np.int64)[rows.text.offset :]  # bytes so far
        is_cell = rows.widths * self.width == 1  # pandas writes "" for a lone column's null
        rows = rows.where(is_cell | (filled[rows.starts + rows.widths] > filled[rows.starts]))
        ends = rows.starts + rows.widths
        is_wide = filled[ends] > filled[np.minimum(rows.starts + self.width, ends)]
        if (bad := np.flatnonzero(is_wide | (rows.widths <= self.filled[-1]))).size:
            row, width = shown(self.delimiter.join(rows.row(bad[0]))), rows.widths[bad[0]]
            cause = f"{row} should have {self.width} fields, not {width}"
            raise Refusal(cause, int(rows.lines[bad[0]]))
        if not (self.has_header and self.header_is_no_row):
            return rows
        name = self.names[first := self.columns[0]]
        is_copy = np.array(pc.equal(rows.text, name))[rows.starts + first]
        for at in np.flatnonzero(is_copy).tolist():
            is_copy[at] = [*filter(None, rows.row(at))] == [*filter(None, self.names)]
        return rows.where(~is_copy)

    def _values(self, rows: Rows, columns: Sequence[Column]) -> list[Any]:
        values = []
        for position, kind, span in columns:
            fields = rows.columns(position, span, self.dialect.decimal)
            if (empty := np.flatnonzero(pc.binary_length(fields.text).to_numpy() == 0)).size:
                at = position + empty[0] % span
                name = shown(self.names[at]) if self.names else at
                raise Refusal(f"column {name} is empty", int(fields.lines[empty[0]]))
            values.append(kind(fields))
        return values

    def _check_comment(self, line: int, comment: str, columns: Sequence[Column]) -> None:
        """Refuses one that would also do as a row, such as a pair of hashtags."""
        is_row = False
        with contextlib.suppress(Refusal):
            if re.match(r"\s*.\w", comment) and self.fits(
                row := split(comment, iter(()), self.delimiter)
            ):
                is_row = bool(self._values(as_rows(row, [len(row)], [line]), columns))
        if is_row:
            marker = comment.lstrip()[0]
            raise Refusal(
                f"{shown(comment)} may be a comment or a row", line, comments=[marker, ""]
            )
