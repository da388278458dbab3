"""A stage's speech sets as lines, and the stock of syllables that they give."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from jiboo.features import FRAME_MS
from jiboo.hokkien import HAN, pronounce
from jiboo_trainer.corpora import MANDARIN, Utterance
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.materials import Materials
from jiboo_trainer.transcripts import transcribed_lines
from jiboo_trainer.whisper.lines import Line, heard_line, spliced_line
from jiboo_trainer.whisper.listening import Listener
from jiboo_trainer.whisper.settings import TextStage
from jiboo_trainer.whisper.syllables import SYLLABLE, Stock, Syllables, as_known, evenly

_FEWEST_SYLLABLES = 3  # the labels of shorter phrases are mostly guesses


def _joined(parts: Iterable[Syllables]) -> Syllables:
    return np.concatenate([np.zeros(0, SYLLABLE), *parts])


class Sets:
    def __init__(self, stage: TextStage, materials: Materials) -> None:
        self._stage, self._materials = stage, materials
        self.listener = Listener(stage.listener, materials)
        self._recorded = {
            name: self._read(name, speech.kind)
            for name, speech in materials.speech.items()
            if speech.kind != "spliced" and not materials.language
        }

    @cached_property
    def stock(self) -> Stock:
        sources = (_joined(line.heard for line in lines) for lines in self._recorded.values())
        return Stock([source for source in sources if len(source)])

    def lines(self, name: str) -> list[Line]:
        """Those of the set that are short enough."""
        if self._materials.language:
            return transcribed_lines(name, self._stage, self._materials)
        if name in self._recorded:
            found: Sequence[Line | None] = self._recorded[name]
        else:
            found = [
                spliced_line(row["text"], row["roman"], {MANDARIN: row["translation"]}, self.stock)
                for row in self._materials.rows(name)
            ]
        spoken, seconds = [line for line in found if line and line.text], self._stage.longest_seconds
        lines = [line for line in spoken if line.frames * FRAME_MS <= seconds * 1000]
        reasons = {"have no text that can be spoken": len(found) - len(spoken)}
        reasons[f"are longer than {seconds:g} s"] = len(spoken) - len(lines)
        account = f"{len(lines)} of {len(found)} lines of '{name}' can be used" + "".join(
            f"; {count} {reason}" for reason, count in reasons.items() if count
        )
        if not lines:
            raise TrainingError(f"{self._stage.name}: {account}")
        self._materials.reporter.say(f"{self._stage.name}: {account}")
        return lines

    def _read(self, name: str, kind: str) -> list[Line]:
        stage, utterances = self._stage, self._materials.utterances(name)
        if kind == "unlabelled":
            phrases = (phrase for heard in self.listener.listen(name, utterances) for phrase in heard)
            return [
                heard_line(each) for each in phrases if each.trusted and len(each.text) >= _FEWEST_SYLLABLES
            ]
        if kind == "words" and self._materials.rehearsal:  # there are too many to listen to
            bank = self._materials.bank
            heard = [evenly(bank.clips[each], len(pronounce(each.roman) or ())) for each in utterances]
        elif kind == "words" or stage.perturbation or stage.alignment:
            found = self.listener.listen(name, utterances)
            heard = [_joined(phrase.syllables for phrase in phrases) for phrases in found]
        else:
            heard = [_joined(())] * len(utterances)
        return list(map(self._line, utterances, heard))

    def _line(self, utterance: Utterance, heard: Syllables) -> Line:
        clip = self._materials.bank.clips[utterance]
        if sounds := pronounce(utterance.roman):
            heard = as_known(heard, sounds)
        timed = 0 < len(heard) == len(HAN.findall(utterance.text))
        return Line(utterance.text, clip.end - clip.start, utterance.translations, clip, heard, timed)
