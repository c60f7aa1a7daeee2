"""Splitting text into fields. Arrow splits a block at a time, unless a line needs `split`."""

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from .dialect import Dialect
from .kinds import Fields
from .refusal import Refusal
from .source import Lines

BLANKS = " "
"""Any run of white space. A delimiter that begins with it is any run of its characters."""

SPREADSHEET_ERROR = "#(N/A|[A-Z/0]+[!?])"
_OPENERS = "\"'([{"
_QUOTED = '"([^"]*(?:""[^"]*)*)'
_OPEN, _INSIDE, _CLOSE = r"[(\[{]", r'[^()\[\]{}"]', r"[)\]}]"
_BRACKETS = functools.reduce(
    lambda inner, _: f"{_OPEN}(?:{_INSIDE}|{inner})*{_CLOSE}", "123", "(?!)"
)
# What stays whole inside a field: a dict that ends the line, brackets, or a quotation.
_GROUP = rf"""\{{['"].*\}}\s*$|(?<![^\w\s,;|]){_BRACKETS}|(?<!\w)(?:"[^"]*"|'[^']*'(?!\w))"""


class Rows(NamedTuple):
    """Row i has `widths[i]` of the fields in `text`, from `starts[i]` on."""

    text: Any
    starts: NDArray[np.int64]
    widths: NDArray[np.int64]
    lines: NDArray[np.int64]

    def where(self, chosen: NDArray[np.bool_]) -> "Rows":
        if chosen.all():
            return self
        return Rows(self.text, self.starts[chosen], self.widths[chosen], self.lines[chosen])

    def row(self, at: int) -> list[str]:
        return list(self.text.slice(self.starts[at], self.widths[at]).to_pylist())

    def columns(self, first: int, count: int = 1, decimal: str = ".") -> Fields:
        places = self.starts[:, None] + np.arange(first, first + count)
        lines = self.lines if count == 1 else np.repeat(self.lines, count)
        return Fields(self.text.take(places.ravel()), lines, decimal)


def as_rows(text: Any, widths: Any, lines: Any) -> Rows:
    widths = np.asarray(widths, np.int64)
    text = text if isinstance(text, pa.Array) else pa.array(text, pa.large_string())
    return Rows(text, np.cumsum(widths) - widths, widths, np.asarray(lines, np.int64))


def is_comment(line: str, dialect: Dialect) -> bool:
    line = line.lstrip()
    return line.startswith(dialect.markers) and not re.match(SPREADSHEET_ERROR, line)


def _characters(delimiter: str) -> str:
    return r"\s" + delimiter[1:] if delimiter[0] == BLANKS else re.escape(delimiter)


@functools.cache
def _field(delimiter: str) -> re.Pattern[str]:
    marks, group = _characters(delimiter), "(?!)" if delimiter == "\t" else _GROUP
    before, after = (f"[{marks}]*", "") if delimiter[0] == BLANKS else (" *", " *")
    return re.compile(f'{before}(?:{_QUOTED}"{after}(?=[{marks}]|$)|((?:{group}|[^{marks}])*))')


def _until_closed(field: str, more: Iterator[str]) -> Iterator[str]:
    for line in more if re.fullmatch(_QUOTED, field) else ():
        yield line
        if line.count('"') % 2:
            return
    raise Refusal("its quotation marks don't pair up")


def split(line: str, more: Iterator[str], delimiter: str) -> list[str]:
    """Quotes and brackets stay whole. A quoted field may run on into `more` lines."""
    fields, at, field = [], 0, _field(delimiter)
    while at <= len(line) and (found := field.match(line, at)):
        quoted, plain = found.groups()
        if plain and plain[0] == '"':
            line = "\n".join([line, *_until_closed(line[found.start(2) :], more)])
            continue
        if plain != "" or delimiter[0] != BLANKS:
            fields.append((quoted or plain or "").strip())
        at = found.end() + 1
    return fields


def _split_quoted(text: Any, delimiter: str) -> Any:
    """Rows of one width, which Arrow's reader gives column by column."""
    names = [str(at) for at, _ in enumerate(split(text[0].as_py(), iter(()), delimiter))]
    lines, end = pa.LargeListArray.from_arrays([0, len(text)], text), pa.scalar("\n", text.type)
    whole = pc.binary_join(lines, end)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(whole[0].as_buffer().to_pybytes() + b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=delimiter),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, text.type)),
    )
    cells = pa.concat_arrays([chunk for column in table.columns for chunk in column.chunks])
    by_row = cells.take(np.arange(len(cells)).reshape(len(names), -1).T.ravel())
    return pa.FixedSizeListArray.from_arrays(by_row, len(names))


def _split_wrapped(text: Any, delimiter: str, quotes: int) -> Any:
    """If the quotation marks do nothing but wrap whole fields, as most programs' do; else None."""
    lists = pc.split_pattern(text, delimiter)
    fields = lists.flatten()
    is_wrapped = pc.and_(pc.starts_with(fields, '"'), pc.ends_with(fields, '"'))
    if 2 * pc.and_(is_wrapped, pc.greater(pc.binary_length(fields), 1)).true_count != quotes:
        return None
    return pa.ListArray.from_arrays(lists.offsets, pc.ascii_trim(fields, '"'))


def _split_block(block: str, text: Any, delimiter: str) -> Any:
    """A list of fields for each line in `text`, or None if Arrow would not do as `split` does."""
    openers = "".join(filter(block.__contains__, '"' if delimiter == "\t" else _OPENERS))
    if openers == '"' and delimiter[0] != BLANKS:
        lists = _split_wrapped(text, delimiter, block.count('"'))
        if lists is not None:
            return lists
    if openers:
        marks = _characters(delimiter)
        inside = rf"""[^{marks}"'()\[\]{{}}]"""
        field = rf"""("([^"]|"")*"|({inside}|\w'|{_OPEN}{inside}*{_CLOSE})*)"""
        if not pc.all(pc.match_substring_regex(text, f"^{field}([{marks}]{field})*$")).as_py():
            return None
    if '"' in block:
        with contextlib.suppress(ValueError):  # rows of several widths, or a delimiter past ASCII
            return None if delimiter[0] == BLANKS else _split_quoted(text, delimiter)
        return None
    if delimiter[0] != BLANKS:
        return pc.split_pattern(text, delimiter)
    for mark in delimiter[1:]:
        text = pc.replace_substring(text, mark, BLANKS)
    return pc.utf8_split_whitespace(pc.utf8_trim_whitespace(text))


def blocks(
    lines: Lines, dialect: Dialect, delimiter: str
) -> Iterator[tuple[Rows, list[tuple[int, str]]]]:
    """The rest of the file a block at a time: its rows, and its comments with their lines."""
    while block := lines.block():
        text = pc.split_pattern(pa.array([block], pa.large_string()), "\n").flatten()[:-1]
        numbers = np.arange(len(text)) + lines.number + 1
        has_blanks = not block.isascii() or " " in block or (delimiter != "\t" and "\t" in block)
        bare = pc.utf8_ltrim_whitespace(text) if has_blanks or delimiter == "\t" else text
        is_row, comments = pc.binary_length(bare).to_numpy() > 0, []
        for marker in filter(block.__contains__, dialect.markers):
            for at in np.flatnonzero(pc.starts_with(bare, marker)):
                if is_comment(line := text[at].as_py(), dialect):
                    is_row[at] = False
                    comments.append((int(numbers[at]), line))
        kept = text if is_row.all() else text.filter(is_row)
        if len(kept) and (lists := _split_block(block, kept, delimiter)) is not None:
            lines.skip_block(len(text))
            fields = lists.flatten()
            if has_blanks and delimiter[0] != BLANKS:
                fields = pc.utf8_trim_whitespace(fields)
            yield as_rows(fields, pc.list_value_length(lists), numbers[is_row]), comments
            continue
        found, comments = {}, []
        while (number := lines.number + 1) <= numbers[-1]:
            if is_comment(line := next(lines), dialect):
                comments.append((number, line))
                continue
            if not line.strip():
                continue
            try:
                found[number] = split(line, lines, delimiter)
            except Refusal as refusal:
                refusal.line = number
                raise
        fields = [field for row in found.values() for field in row]
        yield as_rows(fields, [*map(len, found.values())], [*found]), comments
