"""Whisper's own Mandarin for a window, line by line, given back to the spans that the window was made of."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from ctranslate2 import StorageView
from tokenizers import Tokenizer

from jiboo.ctc.emissions import frames_for
from jiboo.features import FRAME_MS
from jiboo.large.encoder import FRAMES_PER_STATE
from jiboo.pieces import Piece, pieces
from jiboo.recogniser import GuideCue, Span
from jiboo.whisper import engine, text
from jiboo.whisper.inventions import without_runaways

_PROMPT = ("<|startoftranscript|>", "<|zh|>", "<|transcribe|>")
_BEAM = 4  # which costs a fifth more than 1, as reading the weights takes most of the time
_STAMP_MS = FRAMES_PER_STATE * FRAME_MS
_TOKEN_MS = 80  # of speech, for each token that may be written; a loop stops there
_SLACK_MS = 700  # by which a line's times may reach into a span that it has no part in
_REACH = 2  # characters between where time would divide a line and a mark of Whisper's that does


class Scribe:
    def __init__(self, folder: Path, whisper: Any) -> None:
        with engine.loading(folder):
            self._tokenizer = Tokenizer.from_file(str(folder / engine.TOKENIZER))
            known = self._tokenizer.get_added_tokens_decoder().items()
            special = {token.content: number for number, token in known}
            self._prompt, self._first_stamp = (
                [special[token] for token in _PROMPT],
                special["<|notimestamps|>"] + 1,
            )
        self._whisper = whisper

    def lines(self, encoded: StorageView, spans: Sequence[Span]) -> list[list[GuideCue]]:
        edges = [0, *accumulate(frames_for(len(span.samples)) * FRAME_MS for span in spans)]
        most = min(2 * (edges[-1] // _TOKEN_MS + 8), engine.POSITIONS)  # CTranslate2 writes half of it
        (written,) = self._whisper.generate(encoded, [self._prompt], beam_size=_BEAM, max_length=most)
        return shared_out(list(self._timed(written.sequences_ids[0], edges[-1])), spans, edges)

    def _timed(self, tokens: Sequence[int], end_ms: int) -> Iterator[GuideCue]:
        """In the window's time. A line with no closing stamp lasts as long as the speech."""
        start_ms, line = 0, list[int]()
        for token in (*tokens, self._first_stamp + end_ms // _STAMP_MS):
            if token < self._first_stamp:
                line.append(token)
                continue
            stamp_ms = (token - self._first_stamp) * _STAMP_MS
            if legible := without_runaways(text.mandarin(self._tokenizer.decode(line))):
                yield GuideCue(start_ms, stamp_ms, legible)
            start_ms, line = stamp_ms, []


def shared_out(
    lines: Sequence[GuideCue], spans: Sequence[Span], edges: Sequence[int]
) -> list[list[GuideCue]]:
    """Each span's lines, in the recording's time. A line over several is divided by its time in each."""
    shares: list[list[GuideCue]] = [[] for _ in spans]
    for line in lines:
        within = [(max(line.start_ms, first), min(line.end_ms, last)) for first, last in pairwise(edges)]
        if (longest := max(end - start for start, end in within)) <= 0:
            continue
        seats = [at for at, (start, end) in enumerate(within) if end - start >= min(longest, _SLACK_MS)]
        lengths, parts = [0, *accumulate(within[at][1] - within[at][0] for at in seats)], pieces(line.text)
        cuts = [0, *(_cut(parts, length / lengths[-1]) for length in lengths[1:-1]), len(parts)]
        for at, (first, last) in zip(seats, pairwise(cuts), strict=True):
            if share := "".join(part.written for part in parts[first:last]).strip():
                start_ms, end_ms = (spans[at].start_ms + ms - edges[at] for ms in within[at])
                shares[at].append(GuideCue(start_ms, end_ms, share))
    return shares


def _cut(parts: Sequence[Piece], share: float) -> int:
    """Spans are parted by pauses, so the end of a clause is likelier than the exact share."""
    ideal = round(len(parts) * share)
    ends = [at for at, part in enumerate(parts[:-1], 1) if part.ends_clause and abs(at - ideal) <= _REACH]
    return min(ends, key=lambda at: abs(at - ideal), default=ideal)
