"""Marks and habits, as lines for the terminal."""

from collections.abc import Iterator

from jiboo.practice.attempt import Attempt, Mark, Part, Summary
from jiboo.terminal import table

MOST_HABITS = 10

_UNJUDGED = {
    "skipped": "skipped",
    "unclear": "not heard apart from its neighbours",
    "unknown": "not marked",
}
_BREATHY = {"p": "ph", "t": "th", "k": "kh", "ts": "tsh"}
_CODAS = {
    "m": "end with the lips closed",
    "p": "end with the lips closed",
    "ng": "end with the back of the tongue raised",
    "k": "end with the back of the tongue raised",
    "n": "end with the tongue behind the teeth",
    "t": "end with the tongue behind the teeth",
    "h": "end with a catch in the throat",
}


def attempt_lines(attempt: Attempt) -> Iterator[str]:
    rows = [["", "", "initial", "final", "tone" * attempt.judges_tone, ""], *map(_row, attempt.syllables)]
    yield from table(rows)
    judged = [mark for mark in attempt.syllables if mark.status not in ("unknown", "unclear")]
    right = sum(mark.status == "right" for mark in judged)
    yield ""
    yield f"{right} of {len(judged)} syllable{'s' * (len(judged) != 1)} right"
    yield from (f"note: {note}" for note in attempt.notes)


def summary_lines(summary: Summary, most: int = MOST_HABITS) -> Iterator[str]:
    attempts = f"{summary.attempts:,} attempt{'s' * (summary.attempts != 1)}"
    if not (habits := summary.habits()):
        yield f"no mistake has recurred in {attempts}" if summary.attempts else "no attempt has been saved"
        return
    yield f"common mistakes in {attempts}:"
    yield from table(
        [
            [
                "",
                part,
                f"{_shown(expected)} heard as {_shown(heard)}",
                f"{times} of {chances}",
                advice(part, expected, heard),
            ]
            for part, expected, heard, times, chances in habits[:most]
        ]
    )


def advice(part: str, expected: str, heard: str) -> str:
    """Empty where there is nothing simple to say."""
    if part == "initial":
        if _BREATHY.get(heard) == expected:
            return "add a puff of air"
        if _BREATHY.get(expected) == heard:
            return "hold back the puff of air"
        if (expected, heard) in (("b", "p"), ("g", "k"), ("j", "ts")):
            return "start the voice before the consonant opens"
        if (expected, heard) in (("b", "m"), ("g", "ng"), ("l", "n")):
            return "keep it out of the nose"
    elif part == "final":
        if ("nn" in expected) != ("nn" in heard):
            return "say the vowel through the nose" if "nn" in expected else "keep the vowel out of the nose"
        if (coda := _coda(expected)) != _coda(heard):
            return _CODAS.get(coda, "end on the vowel")
    return ""


def _coda(final: str) -> str:
    return next((coda for coda in _CODAS if final.removesuffix("nn").endswith(coda)), "")


def _row(mark: Mark) -> list[str]:
    wrong = [advice(name, part.expected, part.heard) for name, part in mark.parts() if not part.is_right]
    remarks = [_UNJUDGED.get(mark.status, ""), "a regional reading" * mark.is_regional, *wrong]
    roman = "" if mark.roman == mark.text.lower() else mark.roman
    return [
        mark.text,
        roman,
        *map(_cell, (mark.initial, mark.final, mark.tone)),
        "; ".join(filter(None, remarks)),
    ]


def _cell(part: Part | None) -> str:
    if not part:
        return ""
    return (
        f"{_shown(part.expected)} ok"
        if part.is_right
        else f"{_shown(part.expected)}: HEARD {_shown(part.heard)}"
    )


def _shown(sound: str) -> str:
    return sound or "(none)"
