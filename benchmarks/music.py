"""Measure what music costs and what separation wins back, and print the tables.

Needs Linux, ffmpeg and the shared folder. Takes about six minutes.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from targets import HERE, JIBOO, measure, print_table, scores

from jiboo.media import Media
from jiboo.recogniser import SAMPLES_PER_MS, Floats
from jiboo.separation.music import si_sdr
from jiboo.separation.stage import Separation

LEVELS_DB = (None, 10, 5, 0)


def sentences(episode: Path) -> list[Floats]:
    """Only these are scored: pauses, in which any muting would pass for separation, are left out."""
    audio = np.concatenate(list(Media.open(episode / "video/episode.mp4").audio()))
    cues = json.loads((episode / "reference.json").read_text("utf-8"))["cues"]
    return [audio[cue["start_ms"] * SAMPLES_PER_MS : cue["end_ms"] * SAMPLES_PER_MS] for cue in cues]


def sound_rows(episodes: dict[str, Path], separator: str) -> Iterator[list[str]]:
    (_, clean), *others = ((name, sentences(folder)) for name, folder in episodes.items())
    small, spectral = Separation.choose("auto", separator), Separation.choose("auto", "spectral")
    for name, mixed in others:
        ways = (np.asarray, spectral.separator.speech, small.separator.speech, small.clean)
        yield [name, *(f"{np.mean(list(map(si_sdr, map(way, mixed), clean))):.1f} dB" for way in ways)]


def text_rows(episodes: dict[str, Path], args: argparse.Namespace) -> Iterator[list[str]]:
    ways = [("off", "small"), ("auto", args.separator), ("on", args.separator), ("auto", "spectral")]
    for name, folder in episodes.items():
        rates, costs = [], []
        for number, (mode, separator) in enumerate(ways):
            out = folder / str(number)
            options = ("--separate", mode, "--separator", separator, "--out", out)
            costs.append(measure(JIBOO, "subtitle", folder / "video/episode.mp4", *options))
            scored = scores(args.shared, folder / "reference.json", out / "episode.jiboo.json")
            rates.append(f"{scored['text_cer']}%")
        yield [name, *rates, f"{costs[0].cpu_seconds:.0f} / {costs[1].cpu_seconds:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    parser.add_argument("--table", default="sentences/test.tsv", help="tune on sentences/dev.tsv")
    parser.add_argument("--music", default="music/test", help="tune on other music")
    parser.add_argument("--separator", default="small")
    args = parser.parse_args()
    data = args.shared / "data"
    with tempfile.TemporaryDirectory() as scratch:
        episodes = {}
        for level in LEVELS_DB:
            folder = episodes["None" if level is None else f"{level} dB"] = Path(scratch, str(level))
            music = () if level is None else ("--music", data / args.music, "--snr", level)
            measure(sys.executable, args.shared / "tools/episode.py", data / args.table, folder, *music)
        header = ("Music", "Off", "Auto", "On", "Auto, spectral", "CPU seconds, off / auto")
        print_table(header, text_rows(episodes, args))
        print()
        header = ("Music", "Mixture", "Spectral filter", "Small Demucs", "As `auto` passes it on")
        print_table(header, sound_rows(episodes, args.separator))


if __name__ == "__main__":
    main()
