"""A letter model under several ways of decoding. It listens to each clip only once."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jiboo.letters.decoder import GREEDY, LetterDecoder, Weights
from jiboo.letters.forced import AlignmentError
from jiboo.letters.language_model import LanguageModel
from jiboo.letters.matching import Fit, fit
from jiboo.letters.recogniser import LetterRecogniser
from jiboo.orthography import Orthography
from jiboo.recogniser import Floats
from jiboo.speech import SpeechDetector
from jiboo_trainer import word_models
from jiboo_trainer.evaluation.conditions import DECODINGS, OWN_DECODING
from jiboo_trainer.evaluation.decoding import Decoded, decode
from jiboo_trainer.evaluation.listeners import Heard, spans_of
from jiboo_trainer.evaluation.wording import counted
from jiboo_trainer.progress import Reporter

PUBLISHED = Weights(beam=50, alpha=0.2, beta=0.0)  # in arXiv 2606.11542
_ORDERS = {"3-gram": 3, "5-gram": 5}


@dataclass
class Decodings:
    wanted: Sequence[str] = ()  # none for all that a pack allows
    text: Sequence[Path] = ()  # for the n-gram models, in place of each pack's own
    references: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)
    _built: dict[tuple[Orthography, int], LanguageModel] = field(default_factory=dict)

    def decoders(self, name: str, own: LetterDecoder) -> dict[str, LetterDecoder]:
        found = {}
        for setting in self.wanted or DECODINGS:
            if setting == OWN_DECODING:
                found[setting] = own
                self.notes.append(f"{name}, {setting}: {described(own)}.")
            elif setting not in _ORDERS:
                found[setting] = own.with_model(None, GREEDY if setting == "greedy" else PUBLISHED)
            elif model := self._model(name, own, _ORDERS[setting]):
                found[setting] = own.with_model(model, PUBLISHED)
        if found.keys() - {OWN_DECODING, "greedy"}:
            self.notes.append(
                "The other beams are 50 wide, with alpha 0.2 for an n-gram and no length bonus."
            )
        return found or {OWN_DECODING: own}

    def _model(self, name: str, own: LetterDecoder, order: int) -> LanguageModel | None:
        model = own.language_model
        if self.text:
            if (key := (own.orthography, order)) not in self._built:
                self._built[key], left_out = word_models.from_files(
                    self.text, own.orthography, order, held_out=self.references
                )
                if left_out:
                    self.notes.append(f"Left out of --text: {counted(left_out, 'line')} that the corpus has.")
            if not word_models.sole_arpa(self.text):
                return self._built[key]
            name, model = self.text[0].name, self._built[key]
            self._built |= {(own.orthography, each): model for each in _ORDERS.values()}
        if not model or model.order < order:
            self.notes.append(f"{name} has no {order}-gram model; --text builds one from text.")
            return None
        if model.order > order:
            self.notes.append(
                f"The {order}-gram is the {model.order}-gram of {name}, without its longer n-grams."
            )
        return model.shortened(order)


def described(decoder: LetterDecoder) -> str:
    model, (beam, alpha, beta, gamma, _) = decoder.language_model, decoder.weights
    if beam == 1:
        return "greedy decoding"
    if not model:
        return f"beam {beam}, with no language model"
    return f"beam {beam}, alpha {alpha:g}, beta {beta:g}{f', gamma {gamma:g}' * bool(gamma)}; {model}"


class _Heard(NamedTuple):
    texts: dict[str, str]  # by setting
    seconds: dict[str, float]  # that each took, with the listening
    all_seconds: float
    fit: Fit | None


def decode_each(
    recogniser: LetterRecogniser,
    detector: SpeechDetector,
    decoders: Mapping[str, LetterDecoder],
    clips: Iterable[Floats],
    references: Sequence[str],
    reporter: Reporter,
) -> tuple[dict[str, Decoded[Heard]], list[Fit | None]]:
    """With how well each reference fits its recording, which has no part in what is heard."""

    def hear(clip: Floats, reference: str) -> _Heard:
        started_s = time.perf_counter()
        emissions = [recogniser.listen(span.samples) for span in spans_of(clip, detector)]
        listening_s, texts, seconds = time.perf_counter() - started_s, {}, {}
        for setting, decoder in decoders.items():
            since_s = time.perf_counter()
            texts[setting] = " ".join(map(decoder.text, emissions))
            seconds[setting] = listening_s + time.perf_counter() - since_s
        found = _fit(recogniser.decoder, emissions, reference)
        return _Heard(texts, seconds, time.perf_counter() - started_s, found)

    together = decode(hear, clips, {"none": references}, reporter)["none"]
    return dict(_apart(together, decoders)), [each.fit for each in together.heard]


def _fit(decoder: LetterDecoder, emissions: Sequence[Floats], reference: str) -> Fit | None:
    try:
        return fit(decoder, np.concatenate([np.zeros((0, len(decoder.alphabet))), *emissions]), reference)
    except AlignmentError:
        return None


def _apart(together: Decoded[_Heard], settings: Iterable[str]) -> Iterator[tuple[str, Decoded[Heard]]]:
    """Each has the share of the time that it would have taken alone."""
    whole_s = sum(each.all_seconds for each in together.heard)
    for setting in settings:
        share = sum(each.seconds[setting] for each in together.heard) / whole_s
        heard = [Heard(each.texts[setting]) for each in together.heard]
        yield (
            setting,
            Decoded(heard, together.audio_s, share * together.elapsed_s, share * together.processor_s),
        )
