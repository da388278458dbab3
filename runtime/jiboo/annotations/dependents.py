"""Keeps what hangs on a turn attached and valid when the turn is moved, split or merged."""

from collections.abc import Callable, Iterable
from itertools import pairwise

from jiboo.annotations.tiers import Annotation, Kind, Tier, shares


def retime(host: Annotation, start_ms: int, end_ms: int) -> None:
    """One that only shifts takes its dependents along. Otherwise they stay for `contain` to see to."""
    if end_ms - start_ms == host.end_ms - host.start_ms:
        by_ms = start_ms - host.start_ms
        _map_times([host], lambda ms: ms + by_ms)
    host.start_ms, host.end_ms = start_ms, end_ms


def contain(parent: Annotation) -> None:
    """As ELAN demands: all children within their parent, and those of a subdivision without gaps."""
    for tier in dict.fromkeys(child.tier for child in parent.children):
        children = parent.on(tier)
        if tier.kind.is_timed:
            _fit(children, parent, tier.kind is Kind.TILED)
        else:
            edges = pairwise(shares(parent.start_ms, parent.end_ms, len(children)))
            for child, times in zip(children, edges, strict=True):
                child.start_ms, child.end_ms = times
        for child in children:
            contain(child)


def _fit(children: list[Annotation], parent: Annotation, is_tiled: bool) -> None:
    first, last = children[0], children[-1]
    if first.end_ms <= parent.start_ms or last.start_ms >= parent.end_ms:  # trimming them would not do
        low, high = first.start_ms, max(last.end_ms, first.start_ms + 1)
        start_ms, end_ms = max(low, parent.start_ms), min(high, parent.end_ms)
        if 2 * (end_ms - start_ms) < high - low:
            start_ms, end_ms = parent.start_ms, parent.end_ms
        _map_times(children, lambda ms: start_ms + (ms - low) * (end_ms - start_ms) // (high - low))
    if is_tiled or first.start_ms < parent.start_ms:
        first.start_ms = parent.start_ms
    if is_tiled or last.end_ms > parent.end_ms:
        last.end_ms = parent.end_ms
    for before, after in pairwise(children):
        if is_tiled or before.end_ms > after.start_ms:
            before.end_ms = after.start_ms


def _map_times(roots: Iterable[Annotation], moved: Callable[[int], int]) -> None:
    for each in (each for root in roots for each in root.family()):
        each.start_ms, each.end_ms = moved(each.start_ms), moved(each.end_ms)


def absorb(heir: Annotation, gone: Annotation, heirs: dict[str, Annotation]) -> None:
    """Two on one tier become one, which has both texts and all the children. `heirs` records it."""
    texts = [gone.text, heir.text] if gone.middle_ms < heir.middle_ms else [heir.text, gone.text]
    heir.text = " ".join(dict.fromkeys(filter(None, texts)))
    heirs[gone.id] = heir
    for child in list(gone.children):
        if child.tier.kind is Kind.ASSOCIATED and (twins := heir.on(child.tier)):
            absorb(twins[0], child, heirs)
        else:
            child.attach(heir)
    gone.remove()


def transplant(annotation: Annotation, tier: Tier, twin: Callable[[Tier, Tier], Tier]) -> None:
    """`twin` gives the tier that is like the first and hangs on the second."""
    for child in annotation.children:
        transplant(child, twin(child.tier, tier), twin)
    annotation.move(tier)
