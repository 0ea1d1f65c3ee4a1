"""A rule as every search holds it. Only the winner is put into names, as a `Clause`."""

from typing import Generic, NamedTuple, TypeVar

Coded = TypeVar("Coded")


class Draft(NamedTuple, Generic[Coded]):
    """Its tests are in whatever code the search is quickest in, and its action is an index."""

    tests: tuple[Coded, ...]
    action: int
