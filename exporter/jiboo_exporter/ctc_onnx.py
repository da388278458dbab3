"""A CTC checkpoint as int8 ONNX."""

import logging
import warnings
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxscript.optimizer import optimize
from torch import Tensor, nn

from jiboo.ctc.emissions import FRAMES_PER_STEP, Emissions
from jiboo_trainer.ctc_model import CtcModel


class _Emitter(nn.Module):
    def __init__(self, model: CtcModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, mel: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.model(mel)[: len(Emissions._fields)])


def write_int8(model: CtcModel, path: Path) -> None:
    steps = torch.export.Dim("steps", min=2, max=model.encoder.max_source_positions // 2)
    logging.disable(logging.WARNING)  # both libraries chatter about things that we do not use
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Emitter(model).eval(),
                (torch.zeros(1, 50 * FRAMES_PER_STEP, model.bands),),
                input_names=["mel"],
                output_names=Emissions._fields,
                dynamic_shapes=({1: FRAMES_PER_STEP * steps},),
                opset_version=20,
                verbose=False,
            )
            assert program
            # So that the convolutions' rearranged weights become constants, which can be quantised.
            optimize(program.model, input_size_limit=2**24, output_size_limit=2**24)
            graph = program.model_proto
            _strip(graph.graph)
            quantize_dynamic(
                graph,
                path,
                op_types_to_quantize=["MatMul"],
                weight_type=QuantType.QInt8,
                per_channel=True,
                reduce_range=True,  # processors without VNNI overflow on full-range weights
            )
    finally:
        logging.disable(logging.NOTSET)


def _strip(graph: onnx.GraphProto) -> None:
    """Torch notes each node's stack trace, which would publish the exporting machine's paths."""
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
