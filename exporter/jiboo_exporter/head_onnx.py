"""The writer for head stages. The encoder is not copied: the pack names it."""

from pathlib import Path

import torch

from jiboo.ctc.emissions import LONGEST_STEPS, Emissions
from jiboo.large.recogniser import LargeRecogniser
from jiboo.pack import Component, Pack
from jiboo.recogniser import Recogniser
from jiboo.recognisers import HEAD
from jiboo_exporter.ctc_onnx import FILE, store_graph, traced
from jiboo_exporter.writers import Precision
from jiboo_trainer.head_model import STATES_PER_STEP, Head


def write(stage: Path, pack: Path, precision: Precision) -> dict[str, Component]:
    head = Head.load(stage)
    example = torch.zeros(1, 50 * STATES_PER_STEP, head.settings["states"])
    length = STATES_PER_STEP * torch.export.Dim("steps", min=2, max=LONGEST_STEPS)
    graph = traced(head, example, length, "states", Emissions._fields)
    store_graph(head, graph, pack / FILE, "int8")  # at any precision, it runs on the processor
    return {"recogniser": Component.of(pack, FILE, HEAD, "", {"encoder": head.settings["encoder"]})}


def open_checkpoint(stage: Path, pack: Pack) -> Recogniser:
    return LargeRecogniser(pack, head=Head.load(stage).emissions)
