"""What M2M100, NLLB and SeamlessM4T read and write, which is the same in training and in a pack."""

import re
from collections.abc import Iterable, Sequence

END = "</s>"
_MOST_READ = 200  # subwords; these models learnt from single sentences
_MARKER = re.compile(r"<\S+>|__\w+__|[a-z]{3}_[A-Z][a-z]{3}")


def source(mandarin_token: str, subwords: Sequence[str]) -> list[str]:
    return [mandarin_token, *subwords[:_MOST_READ], END]


def most_written(source: Sequence[str]) -> int:
    """Ample for a translation, and an end to a loop."""
    return 2 * len(source) + 8


def joined(subwords: Iterable[str]) -> str:
    return " ".join(
        "".join(part for part in subwords if not _MARKER.fullmatch(part)).replace("▁", " ").split()
    )
