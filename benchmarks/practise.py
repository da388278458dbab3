"""How many changed sounds `jiboo practise` finds, and how many right syllables it flags.

TABLE lists native speakers' clips with their text and Tâi-lô. The recording stays as it is and the prompt
is changed, so the speaker seems to have made a mistake. Even rows are for tuning, odd rows for reporting.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jiboo import store
from jiboo.ctc.lexicon import Lexicon
from jiboo.hokkien import FINALS, HAN, INITIALS, Syllable, Written, parse_roman, parse_syllable
from jiboo.pack import Pack
from jiboo.practice.attempt import Attempt
from jiboo.practice.listening import recorded
from jiboo.practice.marking import Margins
from jiboo.practice.sentence import ways
from jiboo.practice.tutor import Tutor
from jiboo.scoring import Tally, error_rate
from jiboo_trainer.corpora import Utterance, read_corpus

# Contrasts that learners miss: breath, voice, place, nasal vowels, endings, and neighbouring vowels.
NEAR = """
    p-ph t-th k-kh ts-tsh p-b k-g b-m l-n g-ng t-l ts-s tsh-s ts-j h-kh h- g- ng-
    a-ann ia-iann ua-uann i-inn e-enn iu-iunn ai-ainn oo-onn ann-an inn-in iann-iang uann-uan
    am-an an-ang am-ang im-in in-ing im-ing iam-ian ian-iang un-ong
    ap-at at-ak ap-ak ip-it it-ik iap-iat ut-ok ak-ah at-ah it-ih ok-oh iap-iah uat-uah
    o-oo u-oo o-u e-i e-ai au-oo ue-ui io-iu io-iau ang-ong ak-ok ing-ng ua-a ia-a ah-eh
"""
PAIRS = {frozenset(pair.split("-")) for pair in NEAR.split()}
KINDS = ("a near sound", "a near sound, in Han", "any sound", "a tone", "an added syllable")


class Change(NamedTuple):
    prompt: str
    at: int
    part: str = ""  # none for a syllable that the speaker does not say
    said: str = ""


class Changer:
    def __init__(self, tutor: Tutor, lexicon: Lexicon) -> None:
        self._tutor = tutor
        self._characters: defaultdict[Syllable, list[str]] = defaultdict(list)
        for character, roman in zip(lexicon.entries.character, lexicon.romans.tolist(), strict=True):
            if syllable := parse_syllable(roman):
                self._characters[syllable].append(lexicon.characters[character])
        self._real = {syllable[:2] for syllable in self._characters}

    def change(self, clip: Utterance, kind: str) -> Change | None:
        """To a syllable that exists, and of which what was said is not a right reading in that place."""
        written, draw = parse_roman(clip.roman), random.Random(clip.roman + kind)
        for at in draw.sample(range(len(written)), len(written)):
            if not (said := written[at].syllable) or (kind == "a tone" and written[at].neutral):
                continue
            if kind == "an added syllable":
                added = written[at]._replace(syllable=draw.choice(sorted(self._characters)))
                return Change(line([*written[:at], added, *written[at:]]), at)
            part = "tone" if kind == "a tone" else draw.choice(["initial", "final"])
            if not (choices := list(self._others(said, part, near=kind != "any sound"))):
                continue
            other = draw.choice(choices)
            prompt = line([*written[:at], written[at]._replace(syllable=other), *written[at + 1 :]])
            if kind.endswith("Han"):
                places = list(HAN.finditer(clip.text))
                if len(places) != len(written) or other not in self._characters:
                    continue
                start, end = places[at].span()
                prompt = clip.text[:start] + draw.choice(self._characters[other]) + clip.text[end:]
            if self._is_mistake(prompt, line(written), at, part, other):
                return Change(prompt, at, part, str(getattr(said, part)))
        return None

    def _others(self, said: Syllable, part: str, near: bool) -> Iterator[Syllable]:
        own = getattr(said, part)
        for sound in {"initial": INITIALS, "final": FINALS, "tone": range(1, 9)}[part]:
            if sound != own and (part == "tone" or not near or {own, sound} in PAIRS):
                initial, final, tone = said._replace(**{part: sound})[:3]
                other = parse_syllable(initial + final, str(tone))
                other = other or (None if part == "tone" else parse_syllable(initial + final))
                if other and other[:2] == (initial, final) and other[:2] in self._real:
                    yield other

    def _is_mistake(self, prompt: str, original: str, at: int, part: str, meant: Syllable) -> bool:
        new, old = (ways(self._tutor.read(each).targets())[at] for each in (prompt, original))
        if part == "tone":
            return not {t for way in new for t in way.sound.tones} & {
                t for way in old for t in way.sound.tones
            }
        is_read_so = bool(new) and new[0].reading[:2] == meant[:2]
        return is_read_so and all(way.reading[:2] != old[0].reading[:2] for way in new)


def line(written: list[Written]) -> str:
    return "".join(each.joint.value + "".join(map(str, each.syllable or "x")) for each in written)


def flagged(attempt: Attempt, length: int, but: int = -1) -> Tally:
    """Marked wrong or skipped. A recording that is refused has all of its syllables flagged."""
    statuses = [m.status for at, m in enumerate(attempt.syllables) if at != but and m.status != "unknown"]
    wrong = sum(status in ("wrong", "skipped") for status in statuses)
    return Tally(wrong, len(statuses)) if attempt.syllables else Tally(length, length)


def measure(tutor: Tutor, changer: Changer, clip: Utterance, another: str) -> Iterator[tuple[str, Tally]]:
    speech, length = tutor.hear(recorded(clip.audio)), len(parse_roman(clip.roman))
    for script, prompt in ("Tâi-lô", clip.roman), ("Han", clip.text):
        attempt = tutor.judge(tutor.read(prompt), speech)
        marks = attempt.syllables
        yield f"Right syllables flagged, {script}", flagged(attempt, length)
        for_tone = sum(bool(mark.tone and not mark.tone.is_right) for mark in marks)
        yield f"Right syllables flagged for their tone, {script}", Tally(for_tone, length)
        yield f"Right syllables unclear, {script}", Tally(sum(m.status == "unclear" for m in marks), length)
        yield f"Right sentences refused, {script}", Tally(not marks, 1)
    yield "Other sentences refused", Tally(not tutor.judge(tutor.read(another), speech).syllables, 1)
    for kind in KINDS:
        if not (change := changer.change(clip, kind)):
            continue
        attempt = tutor.judge(tutor.read(change.prompt), speech)
        mark = attempt.syllables[change.at] if attempt.syllables else None
        part = dict(mark.parts()).get(change.part) if mark else None
        is_found = bool(part and not part.is_right if change.part else mark and mark.status == "skipped")
        yield f"Found: {kind}", Tally(is_found, 1)
        if kind == "a near sound":
            yield "Right syllables flagged, beside a near sound", flagged(attempt, length, change.at)
            if part and is_found:  # running speech drops a final h
                right = (change.said, change.said.removesuffix("h" * (change.part == "final")))
                yield "Found near sounds that are named rightly", Tally(part.heard in right, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, metavar="TABLE")
    parser.add_argument("--model", default=store.BUILT_IN)
    parser.add_argument("--rows", choices=["even", "odd", "all"], default="odd")
    parser.add_argument("--margins", nargs=4, type=float, metavar=Margins._fields, default=Margins())
    args = parser.parse_args()
    tutor = Tutor(args.model)
    tutor.margins = Margins(*args.margins)
    changer = Changer(tutor, Lexicon(Pack.listed(store.find(args.model)).path("lexicon")))
    clips = read_corpus(Path(), str(args.table), "text")
    clips = clips if args.rows == "all" else clips[args.rows == "odd" :: 2]
    rows: defaultdict[str, list[Tally]] = defaultdict(list)
    for number, clip in enumerate(clips):
        for what, tally in measure(tutor, changer, clip, clips[number - 1].roman):
            rows[what].append(tally)
    print("| Measure | Per cent | 95% interval | Of |\n|---|---|---|---|")
    for what, tallies in sorted(rows.items()):
        percent, interval = error_rate(tallies)
        spread = " to ".join(f"{end:.1f}" for end in interval or ())
        print(f"| {what} | {percent:.1f} | {spread} | {sum(total for _, total in tallies):,} |")


if __name__ == "__main__":
    main()
