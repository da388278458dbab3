"""Names for the parts of a file's sound: `2` is a track, `2:1` a channel of it, and `1+2` a mix."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from jiboo.errors import UsageError

_SIDES = {"left": 1, "right": 2}
_FEED = re.compile(r"([1-9][0-9]{0,2})(?::([1-9][0-9]{0,2}|left|right))?")


class Feed(NamedTuple):
    track: int  # among the audio tracks, counted from 1
    channel: int | None = None  # counted from 1; None for all of them

    def __str__(self) -> str:
        return str(self.track) if self.channel is None else f"{self.track}:{self.channel}"


def parse(choice: str | int) -> tuple[Feed, ...]:
    """Empty for "auto"."""
    if (text := str(choice).lower().replace(" ", "")) == "auto":
        return ()
    feeds = set()
    for part in text.split("+"):
        if not (found := _FEED.fullmatch(f"1:{part}" if part in _SIDES else part)):
            raise UsageError(
                f"{choice!r} names no track; count from 1, as in 2, 2:1 (a channel), left, right or 1+2"
            )
        feeds.add(Feed(int(found[1]), (_SIDES.get(found[2]) or int(found[2])) if found[2] else None))
    return tuple(sorted(feeds, key=lambda feed: (feed.track, feed.channel or 0)))


def spell(feeds: Sequence[Feed]) -> str:
    """The inverse of `parse`."""
    return "+".join(map(str, feeds)) or "auto"


def describe(feeds: Sequence[Feed], tracks: int) -> str:
    def name(feed: Feed) -> str:
        track = [f"track {feed.track} of {tracks}"] * (tracks > 1 or not feed.channel)
        return ", ".join(track + [f"channel {feed.channel}"] * bool(feed.channel))

    return " with ".join(map(name, feeds))
