"""The error for a file that is damaged or ambiguous."""

from collections.abc import Callable
from typing import Any


def shown(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


class Refusal(ValueError):
    """Each of `fixes` is an option that may settle it: a value, a list of them, or `...`.

    They are kept apart from the cause so that the command line can spell them as its flags.
    """

    def __init__(self, cause: str, line: int | None = None, **fixes: Any) -> None:
        super().__init__(cause)
        self.path: str | None = None
        self.line = line
        self.fixes = fixes

    def explain(self, spell: Callable[[str, Any], str]) -> str:
        place = f"{self.path}, line {self.line}" if self.line else self.path
        options = [
            spell(name, value)
            for name, values in self.fixes.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        return f"{place}: {self.args[0]}" + (f" (try {' or '.join(options)})" if options else "")

    def __str__(self) -> str:
        return self.explain(lambda name, value: f"{name}={'...' if value is ... else repr(value)}")
