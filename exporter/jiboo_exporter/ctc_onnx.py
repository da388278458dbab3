"""The writer for CTC stages: the acoustic model as ONNX, in int8 or fp16."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from jiboo.ctc.emissions import FRAMES_PER_STEP, LONGEST_STEPS, Emissions, model_input
from jiboo.ctc.recogniser import CtcRecogniser
from jiboo.features import HOP
from jiboo.pack import Component, Pack
from jiboo.recogniser import Floats, Recogniser
from jiboo_exporter import graphs
from jiboo_exporter.writers import Precision
from jiboo_trainer import ctc_graph
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.ctc_trunk import Trunk
from jiboo_trainer.head_model import Head

FILE = "recogniser.onnx"


class _Emitter(nn.Module):
    def __init__(self, model: nn.Module, outputs: int) -> None:
        super().__init__()
        self.model, self._outputs = model, outputs

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        heard = self.model(inputs)
        return (heard,) if isinstance(heard, Tensor) else tuple(heard[: self._outputs])


class _Checkpoint:
    def __init__(self, model: CtcModel) -> None:
        self._model = model

    def listen(self, samples: Floats) -> Emissions:
        return self._model.listen([samples])[0]


def write(stage: Path, pack: Path, precision: Precision) -> dict[str, Component]:
    return {"recogniser": write_graph(CtcModel.load(stage), Emissions._fields, pack, precision, {})}


def write_graph(
    model: Trunk, outputs: Sequence[str], pack: Path, precision: Precision, settings: Mapping[str, Any]
) -> Component:
    """`outputs` names the first so many of the model's own."""
    path = pack / FILE
    if precision == "fp16":
        model.half()  # not the finished graph, since levels and filterbanks would overflow
    name, step = ("mel", FRAMES_PER_STEP) if model.bands else ("samples", FRAMES_PER_STEP * HOP)
    example = model_input(np.zeros(0, np.float32), model.bands, 50 * FRAMES_PER_STEP)
    length = step * torch.export.Dim("steps", min=2, max=LONGEST_STEPS)
    graph = traced(model, torch.from_numpy(example)[None], length, name, outputs)
    if precision == "int8" and not model.bands:
        _level_rows(graph.graph)
    files = store_graph(model, graph, path, precision)
    return Component.of(pack, FILE, model.PACKED, "", settings, [file.name for file in files], precision)


def _state(model: nn.Module) -> dict[str, Any]:
    return {key: value.numpy() for key, value in model.state_dict().items()}


def traced(
    model: Trunk | Head, example: Tensor, length: Any, name: str, outputs: Sequence[str]
) -> onnx.ModelProto:
    """With a note of where each weight went, so that training can go on from the pack."""
    graph = graphs.trace(_Emitter(model, len(outputs)), (example,), ({1: length},), [name], outputs)
    ctc_graph.describe(graph, model.settings, _state(model))
    return graph


def store_graph(model: nn.Module, graph: onnx.ModelProto, path: Path, precision: Precision) -> list[Path]:
    files = graphs.store(graph, path) if precision == "fp16" else graphs.save(graph, path, precision)
    graph = onnx.load(path, load_external_data=False)
    ctc_graph.complete(graph, _state(model))
    onnx.save(graph, path)
    return files


def _level_rows(graph: onnx.GraphProto) -> None:
    """Bring each frame to full scale before a product and back after it, in all but the heads.

    int8 has one scale for all frames, and in wav2vec 2.0 a few are so large that the rest would be lost.
    """
    weights = {tensor.name for tensor in graph.initializer}
    products = [
        at for at, node in enumerate(graph.node) if node.op_type == "MatMul" and node.input[1] in weights
    ]
    graph.initializer.append(numpy_helper.from_array(np.array([-1]), "last_axis"))
    graph.initializer.append(numpy_helper.from_array(np.array(1e-9, np.float32), "least_peak"))
    first_uses = {graph.node[at].input[0]: at for at in reversed(products)}
    for at in reversed(products[:-1]):
        node = graph.node[at]
        rows, product = node.input[0], node.output[0]
        node.input[0], node.output[0] = f"{rows}_level", f"{product}_level"
        graph.node.insert(at + 1, helper.make_node("Mul", [node.output[0], f"{rows}_peak"], [product]))
        levelling = (
            helper.make_node("Abs", [rows], [f"{rows}_size"]),
            helper.make_node("ReduceMax", [f"{rows}_size", "last_axis"], [f"{rows}_most"]),
            helper.make_node("Add", [f"{rows}_most", "least_peak"], [f"{rows}_peak"]),
            helper.make_node("Div", [rows, f"{rows}_peak"], [f"{rows}_level"]),
        )
        for new in reversed(levelling) if first_uses[rows] == at else ():
            graph.node.insert(at, new)


def open_checkpoint(stage: Path, pack: Pack) -> Recogniser:
    return CtcRecogniser(pack, model=_Checkpoint(CtcModel.load(stage)))
