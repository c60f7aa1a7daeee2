"""What `hiplet.mpi` needs of this package beyond its public names. It may change with it."""

from ._keys import as_keys, as_numbers, sort_options

__all__ = ["as_keys", "as_numbers", "sort_options"]
