"""Finding a table's columns by name or number."""

from .._native import integer
from .refusal import Refusal, shown


class Headings:
    def __init__(self, names: list[str], filled: list[int], has_header: bool | None) -> None:
        self.names = names
        """From the header, or else from a comment just above the rows."""
        self.filled = filled
        """The columns that are not empty throughout the first rows."""
        self.has_header = has_header
        """None if the rows are all words, so that the first may be either."""
        self.is_in_order = True
        """False if the file has lost the order that its writer gave the columns."""

    @property
    def columns(self) -> list[int]:
        """The positions that hold data: not empty ones, nor a data frame's nameless index."""
        return [at for at in self.filled if at or not self.has_header or self.names[at]]

    def listing(self) -> str:
        names = [shown(self.names[at]) for at in self.columns] if self.names else []
        listed = ", ".join(names if len(names) <= 12 else [*names[:12], "..."])
        return f"{len(self.columns)} columns" + (f": {listed}" if names else "")

    def position(self, column: int | str) -> int:
        """Of a column that the user gives by name, or by number from 0."""
        if not isinstance(column, str):
            if integer(column, "a column") > self.filled[-1]:
                if self.has_header and str(column) in self.names:  # such as a year
                    return self.position(str(column))
                raise Refusal(f"it has no column {column}: they are 0 to {self.filled[-1]}")
            return column
        for spelling in (str, str.casefold):
            found = [at for at, name in enumerate(self.names) if spelling(name) == spelling(column)]
            if len(found) > 1:
                raise Refusal(f"columns {found} are all named {shown(column)}: give the number")
            if found:
                return found[0]
        has = self.listing() if self.names else "no header"
        raise Refusal(f"no column is named {shown(column)}; it has {has}")
