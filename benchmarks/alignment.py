"""How close `jiboo corpus prepare` puts segments to known times, and what `export` makes of wrong text.

EPISODE is a folder made by the shared episode.py, or a table of clips, which are then joined with pauses.
"""

import argparse
import json
import random
import shutil
import tempfile
import time
import wave
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np

from jiboo.cli import main
from jiboo.document import Document
from jiboo.media import Media
from jiboo.scoring import letters
from jiboo.timecode import timestamp
from jiboo_trainer.corpora import read_audio, read_corpus

TOLERANCE_MS = 300
Line = tuple[int, int, str]


def material(source: Path, count: int, pauses_ms: list[int]) -> tuple[np.ndarray, list[Line]]:
    if source.is_dir():
        cues = json.loads((source / "reference.json").read_bytes())["cues"][:count]
        samples = np.concatenate(list(Media.open(source / "video" / "episode.mp4").audio()))
        return samples[: 16 * (cues[-1]["end_ms"] + 300)], [
            (c["start_ms"], c["end_ms"], c["text"]) for c in cues
        ]
    utterances, parts, lines = read_corpus(Path(), str(source), "text")[:count], [], []
    draw, at_ms = random.Random(0), 0
    for utterance, clip in zip(utterances, read_audio(utterances), strict=True):
        # As in episode.py, speech is the frames within 28 dB of the loudest.
        level = np.sqrt(np.square(clip[: len(clip) // 160 * 160]).reshape(-1, 160).mean(axis=1))
        first, last = np.flatnonzero(level > level.max() * 0.04)[[0, -1]].tolist()
        pause_ms, length_ms = draw.randint(*pauses_ms), 10 * (last + 1 - first)
        parts += [np.zeros(16 * pause_ms, np.float32), clip[160 * first : 160 * (last + 1)]]
        lines.append((at_ms + pause_ms, at_ms := at_ms + pause_ms + length_ms, utterance.text))
    return np.concatenate([*parts, np.zeros(8000, np.float32)]), lines


def subtitles(lines: list[Line], late_ms: int = 0, held_ms: int = 0) -> str:
    ends = [
        min(end + held_ms, after[0] - 80)
        for (_, end, _), after in zip(lines, [*lines[1:], (10**9,)], strict=True)
    ]
    return "".join(
        f"{n}\n{timestamp(start + late_ms, ',')} --> {timestamp(end + late_ms, ',')}\n{text}\n\n"
        for n, ((start, _, text), end) in enumerate(zip(lines, ends, strict=True), 1)
    )


def prepared(sound: Path, name: str, files: dict[str, str], *options: str) -> tuple[Document, float]:
    (folder := sound.parent / name).mkdir()
    shutil.copy(sound, folder)
    for suffix, text in files.items():
        (folder / sound.name).with_suffix(suffix).write_text(text, "utf-8")
    started = time.process_time()
    with redirect_stdout(StringIO()):
        assert main(["corpus", "prepare", str(folder), *options]) == 0
    return Document.open(folder / f"{sound.stem}.jiboo.json"), time.process_time() - started


def errors_ms(document: Document, lines: list[Line], by_text: bool) -> np.ndarray:
    """Of each line's start and end, against the segments that it overlaps. A lost line is a miss."""
    found = []
    for start_ms, end_ms, text in lines:
        own = [cue for cue in document.cues if cue.start_ms < end_ms - 100 and start_ms + 100 < cue.end_ms]
        own = [cue for cue in own if not by_text or letters(cue.text) in letters(text)]
        found.append((own[0].start_ms - start_ms, own[-1].end_ms - end_ms) if own else (np.inf, np.inf))
    return np.abs(found)


def run() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("episode", type=Path)
    parser.add_argument("--model", default="starter")
    parser.add_argument("--lines", type=int, default=140)
    parser.add_argument("--pauses-ms", type=int, nargs=2, default=[300, 1500], help="between a table's clips")
    args = parser.parse_args()
    samples, lines = material(args.episode, args.lines, args.pauses_ms)
    model, texts = ("--model", args.model), [text for _, _, text in lines]
    shuffled = random.Random(0).sample(texts, len(texts))
    # Every tenth line is not in the transcript, and another that nobody said is.
    faulty = [text if n % 10 else text[::-1] * (n % 20 == 0) for n, text in enumerate(texts, 1)]
    kept = [line for n, line in enumerate(lines, 1) if n % 10]
    cases = {
        "Speech detection alone": ({}, ("--model", "none"), lines),
        "A draft": ({}, model, lines),
        "Plain text": ({".txt": "\n".join(texts)}, model, lines),
        "Plain text, one line in ten missing or wrong": ({".txt": "\n".join(faulty)}, model, kept),
        "Subtitles, 200 ms late and held for 500 ms": ({".srt": subtitles(lines, 200, 500)}, model, lines),
    }
    with tempfile.TemporaryDirectory() as scratch:
        with wave.open(str(sound := Path(scratch, "talk.wav")), "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            file.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
        print(f"{len(lines)} lines in {len(samples) / 960_000:.1f} min\n")
        print(
            "| From | Starts within 300 ms | Ends within 300 ms | Median error, start / end | CPU seconds |"
        )
        print("|---|---|---|---|---|")
        for number, (name, (files, options, known)) in enumerate(cases.items()):
            document, seconds = prepared(sound, str(number), files, *options)
            errors = errors_ms(document, known, by_text=bool(files))
            (starts, ends), medians = (errors <= TOLERANCE_MS).mean(axis=0), np.median(errors, axis=0)
            median = f"{medians[0]:.0f} / {medians[1]:.0f} ms"
            print(f"| {name} | {starts:.1%} | {ends:.1%} | {median} | {seconds:.0f} |")

        mixed = [(a, b, shuffled[n] if n % 4 == 0 else text) for n, (a, b, text) in enumerate(lines)]
        prepared(sound, "mixed", {".srt": subtitles(mixed)}, "--model", "none")
        with redirect_stdout(StringIO()):
            assert main(["corpus", "export", f"{scratch}/mixed", "--out", f"{scratch}/set", *model]) == 0
        rows = (
            row.split("\t")
            for table in Path(scratch, "set").glob("*.tsv")
            for row in table.read_text("utf-8").splitlines()[1:]
        )
        exported = {int(row[-1]) for row in rows}
        for name, is_right in (("right", True), ("wrong", False)):
            its = [
                start for (start, _, text), own in zip(mixed, texts, strict=True) if (text == own) == is_right
            ]
            print(
                f"\nExport left out {sum(start not in exported for start in its)} of {len(its)} {name} lines"
            )


if __name__ == "__main__":
    run()
