"""A few of many."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def spread(items: Sequence[T], most: int | None) -> list[T]:
    """At most so many, taken evenly from first to last."""
    count = min(len(items), most or len(items))
    return [items[at * len(items) // count] for at in range(count)]
