"""A torch module as an ONNX file, in int8 or fp16."""

import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxscript.optimizer import optimize
from torch import nn

from jiboo_exporter.writers import Precision

_MOST_BYTES = 2**31 - 2**26  # protobuf stops at 2 GB
_LEAST_TABLE = 2**12  # weights; a smaller table is not worth its rounding
_MOST_SPIKE = 40  # a column's largest weight against its median; int8 here has 63 levels each way
_SAMPLED_COLUMNS = 256


@contextmanager
def _quietly() -> Iterator[None]:
    logging.disable(logging.WARNING)  # the libraries chatter about things that we do not use
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def trace(
    module: nn.Module,
    example: tuple[Any, ...],
    dynamic_shapes: tuple[Any, ...],
    inputs: Sequence[str],
    outputs: Sequence[str],
) -> onnx.ModelProto:
    """The float32 graph. The first three are as `torch.export` takes them."""
    with _quietly():
        program = torch.onnx.export(
            module.eval(),
            example,
            input_names=inputs,
            output_names=outputs,
            dynamic_shapes=dynamic_shapes,
            opset_version=20,
            optimize=False,
            verbose=False,
        )
        assert program
        # So that rearranged weights become constants, which can be quantised.
        optimize(program.model, input_size_limit=2**31, output_size_limit=2**31)
    model = program.model_proto
    _strip(model.graph)
    return model


def save(model: onnx.ModelProto, path: Path, precision: Precision, float32_ends: bool = True) -> list[Path]:
    """Returns the files written: `path`, and its weights beside it if they pass 2 GB.

    Unless `float32_ends`, an fp16 graph takes and gives float16.
    """
    with _quietly():
        model = _int8(model, path.parent) if precision == "int8" else _fp16(model, float32_ends)
    return store(model, path)


def store(model: onnx.ModelProto, path: Path) -> list[Path]:
    """As `save`, in the precision that the graph has."""
    _tie_tables(model.graph)
    _strip(model.graph)
    if sum(len(tensor.raw_data) for tensor in model.graph.initializer) < _MOST_BYTES:
        onnx.save(model, path)
        return [path]
    weights = path.with_suffix(".weights")
    onnx.save(model, path, save_as_external_data=True, location=weights.name)
    return [path, weights]


def _fp16(model: onnx.ModelProto, float32_ends: bool) -> onnx.ModelProto:
    halved: onnx.ModelProto = convert_float_to_float16(
        model, keep_io_types=float32_ends, disable_shape_infer=True
    )
    return halved


def _int8(model: onnx.ModelProto, near: Path) -> onnx.ModelProto:
    twins = {table: _transposed(model.graph, rows) for table, rows in _tables(model.graph).items()}
    with tempfile.TemporaryDirectory(dir=near) as scratch:
        quantize_dynamic(
            model,
            Path(scratch, "int8.onnx"),
            op_types_to_quantize=["MatMul"],
            nodes_to_exclude=_spiky(model.graph),
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,  # processors without VNNI overflow on full-range weights
            use_external_data_format=True,
        )
        model = onnx.load(Path(scratch, "int8.onnx"))
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    for table, rows in _tables(model.graph).items():
        if twin := twins.get(table):  # rounded alike, the two can be stored once
            whole = numpy_helper.to_array(tensors[f"{twin}_quantized"]).T
            scales = numpy_helper.to_array(tensors[f"{twin}_scale"])[:, None]
        else:
            scales = np.abs(rows).max(1, keepdims=True).clip(min=1e-12) / 127
            whole = np.rint(rows / scales).astype(np.int8)
        tensors[table].CopyFrom(numpy_helper.from_array(whole, table))
        model.graph.initializer.append(numpy_helper.from_array(scales, f"{table}_scales"))
        _scale_lookups(model.graph, table)
    return model


def _spiky(graph: onnx.GraphProto) -> list[str]:
    """Products with a matrix that began as an identity or a mean, whose training rounding would undo."""
    spiky = set()
    for tensor in graph.initializer:
        if len(tensor.dims) == 2:
            sizes = np.abs(numpy_helper.to_array(tensor)[:, :_SAMPLED_COLUMNS])
            if np.mean(sizes.max(0) > _MOST_SPIKE * np.median(sizes, 0)) > 0.5:
                spiky.add(tensor.name)
    return [node.name for node in graph.node if node.op_type == "MatMul" and node.input[1] in spiky]


def _tables(graph: onnx.GraphProto) -> dict[str, NDArray[Any]]:
    """Embeddings: the matrices that are only ever looked up by row."""
    names = {node.input[0] for node in graph.node if node.op_type == "Gather"}
    for node in graph.node:
        if node.op_type != "Gather" or any(axis.i for axis in node.attribute):
            names -= set(node.input)
    arrays = {
        tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer if tensor.name in names
    }
    return {
        name: rows
        for name, rows in arrays.items()
        if rows.ndim == 2 and rows.size >= _LEAST_TABLE and rows.dtype != np.int64
    }


def _transposed(graph: onnx.GraphProto, rows: NDArray[Any]) -> str | None:
    """The output layer that a table doubles as, if it does."""
    weights = {node.input[1] for node in graph.node if node.op_type in ("MatMul", "MatMulInteger")}
    for tensor in graph.initializer:
        shaped = tensor.name in weights and tuple(tensor.dims) == rows.T.shape
        if shaped and np.array_equal(numpy_helper.to_array(tensor), rows.T):
            return str(tensor.name)
    return None


def _scale_lookups(graph: onnx.GraphProto, table: str) -> None:
    for at, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Gather" and node.input[0] == table:
            rows, node.output[0] = node.output[0], f"{node.output[0]}_int8"
            added = (
                helper.make_node("Cast", node.output, [f"{rows}_whole"], to=onnx.TensorProto.FLOAT),
                helper.make_node("Gather", [f"{table}_scales", node.input[1]], [f"{rows}_scale"]),
                helper.make_node("Mul", [f"{rows}_whole", f"{rows}_scale"], [rows]),
            )
            for new in reversed(added):
                graph.node.insert(at + 1, new)


def _tie_tables(graph: onnx.GraphProto) -> None:
    """Store a table that is also the output layer once. ONNX Runtime transposes it as it loads."""
    for table, rows in _tables(graph).items():
        if twin := _transposed(graph, rows):
            del graph.initializer[[tensor.name for tensor in graph.initializer].index(twin)]
            graph.node.insert(0, helper.make_node("Transpose", [table], [twin], perm=[1, 0]))


def _strip(graph: onnx.GraphProto) -> None:
    """Torch notes each node's stack trace, which would publish the exporting machine's paths."""
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
