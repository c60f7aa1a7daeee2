"""What the user has said about a text file."""

from dataclasses import dataclass

from .._native import integer


@dataclass(frozen=True)
class Dialect:
    """None is for what is to be worked out."""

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
