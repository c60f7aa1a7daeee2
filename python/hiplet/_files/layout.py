"""Works out from a table's first lines what separates its fields, and where its rows begin."""

import collections
import contextlib
import csv
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .._native import integer
from .refusal import Refusal, shown
from .source import Lines

BLANKS = " "
"""The delimiter that stands for any run of spaces and tabs."""

_DELIMITERS = ("\t", ";", ",", "|", BLANKS)
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 500, 1 << 16
# Loose on purpose: a number in a spelling that will be refused must not pass for a heading.
_NUMBER = re.compile(
    r"[-+\u2212($€£]*(\d+([.,'_]\d+)*\.?|[.,]\d+)([ed][-+]?\d+)?[%)]?|[-+]?(nan|inf|infinity)", re.I
)
_NO_VALUE = re.compile(r"(na|n/a|#n/a|null|none|\W*)$|\W*\d", re.I)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")


@dataclass(frozen=True)
class Dialect:
    """What the user has said about a text file. None is for what is to be worked out."""

    header: bool | None = None
    delimiter: str | None = None
    decimal: str = "."
    comments: str | None = None
    skip: int = 0
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if self.header is not None and not isinstance(self.header, bool):
            raise TypeError(f"header must be True, False or None, not {self.header!r}")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ValueError(f"delimiter must be one character, not {self.delimiter!r}")
        if self.decimal not in (".", ","):
            raise ValueError(f'decimal must be "." or ",", not {self.decimal!r}')
        integer(self.skip, "skip")

    @property
    def markers(self) -> tuple[str, ...]:
        return tuple("#%" if self.comments is None else self.comments)

    def is_comment(self, line: str) -> bool:
        line = line.lstrip()
        return line.startswith(self.markers) and not _SPREADSHEET_ERROR.match(line)


class Row(NamedTuple):
    line: int
    fields: list[str]


@dataclass
class Layout:
    delimiter: str
    width: int
    filled: list[int]
    """The columns that are not empty throughout the sample."""
    sample: list[Row] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    """From the header, or else from a comment just above the rows."""
    has_header: bool | None = False
    """None if the rows are all words, so that the first may be either."""
    header_is_no_row: bool = False
    """Whether a copy of it, as files that have been joined have, can be told from a row."""
    doubtful_title: Row | None = None
    """One that only a header below it would prove to be a title."""

    def fits(self, fields: list[str]) -> bool:
        return len(fields) > self.filled[-1] and not any(fields[self.width :])


def split(line: str, more: Iterator[str], delimiter: str) -> list[str]:
    """A quoted field may run on into `more` lines."""
    if '"' not in line:
        return line.split() if delimiter == BLANKS else [f.strip() for f in line.split(delimiter)]
    line = line.replace("\t", " ").strip() if delimiter == BLANKS else line.rstrip(" ")
    lines = (f"{one}\n" for one in itertools.chain([line], more))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return [one.strip() for one in next(reader)]
    except csv.Error as error:
        raise Refusal(f"its quotation marks don't pair up: {error}") from None


def _is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def _is_word(text: str) -> bool:
    return not (_is_number(text) or _NO_VALUE.match(text) or _SPREADSHEET_ERROR.match(text))


def _first_lines(lines: Lines, dialect: Dialect) -> tuple[list[tuple[int, str]], str]:
    """Those that are neither blank nor comments, and the last comment above them."""
    found: list[tuple[int, str]] = []
    comment, characters = "", 0
    for number, line in lines.ahead():
        if dialect.is_comment(line):
            comment = comment if found else line.lstrip()
        elif line.strip():
            found.append((number, line))
            characters += len(line)
        if len(found) == _SAMPLE_LINES or (characters > _SAMPLE_CHARACTERS and len(found) > 8):
            break
    return found, comment


def _rows(lines: list[tuple[int, str]], delimiter: str) -> list[Row]:
    rows, left = [], iter(lines)
    for number, line in left:
        with contextlib.suppress(Refusal):  # it may only be that the sample or delimiter is wrong
            rows.append(Row(number, split(line, (text for _, text in left), delimiter)))
    return [row for row in rows if any(row.fields)]


def _usual_width(rows: list[Row]) -> int:
    """Titles come first, so later rows win a tie."""
    widths = collections.Counter(len(row.fields) for row in reversed(rows))
    return widths.most_common(1)[0][0] if rows else 0


def _delimiter(lines: list[tuple[int, str]], decimal: str) -> str:
    """The one that gives most rows of nothing but numbers; failing that, the first that splits."""

    def merit(delimiter: str) -> int:
        rows = _rows(lines, delimiter)
        if (width := _usual_width(rows)) < 2:
            return -1
        return sum(len(fields) == width and all(map(_is_number, fields)) for _, fields in rows)

    return max((one for one in _DELIMITERS if one != decimal), key=merit)


def _is_title(row: Row, layout: Layout, numeric: list[int]) -> bool:
    texts = [text for text in row.fields if text]
    if len(layout.filled) == 1:
        above_heading = len(layout.sample) > 1 and all(map(_is_word, layout.sample[1].fields[:1]))
        return _is_word(texts[0]) and bool(numeric) and above_heading
    if not layout.fits(row.fields):
        return _is_word(texts[0])
    return len(texts) == 1 and _is_word(row.fields[layout.filled[0]])


def _is_header(row: Row, layout: Layout, numeric: list[int]) -> bool | None:
    if not layout.fits(row.fields):
        return False
    if not numeric:
        return False if any(map(_is_number, row.fields)) else None
    above_numbers = [row.fields[column] for column in numeric]
    if row.fields == ["", *map(str, range(layout.width - 1))]:
        return True  # a data frame whose index and columns have no names
    if any(map(_is_word, above_numbers)) and any(map(_is_number, above_numbers)):
        word = shown(next(filter(_is_word, above_numbers)))
        cause = f"{word} is among numbers, so this is either a header or a damaged row"
        raise Refusal(cause, row.line, header=[True, False])
    return any(map(_is_word, above_numbers))


def _may_be_row(title: Row, line: str, layout: Layout, numeric: list[int]) -> bool:
    """Whether it is as like a damaged row, or a header with no name for R's row names."""
    is_fields = layout.delimiter != BLANKS or '"' in line
    one_short = is_fields and len(title.fields) == layout.width - 1 > 1
    return one_short or layout.filled[0] not in numeric


def survey(lines: Lines, dialect: Dialect) -> Layout:
    """Takes the lines of any title and header."""
    lines.skip_to(dialect.skip)
    first, comment = _first_lines(lines, dialect)
    delimiter = dialect.delimiter
    if first and (stated := re.fullmatch(r'"?sep=([^"])"?', first[0][1])):
        delimiter = delimiter or stated[1]
        lines.skip_to(first.pop(0)[0])
    delimiter = delimiter or _delimiter(first, dialect.decimal)
    if not (rows := _rows(first, delimiter)):
        if first:
            raise Refusal("its rows are empty, or their quotation marks don't pair up")
        if comment:
            raise Refusal("it has nothing but comments", comments="")
        raise Refusal("it has no rows")

    width = _usual_width(rows)
    usual = [row.fields for row in rows if len(row.fields) == width]
    filled = [at for at, column in enumerate(zip(*usual, strict=True)) if any(column)]
    values = ([fields[at] for fields in usual[1:] if fields[at]] for at in filled)
    numeric = [
        at
        for at, column in zip(filled, values, strict=True)
        if column and 2 * sum(map(_is_number, column)) >= len(column)
    ]
    layout = Layout(delimiter, width, filled, rows, header_is_no_row=bool(numeric))
    while len(rows) > 1 and _is_title(rows[0], layout, numeric):
        title = rows.pop(0)
        lines.skip_to(rows[0].line - 1)
        if _may_be_row(title, dict(first)[title.line], layout, numeric):
            layout.doubtful_title = title

    header = _is_header(rows[0], layout, numeric) if dialect.header is None else dialect.header
    layout.has_header = header
    if header:
        take_header(lines, layout)
    elif header is False and '"' not in comment:
        names = split(
            comment if comment[1:2] == delimiter != BLANKS else comment[1:], lines, delimiter
        )
        layout.names = names if layout.fits(names) else []
    return layout


def take_header(lines: Lines, layout: Layout) -> None:
    line, layout.names = layout.sample.pop(0)
    if not layout.fits(layout.names):
        cause = f"the rows have {layout.width} fields, and this header has {len(layout.names)}"
        raise Refusal(cause, line, skip=line)
    layout.has_header = True
    lines.skip_to(line - 1)
    split(next(lines), lines, layout.delimiter)
