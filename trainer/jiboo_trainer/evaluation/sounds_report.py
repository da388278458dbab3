"""The report's sections on another language's sounds, and on recordings that may not match their text."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from jiboo_trainer.evaluation.markup import Content, figure, folded, shaded, table, tag
from jiboo_trainer.evaluation.phonemes import PhonemeErrors
from jiboo_trainer.evaluation.sounds import Sounds
from jiboo_trainer.evaluation.wording import TEST_HEADER, agreement_text, test_cells, token_text

MOST_MISTAKES = 4  # for one phoneme
MOST_PHONEMES = 400  # Japanese has thousands of letters


def token(text: str, language: str) -> Element:
    """Kept apart, so that right-to-left letters do not turn the arrows and counts around them."""
    return tag("bdi", token_text(text), lang=language)


def classes(sounds: Sounds) -> Iterator[Element]:
    if sounds.classes:
        yield tag("p", "The percentage of each class's phonemes that were mistaken or dropped.")
        yield table(
            [
                "Model",
                sounds.evaluation.varied,
                *(f"{kind} ({said:,})" for kind, said in sounds.classes.items()),
            ],
            (
                [trial.model.name, trial.setting, *(figure(rates.get(kind)) for kind in sounds.classes)]
                for trial, rates in sounds.class_rates.items()
            ),
            names=2,
        )
    if sounds.tests:
        yield tag("h3", "Each class against all other phonemes: Wilcoxon signed-rank test across models")
        yield table(TEST_HEADER, map(test_cells, sounds.tests), names=2)


def phonemes(sounds: Sounds) -> Iterator[Element]:
    if sounds.phonemes:
        yield tag("p", "A rate from a few occurrences says little. ∅ is nothing.")
    for number, (trial, found) in enumerate(sounds.phonemes.items()):
        shown = {each.phoneme for each in sorted(found, key=lambda each: -each.said)[:MOST_PHONEMES]}
        rows = (_phoneme(each, trial.model.language) for each in found if each.phoneme in shown)
        content = [table(["Phoneme", "Class", "Said", "Errors, %", "Added", "Heard as"], rows, names=2)]
        content += [tag("p", f"--json has the {len(found) - len(shown):,} rarest.")] * (
            len(found) > len(shown)
        )
        yield folded(trial.label, content, is_open=not number)


def _phoneme(errors: PhonemeErrors, language: str) -> list[Content]:
    mistakes = (
        tag("li", token(heard, language), " ", tag("small", f"×{count}"))
        for heard, count in errors.mistaken.most_common(MOST_MISTAKES)
    )
    return [
        token(errors.phoneme, language),
        errors.kind,
        f"{errors.said:,}",
        "–" if errors.percent is None else shaded(f"{errors.percent:.1f}", errors.percent / 100),
        f"{errors.added:,}",
        tag("td", tag("ol", *mistakes, class_="chips")),
    ]


def doubts(sounds: Sounds) -> Iterator[Element]:
    if sounds.doubts:
        yield tag(
            "p",
            "These recordings may not match their transcript, so listen to them. Agreement is 1 for the very "
            "text that is heard, and about 0 for any other.",
        )
        utterances = sounds.evaluation.utterances
        yield table(
            ["Recording", "Model", "Transcript", "Heard", "Agreement"],
            (
                [
                    utterances[each.utterance].place,
                    each.model,
                    *(tag("div", text, dir="auto") for text in (utterances[each.utterance].text, each.heard)),
                    agreement_text(each.fit),
                ]
                for each in sounds.doubts
            ),
            names=4,
        )
