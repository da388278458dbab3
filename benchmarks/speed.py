"""Time every command and the Python API, on small and large inputs and on one core and two.

Needs Linux, ffmpeg, the `train` extra and the shared folder. Takes ten to twenty minutes.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from targets import HERE, JIBOO, Cost, convert_peer, measure, print_table

from jiboo.ctc.emissions import AcousticModel, frames_for, model_input
from jiboo.media import Media
from jiboo.onnx import open_session
from jiboo.pack import Pack
from jiboo.recogniser import SAMPLE_RATE
from jiboo_trainer.corpora import read_corpus

FFMPEG = ("ffmpeg", "-nostdin", "-y")
API = "import jiboo, sys; sys.exit(any(r.error for r in jiboo.subtitle(sys.argv[1], out=sys.argv[2])))"
FIRST_CUE = "import jiboo, sys; next(jiboo.Subtitler().cues(sys.argv[1]))"
Row = tuple[str, ...]


def make_inputs(data: Path, work: Path, hours: float) -> None:
    """From recordings that no setting was tuned on. A twelfth of the long one recurs."""
    lines = [each.audio for each in read_corpus(data, "drama/train.tsv")]
    essays = sorted(data.glob("essays/*.opus"))
    (work / "list").write_text("".join(f"file '{path.resolve()}'\n" for path in chain(essays, lines)))
    joined = ("-f", "concat", "-safe", 0, "-i", work / "list")
    measure(*FFMPEG, *joined, "-t", hours * 3600, "-c", "copy", work / "long.mka")
    (work / "many").mkdir()
    for path in islice(lines, 1000):
        shutil.copy(path, work / "many")
    # Grain gives the picture a broadcast's bit rate, and turning it to its negative a cut every five seconds.
    picture = "testsrc2=s=1920x1080:r=25:d=10,negate=enable='gte(t,5)',noise=alls=6:allf=t,format=yuv420p"
    coding = ("-c:v", "libx264", "-preset", "veryfast", "-maxrate", "6M", "-bufsize", "6M", "-g", 50)
    measure(*FFMPEG, "-f", "lavfi", "-i", picture, *coding, work / "picture.mp4")
    for name, seconds in ("short", 10), ("hd", 300), ("episode", 1800):
        both = ("-stream_loop", -1, "-i", work / "picture.mp4", "-i", work / "long.mka", "-t", seconds)
        measure(*FFMPEG, *both, "-c:v", "copy", "-c:a", "aac", "-ar", 48000, "-ac", 2, work / f"{name}.mp4")
    # An MP4's index takes memory for each frame, however small, so the long one is spared the grain's 14 GB.
    measure(*FFMPEG, "-f", "lavfi", "-i", "smptehdbars=s=1920x1080:r=25:d=10", *coding, work / "bars.mp4")
    both = ("-stream_loop", -1, "-i", work / "bars.mp4", "-i", work / "long.mka", "-t", hours * 3600)
    measure(*FFMPEG, *both, "-c", "copy", work / "day.mp4")


def row(what: str, cost: Cost, *sources: Path) -> Row:
    length_s = sum(Media.open(source).duration_ms or 0 for source in sources) / 1000
    speed = f"{length_s / cost.seconds:.0f}×" if sources else ""
    return (
        what,
        f"{cost.seconds:.2f} s" if cost.seconds < 10 else f"{cost.seconds:.0f} s",
        speed,
        f"{cost.megabytes:.0f} MB",
    )


def subtitling(work: Path, hours: float) -> Iterator[Row]:
    short, hd, long, many = (work / name for name in ("short.mp4", "hd.mp4", "long.mka", "many"))
    one_core, clips = ("taskset", "-c", min(os.sched_getaffinity(0))), list(many.iterdir())

    def ours(source: Path, name: str, *before: object, runs: int = 1) -> Cost:
        return measure(*before, JIBOO, "subtitle", source, "--out", work / f"{name}{{run}}", runs=runs)

    ours(short, "warm")  # Numba compiles on the first run after an install
    yield row("`subtitle`, 10 seconds of 1080p", ours(short, "short", runs=3), short)
    yield row("The same on one core", ours(short, "short-one", *one_core, runs=3), short)
    yield row(
        "The same by `jiboo.subtitle`",
        measure(sys.executable, "-c", API, short, work / "a{run}", runs=3),
        short,
    )
    yield row("`subtitle`, 5 minutes of 1080p", ours(hd, "hd", runs=3), hd)
    yield row("The same on one core", ours(hd, "hd-one", *one_core), hd)
    yield row("The same by `jiboo.subtitle`", measure(sys.executable, "-c", API, hd, work / "b"), hd)
    convert_peer(work / "small")
    peer = measure(sys.executable, HERE / "peer.py", work / "small", hd, work / "peer.json")
    yield row("The same by faster-whisper small", peer, hd)
    episode = work / "episode.mp4"
    yield row("`subtitle`, 30 minutes of 1080p", ours(episode, "episode"), episode)
    peer = measure(sys.executable, HERE / "peer.py", work / "small", episode, work / "peer.json")
    yield row("The same by faster-whisper small", peer, episode)
    yield row(f"`subtitle`, {hours:g} hours of sound", ours(long, "long"), long)
    yield row("The same as an MP4 with a still 1080p picture", ours(work / "day.mp4", "day"), long)
    yield row("Its first cue by `Subtitler.cues`", measure(sys.executable, "-c", FIRST_CUE, long))
    yield row("`subtitle`, 1,000 short files", ours(many, "many"), *clips)
    yield row("The same again, all unchanged", ours(many, "many"))
    yield row("`--dry-run` of them", measure(JIBOO, "subtitle", many, "--out", work / "dry", "--dry-run"))


def other_commands(work: Path, data: Path) -> Iterator[Row]:
    short, hd, result = work / "short.mp4", work / "hd.mp4", work / "long0/long.jiboo.json"
    clip = read_corpus(data, "sentences/other.tsv", "text")[0]
    commands: dict[str, tuple[object, ...]] = {
        "`--mux`, 5 minutes of 1080p": ("subtitle", hd, "--out", work / "hd0", "--mux"),
        "`--burn`, 10 seconds of 1080p": ("subtitle", short, "--out", work / "short0", "--burn"),
        "`render`, the long result as VTT": ("render", result, "--format", "vtt"),
        "`check`, its SRT": ("check", work / "long0/long.nan-zh.srt"),
        "`corpus prepare`, a draft of 5 minutes": ("corpus", "prepare", hd),
        "`evaluate`, 130 sentences": ("evaluate", data / "sentences/other.tsv", "--report", work / "e.html"),
        "`practise`, one sentence": ("practise", clip.text, clip.audio),
        "`models`": ("models",),
        "`cache`": ("cache",),
        "`doctor`": ("doctor",),
    }
    for what, arguments in commands.items():
        yield row(what, measure(JIBOO, *arguments, statuses=(0, 1) if arguments[0] == "check" else (0,)))


def best_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(15))


def int8_peak(work: Path, size: int = 1024) -> float:
    """Operations a second of one core in a large product, which is the most that ONNX Runtime gives."""
    kinds = onnx.TensorProto
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["rows", "weights"], ["product"])],
        "peak",
        [helper.make_tensor_value_info("rows", kinds.UINT8, [size, size])],
        [helper.make_tensor_value_info("product", kinds.INT32, [size, size])],
        [numpy_helper.from_array(np.ones((size, size), np.int8), "weights")],
    )
    onnx.save(
        helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)]), work / "peak"
    )
    session, rows = open_session(work / "peak"), {"rows": np.ones((size, size), np.uint8)}
    return 2 * size**3 / best_seconds(lambda: session.run(None, rows))


def encoder_rate(seconds: int = 5) -> float:
    """The operations in the checkpoint's products and convolutions, over the time that the pack takes."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from jiboo_trainer.ctc_model import CtcModel

    pack, samples = (
        Pack.open(),
        np.random.default_rng(0).normal(size=seconds * SAMPLE_RATE).astype(np.float32),
    )
    model = AcousticModel(pack.path("recogniser"))
    heard = model_input(samples, model.bands, frames_for(len(samples)))
    with FlopCounterMode(display=False) as counter:
        CtcModel.from_pack(pack)(torch.from_numpy(heard)[None])
    return counter.get_total_flops() / best_seconds(lambda: model.run(heard, None))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    parser.add_argument("--hours", type=float, default=5, help="of the long recording; at most 5")
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch:
        work, data = Path(scratch), args.shared / "data"
        make_inputs(data, work, args.hours)
        rows = chain(subtitling(work, args.hours), other_commands(work, data))
        print_table(("What", "Time", "Times real speed", "Peak memory"), rows)
        rate, peak = encoder_rate(), int8_peak(work)
    print(f"\nThe encoder does {rate / 1e9:.0f} billion operations a second on a core: {rate / peak:.0%} of")
    print(f"the {peak / 1e9:.0f} billion of a large int8 product.")


if __name__ == "__main__":
    main()
