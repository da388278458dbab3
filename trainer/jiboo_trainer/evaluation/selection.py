"""Which of a corpus's utterances are decoded, and with what guides."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from jiboo.languages import Language
from jiboo.pack import Pack
from jiboo.scoring import letters
from jiboo_trainer.corpora import MANDARIN, Faults, Utterance, read_corpus, split
from jiboo_trainer.corpora.audio import sound_checked
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.evaluation.conditions import CONDITIONS, Condition, guides_for
from jiboo_trainer.evaluation.wording import counted
from jiboo_trainer.sampling import spread


def scored_as(pack: Pack) -> str:
    """MANDARIN is for a model that translates Hokkien, and not for one that writes down Mandarin speech."""
    return "cmn" if pack.language == MANDARIN and not Language.of(pack).is_hokkien else pack.language


def reference(utterance: Utterance, language: str) -> str:
    """What a model that writes this language is scored against; empty if there is nothing to count."""
    text = utterance.translation if language == MANDARIN else utterance.text
    return text if letters(text) else ""


@dataclass(frozen=True)
class Selection:
    name: str
    utterances: list[Utterance]
    guides: dict[Condition, list[str]]
    notes: list[str]

    @classmethod
    def read(
        cls,
        data: Path,
        pattern: str,
        languages: set[str],
        say: Callable[[str], None],
        part: str | None = None,
        limit: int | None = None,
        seed: int = 0,
        tuning: bool = False,
    ) -> Self:
        """All their sound is tried first, so that a bad file is not found after an hour of decoding."""
        faults = Faults()
        whole = read_corpus(data, pattern, faults=faults)
        part, corpus = _part(whole, part, pattern, tuning)
        notes = [f"This is the corpus's {part} part; --part chooses another."] * (part != "all")
        for language in sorted(languages):
            if not any(reference(each, language) for each in corpus):
                what = {MANDARIN: "Mandarin translation", "nan": "Hokkien text in Han characters"}.get(
                    language, "text"
                )
                raise TrainingError(f"{pattern}: has no {what} to score against")
        scored = [each for each in corpus if any(reference(each, language) for language in languages)]
        if unscored := len(corpus) - len(scored):
            notes.append(f"Left out: {counted(unscored, 'utterance')} with no text to score against.")
        if len(chosen := spread(scored, limit)) < len(scored):
            notes.append(f"Limited to {len(chosen):,} of {len(scored):,} utterances, spread evenly.")

        usable = {each for each, _ in sound_checked(chosen, faults)}
        faults.settle(say)
        if bad := len(list(faults)):
            notes.append(f"Left out: {counted(bad, 'bad row')}.")
        if not (chosen := [each for each in chosen if each in usable]):
            raise TrainingError(f"{pattern}: none of the chosen utterances can be heard; raise --limit")

        # Drawn from them all, so that an utterance has the same wrong guide whatever the limit.
        mandarin = [each.translation for each in corpus]
        given = {
            each: dict(zip(mandarin, guides_for(each, mandarin, seed), strict=True)) for each in CONDITIONS
        }
        guides = {name: [guide[each.translation] for each in chosen] for name, guide in given.items()}
        return cls(pattern, chosen, guides, notes)

    def allows(self, condition: Condition) -> bool:
        return condition == "none" or any(self.guides[condition])

    def guide_notes(self, conditions: set[Condition]) -> Iterator[str]:
        count, guides = len(self.utterances), self.guides["own"]
        if "own" in conditions:
            yield "An own guide is the utterance's Mandarin: expect that figure only with such subtitles."
            same = sum(letters(each.translation) == letters(each.text) for each in self.utterances)
            if same > count / 2:
                yield f"In {same:,} of {count:,} utterances that guide is the very text that is scored."
        if "wrong" in conditions:
            yield "A wrong guide is another sentence's Mandarin."
        if conditions != {"none"} and not all(guides):
            yield f"{guides.count(''):,} of {count:,} utterances have no Mandarin, and so never a guide."


def _part(corpus: list[Utterance], part: str | None, name: str, tuning: bool) -> tuple[str, list[Utterance]]:
    """Unless told otherwise, never the rows that a corpus marks for training, nor in tuning its test."""
    parts = {each.part for each in corpus}
    if tuning and len(parts) > 1:
        part = "dev"
    part = part or next((each for each in ("test", "dev") if each in parts), "all")
    if part in parts:
        return part, [each for each in corpus if each.part == part]
    if part == "test":
        raise TrainingError(f"{name}: has no test part of its own; --part dev is what training holds out")
    return part, corpus if part == "all" else split(corpus).dev
