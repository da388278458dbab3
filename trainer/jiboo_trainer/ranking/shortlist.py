"""The languages that an identifier takes the target for."""

from collections.abc import Mapping
from dataclasses import dataclass

from jiboo_trainer.ranking.languages import Codes, Language


@dataclass(frozen=True)
class Guess:
    code: str  # the identifier's own
    language: Language
    posterior: float
    is_group: bool


def guesses(posteriors: Mapping[str, float], codes: Codes) -> list[Guess]:
    """The likeliest first."""
    return [
        Guess(code, codes.language(code) or Language(code), posterior, codes.is_group(code))
        for code, posterior in sorted(posteriors.items(), key=lambda each: -each[1])
    ]


def guess_for(language: Language, among: list[Guess]) -> Guess | None:
    """An identifier that has no Cantonese calls it Chinese."""
    own = [each for each in among if each.language.is_same(language)]
    family = language.macrolanguage
    wider = [each for each in among if each.is_group and family and each.language.macrolanguage == family]
    return next(iter(own or wider), None)
