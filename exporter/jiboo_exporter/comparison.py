"""A new pack beside its checkpoint: the same speech and decoding, so that only the export differs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import NamedTuple

from safetensors import safe_open

from jiboo import devices
from jiboo.pack import Component, Pack
from jiboo.recognisers import open_recogniser
from jiboo.scoring import Change, Rate, error_rate, paired_change
from jiboo.workers import usable_cores
from jiboo_exporter.writers import Precision, Writer
from jiboo_trainer.evaluation.conditions import Condition, guides_for
from jiboo_trainer.evaluation.decoding import decode
from jiboo_trainer.evaluation.listeners import Listener, takes_guide
from jiboo_trainer.evaluation.wording import counted, with_interval
from jiboo_trainer.progress import Reporter
from jiboo_trainer.sampling import spread
from jiboo_trainer.sources import DevSet

MOST_CER_LOST = 0.5  # points
MOST_TIMED = 60  # clips


class Figures(NamedTuple):
    checkpoint: Rate
    exported: Rate
    change: Change
    real_time_factor: float  # of the whole pack

    @property
    def is_surely_worse(self) -> bool:
        """Beyond the limit by more than the dev set's noise."""
        interval = self.change.interval
        return interval is not None and interval[0] > MOST_CER_LOST and self.change.is_significant


@dataclass(frozen=True)
class Comparison:
    precision: Precision
    device: devices.Device
    utterances: int
    figures: dict[Condition, Figures]
    checkpoint_bytes: int  # in float32
    model_bytes: int
    pack_bytes: int

    @property
    def header(self) -> list[str]:
        return ["Guide", "Checkpoint's CER", f"CER in {self.precision}", "Change", "Real-time factor"]

    @property
    def rows(self) -> list[list[str]]:
        return [
            [condition, with_interval(before), with_interval(after), with_interval(change), f"{speed:.3f}"]
            for condition, (before, after, change, speed) in self.figures.items()
        ]

    def remarks(self) -> Iterator[str]:
        where = counted(usable_cores(), "processor core") if self.device.kind == "cpu" else self.device.note
        yield f"CER in percent on {counted(self.utterances, 'dev utterance')}, with 95% intervals."
        yield f"The real-time factor is the whole pack's, on {where}."
        yield (
            f"The model takes {megabytes(self.model_bytes)}, which is "
            f"{self.model_bytes / self.checkpoint_bytes:.0%} of {megabytes(self.checkpoint_bytes)} "
            f"in float32. The whole pack takes {megabytes(self.pack_bytes)}."
        )
        if self.precision == "fp16" and self.device.kind == "cpu":
            yield "No GPU could be used: the fp16 weights were checked, but not a GPU's arithmetic or speed."
        if any(each.change.points > MOST_CER_LOST for each in self.figures.values()):
            yield (
                f"The CER rose by over {MOST_CER_LOST} points, but this dev set cannot show that so large a "
                "loss is real. A larger dev set would settle it."
            )


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def size_of(pack: Pack, *components: Component) -> int:
    return sum((pack.folder / file).stat().st_size for each in components for file in each.checksums)


def compare(
    writer: Writer, stage: Path, pack: Pack, precision: Precision, dev: DevSet, reporter: Reporter
) -> Comparison:
    device = _device(pack, precision)
    recogniser, mandarin = open_recogniser(pack, device=device), [each.translation for each in dev.utterances]
    conditions: list[Condition] = ["none", "own"] if takes_guide(recogniser) and any(mandarin) else ["none"]
    guides = {condition: guides_for(condition, mandarin) for condition in conditions}

    reporter.say(f"Decoding the dev set in {precision}")
    few = {condition: spread(texts, MOST_TIMED) for condition, texts in guides.items()}
    timed = decode(Listener(recogniser, pack), spread(dev.clips, MOST_TIMED), few, reporter)
    # Bare, since a pack's aligner stands in for a Whisper that writes nonsense, and would hide a bad export.
    after = decode(Listener(recogniser, pack, bare=True), dev.clips, guides, reporter)
    reporter.say("Decoding it with the checkpoint")
    recogniser = writer.open_checkpoint(stage, pack)
    before = decode(Listener(recogniser, pack, bare=True), dev.clips, guides, reporter)

    def figures(condition: Condition) -> Figures:
        old, new = (
            dev.tallies((heard.text for heard in side.heard), "cer")
            for side in (before[condition], after[condition])
        )
        speed = timed[condition].real_time_factor
        return Figures(error_rate(old), error_rate(new), paired_change(old, new), speed)

    # A frozen part that the stage's folder lacks, as PGCA's BERT, gives its number of weights.
    frozen = [each for each in pack.components.values() if "weights" in each.settings]
    return Comparison(
        precision,
        device,
        len(dev.clips),
        {condition: figures(condition) for condition in conditions},
        4 * (_weights_in(stage) + sum(each.settings["weights"] for each in frozen)),
        size_of(pack, pack.component("recogniser"), *frozen),
        size_of(pack, *pack.components.values()),
    )


def _device(pack: Pack, precision: Precision) -> devices.Device:
    """int8 is for processors. There, CTranslate2 would make int8 of fp16 weights too, unless told not to."""
    if precision == "int8":
        return devices.CPU
    device = devices.choose("auto", pack)
    return replace(device, compute_type="float32") if device.kind == "cpu" else device


def _weights_in(stage: Path) -> int:
    numbers = 0
    for path in stage.glob("*.safetensors"):
        with safe_open(path, "np") as file:
            numbers += sum(prod(file.get_slice(name).get_shape()) for name in file.keys())  # noqa: SIM118
    return numbers
