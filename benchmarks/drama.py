"""Measure the starter and the large tier on drama and on sentences, beside faster-whisper large-v3-turbo.

Needs Linux, ffmpeg and the shared folder. Takes about half an hour on two cores, or a minute for the starter.
"""

import argparse
import json
import runpy
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from rapidfuzz.distance import Levenshtein
from targets import HERE, JIBOO, Cost, measure, print_table, repeated, scores

from jiboo.recogniser import SAMPLE_RATE
from jiboo.scoring import letters
from jiboo.whisper import sources

PEER = "openai/whisper-large-v3-turbo"
CROWD = 8  # people
TIMED_S = 240


def cues_of(path: Path) -> list[dict]:
    return json.loads(path.read_bytes())["cues"]


def errors_in_least_confident_fifth(reference: list[dict], cues: list[dict]) -> float:
    said = "".join(letters(cue["text"]) for cue in reference)
    owners = [at for at, cue in enumerate(cues) for _ in letters(cue["text"])]
    shown = "".join(letters(cue["text"]) for cue in cues)
    wrong = [owners[min(edit.dest_pos, len(owners) - 1)] for edit in Levenshtein.editops(said, shown)]
    least = np.argsort([cue["confidence"] for cue in cues], kind="stable")[: len(cues) // 5]
    return float(np.isin(wrong, least).mean())


class Bench:
    def __init__(self, shared: Path, work: Path, part: str) -> None:
        self.shared, self.work, self.part = shared, work, part

    def episode(self, table: str) -> Path:
        if not (folder := self.work / table.replace("/", "-")).exists():
            measure(
                sys.executable, self.shared / "tools/episode.py", self.shared / f"data/{table}.tsv", folder
            )
        return folder

    def subtitle(self, model: str, source: Path, out: Path, *options: object) -> tuple[Path, Cost]:
        shutil.rmtree(out, ignore_errors=True)
        if model == "peer":
            out.mkdir()
            cost = measure(
                sys.executable, HERE / "peer.py", self.peer(), source, out / f"{source.stem}.jiboo.json"
            )
        else:
            cost = measure(JIBOO, "subtitle", source, "--model", model, "--out", out, *options)
        return out / f"{source.stem}.jiboo.json", cost

    def peer(self) -> Path:
        """The very weights that the large tier runs."""
        if not (folder := self.work / "peer").exists():
            shutil.copytree(sources.from_hub(PEER), folder)
            (folder / "preprocessor_config.json").write_text('{"feature_size": 128}')
        return folder

    def rows(self, model: str) -> Iterator[list[str]]:
        mandarin_only = runpy.run_path(str(self.shared / "tools/score.py"))["MANDARIN_ONLY"]
        for table in (f"drama/{self.part}", f"sentences/{self.part}"):
            folder = self.episode(table)
            for guide in ("none",) if model == "peer" else ("none", folder / "guide.srt"):
                name = "none" if guide == "none" else "yes"
                result, _ = self.subtitle(
                    model,
                    folder / "video/episode.mp4",
                    folder / f"{Path(model).name}-{name}",
                    "--guide",
                    guide,
                )
                scored, cues = scores(self.shared, folder / "reference.json", result), cues_of(result)
                is_ours, has_text = model != "peer", scored["text_cer"] is not None
                in_hokkien = [cue for cue in cues if not cue.get("spoken_language")]
                leaks = sum(not mandarin_only.isdisjoint(cue["text"]) for cue in in_hokkien)
                reference = cues_of(folder / "reference.json")
                yield [
                    *(table, model, name),
                    f"{scored['text_cer']}%" * has_text,
                    f"{scored['translation_cer']}%" * (guide == "none"),
                    f"{len(cues)} / {len(cues) - len(in_hokkien)} / {leaks}" * is_ours,
                    f"{np.mean([cue['needs_review'] for cue in cues]):.0%}" if is_ours else "",
                    f"{errors_in_least_confident_fifth(reference, cues):.0%}" if is_ours and has_text else "",
                ]

    def speed(self, model: str) -> list[str]:
        source = repeated(self.episode(f"drama/{self.part}") / "video/episode.mp4", TIMED_S)
        _, cost = self.subtitle(model, source, self.work / "timed", "--guide", "none")
        return [model, f"{cost.seconds:.1f} s", f"{cost.megabytes:.0f} MB"]

    def other_sound(self, model: str) -> Iterator[list[str]]:
        mandarin = self.episode("languages/zh-TW")
        sounds = {
            "Mandarin": mandarin / "video/episode.mp4",
            "A crowd": self.crowd(),
            "Music": min((self.shared / "data/music/test").glob("*.opus")),
        }
        for name, source in sounds.items():
            result, _ = self.subtitle(
                model, source, self.work / f"{Path(model).name}-{name}", "--guide", "none"
            )
            cues = cues_of(result)
            sure = [cue for cue in cues if not cue["needs_review"]]
            marked = sum(bool(cue.get("spoken_language")) for cue in cues)
            cer = (
                f"{scores(self.shared, mandarin / 'reference.json', result)['text_cer']}%"
                if name == "Mandarin"
                else ""
            )
            yield [name, model, str(len(cues)), str(marked), str(len(sure)), cer]

    def crowd(self) -> Path:
        """A minute of drama's lines, several at once."""
        clips = sorted((self.shared / "data/drama/clips").glob(f"{self.part}-*.opus"))
        voices = [
            np.concatenate([soundfile.read(path)[0] for path in clips[at::CROWD]]) for at in range(CROWD)
        ]
        mixed = sum(voice[: 60 * SAMPLE_RATE] / voice.std() for voice in voices)
        soundfile.write(path := self.work / "crowd.wav", 0.02 * mixed, SAMPLE_RATE)
        return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    parser.add_argument("--part", default="test", help="tune on dev, never on this")
    parser.add_argument("--models", nargs="+", default=["starter", "large", "peer"])
    parser.add_argument("--keep", type=Path, help="a folder for the episodes and the results")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench, ours = (
            Bench(args.shared, args.keep or Path(scratch), args.part),
            [m for m in args.models if m != "peer"],
        )
        bench.work.mkdir(exist_ok=True)
        for model in ours:  # converting and compiling are not timed
            measure(
                JIBOO,
                "subtitle",
                args.shared / "data/drama/clips/dev-0000.opus",
                "--model",
                model,
                "--out",
                Path(scratch, "warm"),
            )
        header = "Episode", "Model", "Guide", "Hokkien CER", "Mandarin CER", "Cues / in Mandarin / leaks"
        header += "To review", "Errors in the least confident fifth"
        print_table(header, (row for model in args.models for row in bench.rows(model)))
        print()
        header = "Sound", "Model", "Cues", "In Mandarin", "Not marked for review", "CER"
        print_table(header, (row for model in ours for row in bench.other_sound(model)))
        print()
        print_table(("Model", f"Time for {TIMED_S} s of drama", "Peak memory"), map(bench.speed, args.models))


if __name__ == "__main__":
    main()
