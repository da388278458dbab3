"""A speech set's phrases and syllables, found once by a CTC pack and kept in the run's cache."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from jiboo import store
from jiboo.ctc import CtcRecogniser
from jiboo.pack import Pack
from jiboo.workers import in_order
from jiboo_trainer.corpora import Utterance
from jiboo_trainer.guides.pretrained import digest
from jiboo_trainer.locks import once
from jiboo_trainer.materials import Materials
from jiboo_trainer.sound_bank import Clip
from jiboo_trainer.whisper.syllables import SYLLABLE, Phrase, Syllables, phrases

_VERSION = 1
_FILE = "phrases.npz"


class Listener:
    def __init__(self, name: str, materials: Materials) -> None:
        self._name, self._materials = name, materials

    @cached_property
    def pack(self) -> Pack:
        return Pack.open(store.find(self._materials.locate(self._name)))

    def listen(self, name: str, utterances: Sequence[Utterance]) -> list[list[Phrase]]:
        """Those of each utterance."""
        clips = [self._materials.bank.clips[utterance] for utterance in utterances]
        sounds = [
            (each.audio.name, each.start_ms, clip.end - clip.start)
            for each, clip in zip(utterances, clips, strict=True)
        ]
        folder = self._materials.cache / f"syllables-{digest(_VERSION, self.pack.sha256, sounds)}"
        found: list[list[Phrase]] = [[] for _ in clips]
        with np.load(once(folder, lambda empty: self._write(name, clips, empty)) / _FILE) as kept:
            parts = np.split(kept["syllables"], np.cumsum(kept["lengths"]))
            for owner, text, part, trusted in zip(
                kept["owners"], kept["texts"], parts, kept["trusted"], strict=False
            ):
                found[owner].append(Phrase(str(text), _moved(part, clips[owner].start), bool(trusted)))
        return found

    def _write(self, name: str, clips: Sequence[Clip], folder: Path) -> None:
        """Frames are counted from each clip's start, since every stage has a bank of its own."""
        bank, recogniser = self._materials.bank, CtcRecogniser(self.pack)

        def hear(clip: Clip) -> list[Phrase]:
            return [
                phrase._replace(syllables=_moved(phrase.syllables, -clip.start))
                for piece in bank.pieces(clip)
                for phrase in phrases(piece, recogniser.model.listen(bank.audio(piece)), recogniser.decoder)
            ]

        owners, found = list[int](), list[Phrase]()
        with self._materials.reporter.steps(f"finding the syllables of {name}", 0, len(clips)) as advance:
            for owner, heard in enumerate(in_order(hear, zip(clips))):
                owners += [owner] * len(heard)
                found += heard
                advance()
        np.savez(
            folder / _FILE,
            owners=np.array(owners, np.int64),
            texts=np.array([phrase.text for phrase in found], np.str_),
            trusted=np.array([phrase.trusted for phrase in found], np.bool_),
            lengths=np.array([len(phrase.syllables) for phrase in found], np.int64),
            syllables=np.concatenate([np.zeros(0, SYLLABLE), *(phrase.syllables for phrase in found)]),
        )


def _moved(syllables: Syllables, frames: int) -> Syllables:
    moved = syllables.copy()
    moved["start"] += frames
    moved["end"] += frames
    return moved
