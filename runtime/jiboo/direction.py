"""The invisible marks that set a line's direction, in formats that have no other way to say it.

Players lay a line out from left to right, or guess from a cue's first letter. Either way a full stop, a
number or a Latin name lands at the wrong end of some lines, unless each line is embedded as a whole.
"""

import re

LEFT_TO_RIGHT, RIGHT_TO_LEFT, END = "\u202a", "\u202b", "\u202c"

_EMBEDDING = re.compile("[\u202a-\u202e]")
_HINTS = "\u200e\u200f\u061c"  # inside a line, these are its writer's and are kept
_ENDS = re.compile(rf"\A[\s{_HINTS}]+|(?<![\s{_HINTS}])[\s{_HINTS}]+\Z")
_ANY = re.compile(f"[\u202a-\u202e{_HINTS}]")


def directed(line: str, right_to_left: bool) -> str:
    return f"{RIGHT_TO_LEFT if right_to_left else LEFT_TO_RIGHT}{line}{END}"


def undirected(line: str) -> str:
    """Without those marks, and without white space at its ends."""
    return _ENDS.sub("", _EMBEDDING.sub("", line)) if _ANY.search(line) else line.strip()


def opening(text: str) -> str:
    """The mark that sets the direction of a cue that has any."""
    if RIGHT_TO_LEFT in text or "\u200f" in text:
        return RIGHT_TO_LEFT
    return LEFT_TO_RIGHT * (LEFT_TO_RIGHT in text)
