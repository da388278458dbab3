"""Things that belong together because they share something."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence


def connected(keys: Sequence[Collection[Hashable]]) -> list[list[int]]:
    """The indexes of items that share a key, directly or through others, in order."""
    parents = list(range(len(keys)))

    def root(at: int) -> int:
        while parents[at] != at:
            parents[at] = parents[parents[at]]
            at = parents[at]
        return at

    first: dict[Hashable, int] = {}
    for at, own in enumerate(keys):
        for key in own:
            parents[root(at)] = root(first.setdefault(key, at))
    groups = defaultdict(list)
    for at in range(len(keys)):
        groups[root(at)].append(at)
    return list(groups.values())
