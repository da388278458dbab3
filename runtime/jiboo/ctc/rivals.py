"""How strongly each written syllable was disputed, by the paths that the best one beat on its way."""

import math
from typing import Any

from numpy.typing import NDArray

from jiboo.beam import Room, inner

_SOFTNESS = 1.5  # the search's scores are surer than they should be
_NEAR_STEPS = 3  # within which two paths may place one syllable


@inner
def _has(rival: Any, fork: int, own: Any, links: Any, characters: NDArray[Any]) -> bool:
    """Whether it wrote this link's character too, at about that step, since it turned off at `fork`."""
    character, step = characters[own.entry], own.final_step
    entry, at, link = rival.entry, rival.step, rival.link
    while True:
        if entry >= 0 and characters[entry] == character and abs(at - step) <= _NEAR_STEPS:
            return True
        if link == fork:
            return False
        entry, at, link = links[link].entry, links[link].final_step, links[link].before


@inner
def _length(link: int, fork: int, links: Any) -> int:
    count = 0
    while link != fork:
        count, link = count + (links[link].entry >= 0), links[link].before
    return count


@inner
def weigh_rivals(best: Any, room: Room, characters: NDArray[Any]) -> None:
    """Add each rival's odds to the `rivals` of the best path's links that it has not. Readings may differ."""
    links, number, latest = room.links, best.rival, best.link
    while number:
        rival = room.rivals[number]
        while latest >= 0 and links[latest].final_step > rival.step:
            latest = links[latest].before
        fork, theirs = latest, rival.link
        while fork != theirs:  # a link always comes after the one before it
            if fork > theirs:
                fork = links[fork].before
            else:
                theirs = links[theirs].before
        # A syllable that may be missing casts doubt on all those around it.
        is_longer = _length(rival.link, fork, links) + (rival.entry >= 0) > _length(latest, fork, links)
        own = latest
        while own != fork:
            link = links[own]
            if link.entry >= 0 and (is_longer or not _has(rival, fork, link, links, characters)):
                link.rivals += math.exp(-rival.lag / _SOFTNESS)
            own = link.before
        number = rival.before
