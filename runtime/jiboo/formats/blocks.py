"""The numbered blocks of times and lines that SRT and VTT share."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jiboo.cue import Cue


def timestamp(ms: int, decimal_mark: str) -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{decimal_mark}{ms % 1000:03}"


def blocks(cues: Iterable["Cue"], decimal_mark: str, escape: Callable[[str], str]) -> str:
    """Hokkien above Mandarin, a line each. A blank line would end the block, so none is written."""
    written: list[str] = []
    for cue in sorted(cues, key=lambda cue: cue.start_ms):
        lines = (" ".join(text.splitlines()).strip() for text in (cue.text, cue.translation))
        if body := "\n".join(escape(line) for line in lines if line):
            start, end = timestamp(cue.start_ms, decimal_mark), timestamp(cue.end_ms, decimal_mark)
            written.append(f"{len(written) + 1}\n{start} --> {end}\n{body}\n\n")
    return "".join(written)
