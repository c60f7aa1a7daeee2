"""A Griffe extension, for the classes whose source alone would mislead the reference."""

from typing import Any

import griffe

# Users get these from functions, and never call their constructors.
MADE_BY_HIPLET = {"hiplet._array.Array", "hiplet.graph._graph.Graph"}

# Its methods are made on import, so only the imported class has their signatures and docstrings.
GENERATED = "hiplet.random._derived.DerivedDistributions"


class Members(griffe.Extension):
    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        if cls.path in MADE_BY_HIPLET:
            cls.del_member("__init__")
        elif cls.path == GENERATED:
            imported = griffe.inspect(cls.module.path)[cls.name]
            for name in list(cls.members):
                cls.set_member(name, imported[name])
