"""What a table's first lines show: what separates its fields, and where its rows begin."""

import collections
import contextlib
import re
from typing import NamedTuple

from .dialect import Dialect
from .kinds import DATE
from .refusal import Refusal, shown
from .rows import BLANKS, SPREADSHEET_ERROR, is_comment, split
from .source import Lines

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 500, 1 << 16
# Loose on purpose: a number in a spelling that will be refused must not pass for a heading.
_NUMBER = re.compile(
    r"[-+\u2212($€£]*(\d+([.,'_]\d+)*\.?|[.,]\d+)([ed][-+]?\d+)?[%)]?|[-+]?(nan|inf|infinity)", re.I
)
_NO_VALUE = re.compile(rf"(na|n/a|null|none|\W*)$|\W*\d|{SPREADSHEET_ERROR}", re.I)


class Row(NamedTuple):
    line: int
    fields: list[str]


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def is_value(text: str) -> bool:
    return is_number(text) or re.fullmatch(DATE, text) is not None


def is_word(text: str) -> bool:
    return not (is_number(text) or _NO_VALUE.match(text))


def first_lines(lines: Lines, dialect: Dialect) -> tuple[dict[int, str], list[str]]:
    """Those that are neither blank nor comments, by number, and the comments above them."""
    lines.skip_to(dialect.skip)
    found: dict[int, str] = {}
    comments, characters = [], 0
    for number, line in lines.ahead():
        if is_comment(line, dialect):
            comments += [] if found else [line.lstrip()]
        elif line.strip():
            found[number], characters = line, characters + len(line)
        if len(found) == _SAMPLE_LINES or (characters > _SAMPLE_CHARACTERS and len(found) > 8):
            break
    return found, comments


def sample(lines: dict[int, str], delimiter: str) -> list[Row]:
    rows, left = [], iter(lines.items())
    for number, line in left:
        with contextlib.suppress(Refusal):  # it may only be that the sample or delimiter is wrong
            rows.append(Row(number, split(line, (text for _, text in left), delimiter)))
    return [row for row in rows if any(row.fields)]


def usual_rows(rows: list[Row]) -> list[list[str]]:
    """Those of the commonest width. Titles come first, so later rows win a tie."""
    widths = collections.Counter(len(row.fields) for row in reversed(rows)).most_common(1)
    return [row.fields for row in rows if len(row.fields) == widths[0][0]]


def find_delimiter(lines: dict[int, str], decimal: str) -> str:
    """Refuses if two would do, and nothing speaks for one of them."""
    tables = {mark: usual_rows(sample(lines, mark)) for mark in "\t;,| " if mark != decimal}
    tables = {mark: rows for mark, rows in tables.items() if rows and len(rows[0]) > 1}

    def numeric_rows(mark: str, fields: int | None = None) -> int:
        return sum(all(map(is_number, [*filter(None, row)][:fields])) for row in tables[mark])

    def evidence(mark: str) -> tuple[int, int, bool]:
        """Semicolons are used where commas are taken: in numbers, or before a space in text."""
        words = (field for row in tables[mark] for field in row if not is_number(field))
        explains = mark == ";" and not any(re.search(r"[,|]\S", word) for word in words)
        return numeric_rows(mark, 2), len(tables[mark]), explains

    most = max(map(numeric_rows, tables), default=0)
    marks = [mark for mark in tables if mark != BLANKS and numeric_rows(mark) == most]
    if not tables or "\t" in marks:  # a tab is no part of a field, and splits no single column
        return "\t"
    if not marks:
        return BLANKS
    best = max(map(evidence, marks))
    marks = [mark for mark in marks if evidence(mark) == best]
    if BLANKS in tables and numeric_rows(BLANKS, 2) > best[0]:
        marks.append(BLANKS)
    if len(marks) > 1:
        cause = f"its fields may be separated by {' or by '.join(map(repr, marks))}"
        raise Refusal(cause, max(lines), delimiter=marks)
    return marks[0]


def is_header(row: Row, numeric: list[int]) -> bool | None:
    """None if the rows are all words, so that the first may be either."""
    if not numeric:
        return False if any(map(is_number, row.fields)) else None
    if row.fields == ["", *map(str, range(len(row.fields) - 1))]:
        return True  # a data frame whose index and columns have no names
    words = [row.fields[at] for at in numeric if is_word(row.fields[at])]
    if words and any(is_value(row.fields[at]) for at in numeric):
        cause = f"{shown(words[0])} is among numbers, so this is either a header or a damaged row"
        raise Refusal(cause, row.line, header=[True, False])
    return bool(words)
