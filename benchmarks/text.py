"""Measures glossaries and scripts on an episode: python benchmarks/text.py EPISODE DATA"""

import argparse
import csv
import json
import random
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from jiboo.ctc import CtcRecogniser
from jiboo.ctc.emissions import AcousticModel
from jiboo.glossary import Glossary, Term
from jiboo.hokkien import HAN, Joint, parse_roman
from jiboo.media import Media
from jiboo.pack import Pack
from jiboo.pipeline import Pipeline
from jiboo.recogniser import GuideCue, Word
from jiboo.scoring import character_error_rate, letters
from jiboo.script import Script
from jiboo.script_timing import ScriptTiming

Line = dict[str, Any]
SURNAMES, GIVEN = "陳林黃張李王吳劉蔡楊許", "志明春嬌淑芬美玲家豪俊雄文雅惠金水添財秀英麗華國正宗德"


def table(path: Path) -> list[Line]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def rare_terms(lines: Sequence[Line], known: str) -> Iterator[Term]:
    """The episode's words that the running text of the language model has once at most."""
    for line in lines:
        characters, written = HAN.findall(line["text"]), parse_roman(line["roman"].split("/")[0])
        romans = [each.syllable.marked for each in written if each.syllable]
        if len(characters) == len(written) == len(romans):
            starts = [at for at, each in enumerate(written) if each.joint is not Joint.HYPHEN]
            for start, end in pairwise([*starts, len(written)]):
                if end - start > 1 and known.count(text := "".join(characters[start:end])) <= 1:
                    yield Term.of(text, "-".join(romans[start:end]))


def distractors(rows: list[Line], said: str, rng: random.Random) -> list[Term]:
    """250 dictionary words and 150 made-up names, none of them spoken."""
    terms = []
    for row in rng.sample(rows, 2000):
        if 2 <= len(row["text"]) <= 4 and row["text"] not in said:
            with suppress(ValueError):
                terms.append(Term.of(row["text"], row["roman"]))
    return terms[:250] + [Term.of(rng.choice(SURNAMES) + "".join(rng.sample(GIVEN, 2))) for _ in range(150)]


def main(episode: Path, data: Path) -> None:
    lines = json.loads((episode / "reference.json").read_bytes())["cues"]
    pipeline, rng = Pipeline(Pack.open()), random.Random(0)
    model = AcousticModel(pipeline.pack.path("recogniser"))
    spans = pipeline.detector.spans(Media.open(episode / "video/episode.mp4").audio())
    heard = [(span.start_ms, span.end_ms, model.listen(span.samples)) for span in spans]
    borders = [(a["end_ms"] + b["start_ms"]) // 2 for a, b in pairwise(lines)]

    def by_line(words: Sequence[Word]) -> list[list[Word]]:
        groups: list[list[Word]] = [[] for _ in lines]
        for word in words:
            groups[bisect(borders, word.start_ms)].append(word)
        return groups

    def decode(terms: Sequence[Term], guide: Callable[[Line], str] = lambda _: "") -> list[Word]:
        decoder = CtcRecogniser(pipeline.pack, Glossary(tuple(terms))).decoder
        cues = [GuideCue(line["start_ms"], line["end_ms"], text) for line in lines if (text := guide(line))]
        return [
            word
            for start, end, sound in heard
            for word in decoder.decode(
                sound, start, [c for c in cues if c.start_ms < end and c.end_ms > start]
            ).words
        ]

    def report(name: str, words: Sequence[Word]) -> None:
        pairs = [
            (line["text"], "".join(w.text for w in group))
            for line, group in zip(lines, by_line(words), strict=True)
        ]
        found = [term.text in got for said, got in pairs for term in real if term.text in said]
        false = sum(
            term.text in got and term.text not in said for said, got in pairs for term in real + unsaid
        )
        error = character_error_rate(pairs)
        print(f"{name}: {sum(found)} of {len(found)} terms, {false} false, CER {error:.1f}%", flush=True)

    examples = table(data / "text/examples.tsv")
    known = "".join(row["text"] for row in examples + table(data / "text/news.tsv")).replace(" ", "")
    real = list({term.text: term for term in rare_terms(lines, known)}.values())
    listed = table(data / "text/wordlist.tsv") + table(data / "text/headwords.tsv")
    unsaid = distractors(listed, "".join(line["text"] for line in lines), rng)
    report("no glossary", plain := decode([]))
    report(f"{len(real)} spoken terms", decode(real))
    report(f"and {len(unsaid)} distractors", decode(real + unsaid))
    report("guide, no glossary", decode([], lambda line: line["translation"]))
    report("guide, both", decode(real + unsaid, lambda line: line["translation"]))
    report(
        "a distractor in every guide line",
        decode(real + unsaid, lambda line: rng.choice(unsaid).text + line["translation"]),
    )

    for name, share in ("script", 0.0), ("script, a tenth cut and a tenth added", 0.1):
        kept = [line["text"] * (rng.random() >= share) for line in lines]
        script = [
            text for own in kept for text in (own, rng.choice(examples)["text"] * (rng.random() < share))
        ]
        groups = by_line(
            list(ScriptTiming(Script(tuple(script)), pipeline.speller).words(plain, lambda _: None))
        )
        got = [letters("".join(word.text for word in group)) for group in groups]
        right = [text == letters(own) for text, own in zip(got, kept, strict=True) if own]
        stray = sum(bool(text) for text, own in zip(got, kept, strict=True) if not own)
        late = [
            abs(group[0].start_ms - line["start_ms"])
            for line, group in zip(lines, groups, strict=True)
            if group
        ]
        median, high = np.percentile(late, [50, 90])
        print(f"{name}: {sum(right)} of {len(right)} lines, {stray} stray, starts {median:.0f}/{high:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("episode", type=Path, help="a folder with video/episode.mp4 and reference.json")
    parser.add_argument("data", type=Path, help="the folder that holds text/")
    main(**vars(parser.parse_args()))
