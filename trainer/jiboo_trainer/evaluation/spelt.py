"""Errors in a language other than Hokkien and Mandarin, under its own orthography."""

from collections.abc import Iterable, Mapping, Sequence

from jiboo.letters.decoder import GREEDY, LetterDecoder
from jiboo.orthography import Orthography
from jiboo.recogniser import Floats
from jiboo.scoring import Alignment, Tally, align, tally, total_percent

WITH_MODEL, WITHOUT_MODEL = "with", "without"

Errors = dict[str, Tally]  # of one utterance: "characters", and "words" where spaces part them


def text_alignments(orthography: Orthography, said: str, heard: str) -> dict[str, Alignment]:
    """A space between words is a character, as in the published figures."""
    said, heard = orthography.normalise(said), orthography.normalise(heard)
    if not orthography.spaced:
        return {"characters": align(said.replace(" ", ""), heard.replace(" ", ""))}
    return {"characters": align(said, heard), "words": align(said.split(), heard.split())}


def text_errors(orthography: Orthography, said: str, heard: str) -> Errors:
    return {measure: tally(each) for measure, each in text_alignments(orthography, said, heard).items()}


def percents(errors: Sequence[Mapping[str, Tally]]) -> dict[str, float]:
    """Over all the utterances together, by measure."""
    return {measure: total_percent([each[measure] for each in errors]) for measure in errors[0]}


def utterance_errors(
    decoder: LetterDecoder, emissions: Iterable[Floats], texts: Iterable[str]
) -> dict[str, list[Errors]]:
    """Under "with" as the decoder is set, and under "without" by greedy decoding.

    A pack's `LetterRecogniser` has the `decoder`, and its `listen` gives a clip's emissions.
    `jiboo.scoring.error_rate` turns one measure's tallies into a rate with its interval.
    """
    decoders = {WITH_MODEL: decoder, WITHOUT_MODEL: decoder.with_model(None, GREEDY)}
    found: dict[str, list[Errors]] = {name: [] for name in decoders}
    for log_probs, text in zip(emissions, texts, strict=True):
        for name, each in decoders.items():
            found[name].append(text_errors(decoder.orthography, text, each.text(log_probs)))
    return found
