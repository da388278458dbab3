"""Marks a learner's attempts at sentences."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from jiboo import store
from jiboo.ctc.alignment import syllable_frames
from jiboo.ctc.emissions import AcousticModel
from jiboo.ctc.forced import Slot, align
from jiboo.ctc.recogniser import KIND
from jiboo.ctc.search import Weights
from jiboo.ctc.speller import Speller
from jiboo.errors import PackError
from jiboo.features import FRAME_MS
from jiboo.hokkien import FINALS, INITIALS, Syllable
from jiboo.languages import Language
from jiboo.pack import Pack
from jiboo.practice import listening
from jiboo.practice.accents import Accents
from jiboo.practice.attempt import Attempt, Mark, Part
from jiboo.practice.evidence import Evidence, weigh
from jiboo.practice.listening import Speech
from jiboo.practice.marking import Margins, Said, decide, heard_tone, neighbours, spelling
from jiboo.practice.sentence import Sentence, Target, Way, ways
from jiboo.recogniser import Floats
from jiboo.recognisers import HEAD, too_new
from jiboo.speech import SpeechDetector
from jiboo.textfile import some

LEAST_SHARE = 0.5  # of the initials and finals that were said; if fewer are right, it is another sentence
WORTH_TELLING = 3  # syllables more than the sentence has


class Tutor:
    def __init__(self, model: str | os.PathLike[str] = store.BUILT_IN) -> None:
        """`model` is a Hokkien pack's name or folder. It is loaded once, for any number of attempts."""
        pack = Pack.open(store.find(model))
        if not (language := Language.of(pack)).is_hokkien:
            raise PackError(f"{pack.folder}: this pack hears {language.name}, and practice is for Hokkien")
        if pack.component("recogniser").kind == HEAD:  # whose aligner is the starter
            pack = Pack.open()
        role = "aligner" if "aligner" in pack.components else "recogniser"
        if (component := pack.component(role)).kind != KIND:
            raise too_new(pack)
        self.hears_tone: bool = component.settings.get("tone", Weights().tone) > 0
        self.margins = Margins()
        self._model = AcousticModel(pack.path(role))
        self._detector = SpeechDetector(pack.path("speech_detector"))
        self._speller = Speller(pack)
        self._accents = Accents(self._speller)

    def mark(self, sentence: str, recording: str | os.PathLike[str] | Floats) -> Attempt:
        """`recording` is a file, or mono samples at 16 kHz."""
        read = self.read(sentence)
        if isinstance(recording, str | os.PathLike):
            return self.judge(read, self.hear(listening.recorded(Path(recording))))
        return self.judge(read, self.hear(listening.given(recording)))

    def listen(
        self, sentence: str, microphone: str = "", ready: Callable[[], None] = lambda: None
    ) -> Attempt:
        """Record until the learner pauses. `ready` is called once the microphone gives sound."""
        read = self.read(sentence)
        with closing(listening.microphone(microphone)) as audio:
            next(audio)
            ready()
            blocks = list(listening.until_pause(audio, self._detector))
        return self.judge(read, self.hear(blocks))

    def read(self, sentence: str) -> Sentence:
        return Sentence(sentence, self._speller, self._accents)

    def hear(self, audio: Iterable[Floats]) -> Speech | None:
        return listening.hear(self._detector.spans(audio), self._model)

    def judge(self, sentence: Sentence, speech: Speech | None) -> Attempt:
        if not speech or not (heard := speech.syllables()):
            return Attempt(sentence.text, "silence")
        targets = sentence.targets(lambda loose: map(_likeliest, _weighed(speech, ways(loose))))
        right = ways(targets)
        said = [
            decide(evidence, right[at], neighbours(targets, at), self.margins) if right[at] else None
            for at, evidence in enumerate(_weighed(speech, right))
        ]
        marks = list(self._marks(targets, right, said, speech))
        if agreement(marks, len(heard)) < LEAST_SHARE:
            return Attempt(sentence.text, "other_speech", " ".join(heard))
        notes = tuple(self._notes(targets, len(heard)))
        judges_tone = any(mark.tone for mark in marks)
        return Attempt(sentence.text, "marked", " ".join(heard), tuple(marks), judges_tone, notes)

    def _marks(
        self, targets: Sequence[Target], right: list[list[Way]], said: list[Said | None], speech: Speech
    ) -> Iterator[Mark]:
        places = _places(said, speech)
        for at, (target, each) in enumerate(zip(targets, said, strict=True)):
            if not each:
                yield Mark(target.text, "unknown")
                continue
            reading = each.way.reading
            roman = reading.marked if target.has_tone else "".join(reading[:2])
            if not each.sound:
                yield Mark(target.text, "unclear" if each.is_unclear else "skipped", roman)
                continue
            initial, final = map(Part, spelling(each.way.sound), spelling(each.sound))
            if final.is_right:  # as it is written, with any h that running speech drops
                final = Part(reading.final, reading.final)
            mark = Mark(target.text, "right", roman, reading != target.readings[0], initial, final)
            if at in places:
                step, start_ms, end_ms = places[at]
                mark = replace(mark, start_ms=start_ms, end_ms=end_ms)
                # A neutral syllable takes its pitch from the one before.
                has_tone = self.hears_tone and target.has_tone and not target.is_neutral
                if has_tone and initial.is_right and final.is_right:
                    alike = [way for way in right[at] if way.reading[:2] == reading[:2]]
                    allowed = [tone for way in alike for tone in way.sound.tones]
                    tone = heard_tone(speech.emissions.tones[step], allowed, self.margins)
                    mark = replace(mark, tone=Part(str(tone if tone in allowed else allowed[0]), str(tone)))
            yield mark if all(part.is_right for _, part in mark.parts()) else replace(mark, status="wrong")

    def _notes(self, targets: Sequence[Target], heard: int) -> Iterator[str]:
        if unknown := list(dict.fromkeys(target.text for target in targets if not target.readings)):
            yield f"no reading is known for {some(unknown)}; use Traditional characters or Tâi-lô"
        elif (extra := heard - len(targets)) >= WORTH_TELLING:
            yield f"about {extra} more syllables were heard than the sentence has; they are not marked"
        if not self.hears_tone:
            yield "tones are not judged, since this pack does not hear them"
        elif any(target.readings and not target.has_tone for target in targets):
            yield "the tones of the Tâi-lô are not judged, since it has no tone marks or numbers"


def practise(
    sentence: str, recording: str | os.PathLike[str] | Floats, model: str | os.PathLike[str] = store.BUILT_IN
) -> Attempt:
    """One attempt. For several, make one `Tutor`."""
    return Tutor(model).mark(sentence, recording)


def agreement(marks: Sequence[Mark], heard: int) -> float:
    """In long speech any short sentence can be found, so speech beyond a second try counts against it."""
    judged = [part.is_right for mark in marks for part in (mark.initial, mark.final) if part]
    unknown = sum(mark.status == "unknown" for mark in marks)
    return sum(judged) / max(len(judged), heard - 3 * unknown, 1)


def _weighed(speech: Speech, right: list[list[Way]]) -> Iterator[Evidence]:
    return weigh(speech.emissions.units, [[way.sound for way in each] for each in right])


def _likeliest(evidence: Evidence) -> Syllable | None:
    initial, final = divmod(int(evidence.said.argmax()), len(FINALS))
    return Syllable(INITIALS[initial], FINALS[final], 0) if evidence.skipped < 0 else None


def _places(said: Sequence[Said | None], speech: Speech) -> dict[int, tuple[int, int, int]]:
    """By syllable, the step of its final, and its start and end."""
    spoken = {at: each for at, each in enumerate(said) if not each or each.sound}
    slots = [Slot([each.sound[:2]] if each and each.sound else []) for each in spoken.values()]
    steps = {at: pair for at, pair in zip(spoken, align(speech.emissions, slots).marks, strict=True) if pair}
    frames = syllable_frames(list(steps.values()), speech.emissions.speech)
    return {
        at: (final, int(speech.frames_ms[start]), int(speech.frames_ms[end - 1]) + FRAME_MS)
        for (at, (_, final)), (start, end) in zip(steps.items(), frames, strict=True)
    }
