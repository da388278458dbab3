"""Spoil the guides of some episodes, fit them again with Jiboo and with ffsubsync, and print the table.

Each episode is a folder made by the shared episode.py. One episode's guide also serves as the wrong guide
and the advertisements of another, so two of them must differ. Needs ffsubsync and ffmpeg.
"""

import argparse
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pysubs2

from jiboo.ctc import CtcRecogniser
from jiboo.guide import read_cues
from jiboo.media import Media
from jiboo.pack import STARTER, Pack
from jiboo.recogniser import Floats, GuideCue, Hypothesis, Recogniser, Span
from jiboo.retiming import WrongGuideError, retime
from jiboo.speech import SpeechDetector

TOLERANCE_MS = 300
HOUR_MS = 3_600_000
COLUMNS = ("Fault", "Jiboo", "ffsubsync", "ffsubsync, told", "Passes", "Recognised", "Fit")


class Line(NamedTuple):
    cue: GuideCue
    true_ms: int | None  # where it should start, or None if the video lacks it


def moved(lines: Sequence[Line], offset_ms: int, rate: float = 1) -> list[Line]:
    """A guide that has to be multiplied by `rate`."""
    times = [[round(ms / rate) + offset_ms for ms in (cue.start_ms, cue.end_ms)] for cue, _ in lines]
    return [Line(GuideCue(*at, cue.text), true_ms) for at, (cue, true_ms) in zip(times, lines, strict=True)]


def recut(lines: Sequence[Line], other: Sequence[Line], kinds: str) -> list[Line]:
    """A break for each letter: the guide lacks a stretch (g), or has one that the video lacks (v)."""
    rng, lines = random.Random(kinds), list(lines)
    part = len(lines) // (len(kinds) + 1)
    for number, kind in reversed(list(enumerate(kinds, 1))):
        at, count = number * part + rng.randint(-part // 8, part // 8), rng.randint(part // 6, part // 2)
        now_ms = lines[at].cue.start_ms
        if kind == "g":
            lines[at:] = moved(lines[at + count :], now_ms - lines[at + count].cue.start_ms)
        else:
            first = rng.randrange(len(other) - count)
            *extra, after = moved(other[first : first + count + 1], now_ms - other[first].cue.start_ms)
            lines[at:] = [
                *(Line(cue, None) for cue, _ in extra),
                *moved(lines[at:], after.cue.start_ms - now_ms),
            ]
    return lines


def loosened(lines: Sequence[Line]) -> list[Line]:
    """As people time them: a little early or late, running on to the next, and with some lines not there."""
    rng, loose = random.Random(0), []
    for (cue, _), (following, _) in zip(lines, [*lines[1:], *moved(lines[-1:], HOUR_MS)], strict=True):
        start_ms, end_ms = max(0, cue.start_ms + round(rng.gauss(-50, 100))), cue.end_ms + rng.randint(0, 800)
        end_ms = following.start_ms - 80 if following.start_ms - end_ms < 500 else end_ms
        if rng.random() > 0.1:
            loose.append(Line(GuideCue(start_ms, end_ms, cue.text), start_ms))
    return loose


def faults(lines: list[Line], other: list[Line]) -> Iterator[tuple[str, list[Line]]]:
    yield "In sync", lines
    yield "In sync, loosely timed", loosened(lines)
    yield "12.4 s late", moved(lines, 12_400)
    yield "7 min late", moved(lines, 420_000)
    yield "Starts at 10:00:00", moved(lines, 10 * HOUR_MS)
    yield "24 for 23.976 fps", moved(lines, 0, 1.001)
    yield "25 for 23.976 fps, 3 s late", moved(lines, 3000, 25 * 1.001 / 24)
    yield "29.97 for 25 fps", moved(lines, 0, 30 / 1.001 / 25)
    yield "Guide lacks 3 stretches", recut(lines, other, "ggg")
    yield "Video lacks 3 stretches", recut(lines, other, "vvv")
    everything = moved(recut(loosened(lines), other, "gvvgv"), 40_000, 24 / 25)
    yield "5 breaks, 24 for 25 fps, 40 s late, loose", everything
    yield "Another episode", [Line(cue, None) for cue, _ in other]
    words = [cue.text for cue, _ in other] * len(lines)
    yield (
        "Another's words, our times",
        [Line(replace(c, text=words[n]), None) for n, (c, _) in enumerate(lines)],
    )


def read(path: Path) -> list[GuideCue]:
    return read_cues(path.read_bytes(), path)


def verdict(lines: Sequence[Line], fitted: Sequence[GuideCue]) -> str:
    wanted = {number: line.true_ms for number, line in enumerate(lines) if line.true_ms is not None}
    if not wanted:
        return "accepted"
    starts_ms = {int(cue.text.split()[-1]): cue.start_ms for cue in fitted}
    errors_ms = [abs(starts_ms.get(number, -HOUR_MS) - true_ms) for number, true_ms in wanted.items()]
    if not any(errors_ms) and len(fitted) == len(wanted):
        return "exact"
    extra = len(starts_ms.keys() - wanted.keys())
    right = sum(error_ms <= TOLERANCE_MS for error_ms in errors_ms) / len(wanted)
    return f"{right:.1%}" + (f" (+{extra})" if extra else "")


class Episode:
    """Hears the video once and each span once, and counts what every fault would have cost by itself."""

    language, takes_guide = "nan", False

    def __init__(self, video: Path, detector: SpeechDetector, recogniser: Recogniser) -> None:
        started = time.process_time()
        self._pieces = list(detector.listen(Media.open(video).audio()))
        self.pass_s = time.process_time() - started
        self._recogniser, self._heard = recogniser, dict[tuple[int, int], list[Hypothesis]]()
        self._passes, self._lengths_ms = 0, list[int]()

    def listen(self) -> list[tuple[Floats, Floats]]:
        self._passes += 1
        return self._pieces

    def recognise(self, spans: Sequence[Span], guides: Sequence[Sequence[GuideCue]]) -> list[Hypothesis]:
        (span,) = spans
        self._lengths_ms.append(span.end_ms - span.start_ms)
        if (times := (span.start_ms, span.end_ms)) not in self._heard:
            self._heard[times] = self._recogniser.recognise(spans, guides)
        return self._heard[times]

    def fit(self, lines: Sequence[Line], guide: Path) -> list[str]:
        self._passes, self._lengths_ms, cues = 0, [], read(guide)
        started = time.thread_time()  # recognition runs on other threads
        try:
            result = verdict(lines, retime(cues, guide.name, self.listen, self).cues)
        except WrongGuideError:
            result = "refused"
        fit_s = time.thread_time() - started
        return [result, str(self._passes), f"{sum(self._lengths_ms) / 1000:.0f} s", f"{fit_s:.1f} s"]


def hints(fault: str, lines: Sequence[Line]) -> list[str]:
    """The options that someone who knew the fault would give ffsubsync."""
    moves_ms = [abs(cue.start_ms - true_ms) for cue, true_ms in lines if true_ms is not None]
    split = ["--split-penalty"] if "stretches" in fault or "breaks" in fault else []
    return ["--max-offset-seconds", str(max(moves_ms, default=0) // 1000 + 60), *split]


def peers(program: str, speech: Path, lines: Sequence[Line], guide: Path, options: Sequence[str]) -> str:
    out = guide.with_name("peer.srt")
    out.unlink(missing_ok=True)
    subprocess.run([program, speech, "-i", guide, "-o", out, *options], capture_output=True, check=False)
    if not out.exists():
        return "failed"
    events = pysubs2.load(str(out))
    return verdict(lines, [GuideCue(event.start, event.end, event.plaintext) for event in events])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("episodes", type=Path, nargs="+")
    parser.add_argument("--ffsubsync", default="ffsubsync", help="the program, if it is not on PATH")
    parser.add_argument("--model", type=Path, default=STARTER)
    args = parser.parse_args()
    guides = {folder: [Line(c, c.start_ms) for c in read(folder / "guide.srt")] for folder in args.episodes}
    if len({tuple(lines) for lines in guides.values()}) < 2 or not all(guides.values()):
        parser.error("give episodes with at least two different guides, and none without Mandarin")
    if not shutil.which(args.ffsubsync):
        parser.error("ffsubsync was not found; pip install ffsubsync")
    pack = Pack.open(args.model)
    detector, recogniser = SpeechDetector(pack.path("speech_detector")), CtcRecogniser(pack)
    for folder, right in guides.items():
        other = next(lines for lines in guides.values() if lines != right)
        episode = Episode(folder / "video/episode.mp4", detector, recogniser)
        print(f"\n{folder.name}: a pass over the audio takes {episode.pass_s:.1f} s of CPU\n")
        print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
        with tempfile.TemporaryDirectory() as scratch:
            video = Path(shutil.copy(folder / "video/episode.mp4", scratch))
            guide = Path(shutil.copy(folder / "guide.srt", scratch))
            peers(args.ffsubsync, video, [], guide, ["--serialize-speech"])  # so it too hears the video once
            for fault, lines in faults(right, other):
                subtitles = pysubs2.SSAFile()
                for number, (cue, _) in enumerate(lines):  # numbered, to be known again afterwards
                    subtitles.append(pysubs2.SSAEvent(cue.start_ms, cue.end_ms, text=f"{cue.text} {number}"))
                subtitles.save(str(guide))
                result, *costs = episode.fit(lines, guide)
                theirs = [
                    peers(args.ffsubsync, video.with_suffix(".npz"), lines, guide, options)
                    for options in ([], hints(fault, lines))
                ]
                print(f"| {' | '.join([fault, result, *theirs, *costs])} |", flush=True)


if __name__ == "__main__":
    main()
