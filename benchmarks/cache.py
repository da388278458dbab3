"""Measure the speech cache: what it saves on a series, what it costs, and whether it can be fooled.

Needs Linux, ffmpeg and the shared folder. Each part takes a minute or two, and prints a table.
"""

import argparse
import csv
import json
import os
import resource
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from functools import cache
from itertools import islice
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from jiboo.cache import signature
from jiboo.cache.database import Database
from jiboo.media import Media
from jiboo.timecode import timestamp

SHARED = Path(__file__).resolve().parents[2] / "shared"
RATE = 16_000
LEVEL = 0.05
# Each episode has its own codec and gain.
ENCODINGS = (
    ("mp4", "-c:a aac -aac_coder fast -ar 48000 -b:a 128k", 1.0),
    ("mkv", "-c:a libmp3lame -ar 44100 -b:a 96k", 1.6),
    ("mp4", "-c:a aac -aac_coder fast -ar 44100 -b:a 64k", 0.5),
    ("mkv", "-c:a libopus -compression_level 3 -b:a 48k", 0.8),
)


def table(name):
    with (SHARED / "data" / name).open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [row | {"audio": (SHARED / "data" / name).parent / row["audio"]} for row in rows]


def read(path, blocks=None):
    return np.concatenate(list(islice(Media.open(path).audio(), blocks)))


@cache
def said(path):
    """From 50 ms before the speech to 100 ms after it, at one level."""
    clip = read(path)
    level = clip[: len(clip) // 160 * 160].reshape(-1, 160).std(axis=1)
    first, last = np.flatnonzero(level > level.max() * 0.04)[[0, -1]] * 160
    clip = np.pad(clip, (800, 1760))[first : last + 2560]
    return clip * LEVEL / clip[800:-1600].std()


@cache
def music():
    pieces = [read(path, 40) for path in sorted((SHARED / "data/music/train").glob("*.opus"))[:8]]
    return np.concatenate([piece / piece.std() for piece in pieces])


def bed(length, snr, rng):
    if snr is None:
        return np.float32(0)
    played = music().take(np.arange(length) + rng.integers(len(music())), mode="wrap")
    return played * np.float32(LEVEL * 10 ** (-snr / 20))


def encode(samples, options, path, *inputs):
    raw = "-f", "f32le", "-ar", str(RATE), "-i", "-"
    command = ["ffmpeg", "-v", "error", "-y", *inputs, *raw, *options.split(), path]
    subprocess.run(command, input=samples.astype("f4").tobytes(), check=True)
    return path


def scene(rows, snr, rng):
    """Sentences with the pauses of shared/tools/episode.py, then an interlude."""
    parts, cues = [], []
    for row in rows:
        parts += [np.zeros(int(RATE * rng.uniform(0.35, 1.4)), "f4"), said(row["audio"])]
        end = sum(map(len, parts))
        cues.append((end - len(parts[-1]) + 800, end - 1600, row))
    samples = np.concatenate([*parts, np.zeros(int(RATE * rng.uniform(6, 8)), "f4")])
    return samples + bed(len(samples), snr, rng), cues


def build(folder, snr, per_scene):
    """Three scenes recur in each episode, between three of its own. Each guide is timed by itself."""
    rng, rows = np.random.default_rng(0), table("sentences/dev.tsv")
    unused = (rows[at] for at in rng.permutation(len(rows)))
    recurring = [scene(list(islice(unused, per_scene)), snr, rng) for _ in range(3)]
    for number, (suffix, options, gain) in enumerate(ENCODINGS, 1):
        parts, cues = [np.zeros(rng.integers(RATE), "f4")], []
        for shared in recurring:
            for samples, spoken in (shared, scene(list(islice(unused, per_scene)), snr, rng)):
                at = sum(map(len, parts))
                cues += [((at + first) // 16, (at + last) // 16, row) for first, last, row in spoken]
                parts.append(samples)
        samples, stem = np.concatenate(parts) * gain, folder / f"ep{number}"
        picture = "-f", "lavfi", "-t", str(len(samples) / RATE), "-i", "color=gray:s=160x90:r=25"
        encode(samples, f"-c:v libx264 -preset ultrafast {options}", f"{stem}.{suffix}", *picture)
        blocks = []
        for count, (start_ms, end_ms, row) in enumerate(cues, 1):
            times = start_ms + rng.integers(-150, 100), end_ms + rng.integers(100, 350)
            shown = " --> ".join(timestamp(int(ms), ",") for ms in times)
            blocks.append(f"{count}\n{shown}\n{row['translation']}\n\n")
        stem.with_suffix(".srt").write_text("".join(blocks), "utf-8")
        reference = [row | {"start_ms": start, "end_ms": end, "audio": ""} for start, end, row in cues]
        stem.with_suffix(".json").write_text(json.dumps(reference))


def subtitle(videos, out, home, *options):
    """The whole process's processor time."""
    shutil.rmtree(out, ignore_errors=True)
    environment = os.environ | {"JIBOO_HOME": str(home), "JIBOO_CACHE_MB": "1000"}
    command = [sys.executable, "-m", "jiboo", "subtitle", *videos, "--out", out, *options]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def accuracy(videos, out):
    score = runpy.run_path(str(SHARED / "tools/score.py"))["score"]
    scores = []
    for video in videos:
        made = json.loads((out / f"{video.stem}.jiboo.json").read_text("utf-8"))["cues"]
        scores.append(score(json.loads(video.with_suffix(".json").read_text()), made))
    means = (np.mean([each[name] for each in scores]) for name in ("text_cer", "onset_p90_ms"))
    return "{:.1f}%, {:.0f} ms".format(*means)


def series(args, work):
    show("Guide", "Episodes 2 to 4, off", "On", "Saved", "CER and 90th percentile of start error, off", "On")
    folder = work / f"series-{args.snr}-{args.scene}"
    if not folder.exists():
        folder.mkdir()
        build(folder, args.snr, args.scene)
    first, *later = (folder / f"ep{n}.{suffix}" for n, (suffix, *_) in enumerate(ENCODINGS, 1))
    for guide in args.guides:
        shutil.rmtree(home := work / "home", ignore_errors=True)
        options = "--guide", guide, *args.options.split()
        subtitle([first], work / "on", home, *options)
        off = subtitle(later, work / "off", home, *options, "--no-cache")
        on = subtitle(later, work / "on", home, *options)
        scores = (accuracy(later, work / name) for name in ("off", "on"))
        show(guide, f"{off:.1f} s", f"{on:.1f} s", f"{1 - on / off:.1%}", *scores)


def altered(clip, words, others, rng):
    """Near-identical sentences. All but the change is the same recording, sample for sample."""

    def loud(samples, length):
        energy = np.cumsum(np.square(samples, dtype="f8"))
        energy = energy[length:] - energy[:-length]
        return rng.choice(np.flatnonzero(energy > energy.max() / 10))

    def spliced(length, source):
        at, changed = loud(clip, length), clip.copy()
        new = np.pad(source, length)[loud(np.pad(source, length), length) :][:length]
        fade = np.minimum(np.minimum(np.arange(length), np.arange(length)[::-1]) / 160, 1)
        old = clip[at : at + length]
        changed[at : at + length] = old * (1 - fade) + fade * new * old.std() / new.std()
        return changed

    word, other = (said(rows[rng.integers(len(rows))]["audio"]) for rows in (words, others))
    yield "A syllable replaced by a word (250 ms)", spliced(4000, word)
    yield "Part of a syllable replaced (120 ms)", spliced(1920, other)
    at, syllable = loud(clip, 4000), np.arange(4000)
    raised = np.interp(at + syllable * 1.12, np.arange(len(clip)), clip)
    yield "A syllable two semitones higher", np.concatenate([clip[:at], raised, clip[at + 4000 :]])
    heard = np.abs(word).argmax()
    added = np.pad(word, 2000)[heard : heard + 4000]
    yield "A word added at the end", clip + np.pad(added, (len(clip) - 4800, 800))
    yield "A word added at the start", clip + np.pad(added, (0, len(clip) - 4000))
    yield "Another sentence", np.pad(other, (3200, len(clip)))[: len(clip)]


def pairs(args, work):
    """Each pair is verified at its true offset, as though the keys had proposed it."""
    rng, rows = np.random.default_rng(1), table("sentences/dev.tsv")
    words = [row for row in table("words/train.tsv") if len(row["text"]) == 1]
    clips = [np.pad(said(row["audio"]), 3200) for row in rows[3::7]]
    found = defaultdict(list)
    for snr in (None, 10, 0):
        beds = [bed(len(clip), snr, rng) for clip in clips]
        whole = np.concatenate([clip + under for clip, under in zip(clips, beds, strict=True)])
        starts = np.cumsum([0, *map(len, clips)])
        stored = []
        for number, (suffix, options, gain) in enumerate(ENCODINGS[1:]):
            coded = read(encode(whole * gain, options, work / f"pairs.{suffix}"))
            stored += [(at, coded[starts[at] : starts[at + 1]]) for at in range(number, len(clips), 3)]
        for at, heard in stored:
            signed = signature.Signature.of(heard, signature.powers(heard))
            changes = (each for _ in range(args.tries) for each in altered(clips[at], words, rows[::7], rng))
            for kind, changed in [("The same, in another codec", clips[at]), *changes]:
                samples = (changed + beds[at]).astype("f4")
                start = signed.place(samples, 0)
                found[kind, snr].append(np.inf if start is None else signed.difference(samples, start))
    show("Pair", "Clean", "Music at 10 dB", "Music at 0 dB")
    for kind in dict.fromkeys(kind for kind, _ in found):
        cells = []
        for each in (np.array(found[kind, snr]) for snr in (None, 10, 0)):
            nearest = np.median(each) if kind.startswith("The same") else each.min()
            cells.append(f"{(each <= 1).sum()} of {len(each)} ({nearest:.1f})")
        show(kind, *cells)


def lookups(args, work):
    """Keys of real speech: the drama's lines at many speeds, which the sentences should not find."""
    lines = [read(row["audio"]) for row in table("drama/dev.tsv")]
    sought = [
        signature.keys(signature.powers(read(row["audio"]))).sought for row in table("sentences/dev.tsv")[::4]
    ]
    powers = [signature.powers(np.concatenate(lines))]
    shutil.rmtree(work / "full", ignore_errors=True)
    show("Spans stored", "Time for a look-up", "False candidates for each")
    rng, count = np.random.default_rng(0), 0
    with closing(Database(work / "full", 10**9, 0)) as database:
        for target in (100, 20_000):
            for count in range(count, target):  # noqa: B020
                frames = rng.integers(len(powers[0]) - 200) + np.arange(150) * rng.uniform(0.8, 1.25)
                power = np.roll(powers[0][frames.astype(int)], rng.integers(-3, 4), axis=1)
                database.add(count, 3000, bytes(4000), signature.keys(power).kept)
            started = time.process_time()
            false = [len({each.entry for each in database.sightings(keys, 10**9)}) for keys in sought]
            spent_ms = (time.process_time() - started) * 1000 / len(sought)
            show(f"{target:,}", f"{spent_ms:.2f} ms", f"{np.mean(false):.2f}")


def show(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = {each.__name__: each for each in (series, pairs, lookups)}
    parser.add_argument("part", choices=parts)
    parser.add_argument("--snr", type=float, help="of the series' speech over music (default: no music)")
    parser.add_argument("--scene", type=int, default=20, help="sentences in each of six scenes; 28 at most")
    parser.add_argument("--guides", nargs="*", default=["none", "auto"])
    parser.add_argument("--options", default="", help="more for jiboo subtitle, such as a model")
    parser.add_argument("--tries", type=int, default=8, help="of each change to each sentence")
    parser.add_argument("--work", type=Path, help="keep the series here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[args.part](args, args.work or Path(scratch))


if __name__ == "__main__":
    main()
