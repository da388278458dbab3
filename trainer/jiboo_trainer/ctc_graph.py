"""A CTC model's weights as its ONNX graph holds them, so that training can go on from a pack."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

_KEY = "jiboo"
_LINEARS = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj", "fc1", "fc2")


class Description(NamedTuple):
    settings: dict[str, Any]  # as in a stage's model.json
    weights: dict[str, str]  # the graph's name for each weight that it holds as it is
    matrices: dict[str, str]  # and for each that it holds with its axes reversed, as a matrix


def _digest(array: NDArray[Any]) -> bytes:
    return hashlib.sha256(array.dtype.str.encode() + array.tobytes()).digest()


def describe(graph: onnx.ModelProto, settings: dict[str, Any], state: Mapping[str, NDArray[Any]]) -> None:
    """Note in a graph that is not yet quantised where each weight went. Torch renames and merges them."""
    held = {_digest(numpy_helper.to_array(tensor)): tensor.name for tensor in graph.graph.initializer}
    description = Description(settings, {}, {})
    for name, array in state.items():
        if array.ndim > 1 and (matrix := held.get(_digest(array.T))):
            description.matrices[name] = matrix
        else:
            description.weights[name] = held.get(_digest(array), "")
    graph.metadata_props.add(key=_KEY, value=json.dumps(description._asdict()))


def complete(graph: onnx.ModelProto, state: Mapping[str, NDArray[Any]]) -> None:
    """Add the few weights that export folded into others, once nothing more will prune the graph."""
    note = next(note for note in graph.metadata_props if note.key == _KEY)
    description = Description(**json.loads(note.value))
    for name in [name for name, held in description.weights.items() if not held]:
        description.weights[name] = f"unused.{name}"
        graph.graph.initializer.append(numpy_helper.from_array(state[name], f"unused.{name}"))
    note.value = json.dumps(description._asdict())


def read_description(graph: onnx.ModelProto) -> Description:
    notes = [note.value for note in graph.metadata_props if note.key == _KEY]
    return Description(**json.loads(notes[0])) if notes else _deduce(graph.graph)


def _deduce(graph: onnx.GraphProto) -> Description:
    """A graph with no description is Whisper's encoder in int8, whose matrices come in the order of use."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    weights = {name.removeprefix("model."): name for name in tensors if name.startswith("model.")}
    layers = sum(name.endswith(".fc1.bias") for name in weights)
    merge_after = layers - sum(name.endswith(".filter.weight") for name in weights)
    order = [f"encoder.layers.{layer}.{linear}" for layer in range(layers) for linear in _LINEARS]
    order.insert(merge_after * len(_LINEARS), "merge")
    names = [f"{name}.weight" for name in ("encoder.conv1", "encoder.conv2", *order, "heads")]
    products = [node.input[1] for node in graph.node if node.op_type == "MatMulInteger"]
    by_head = next(  # [1, -1, heads, head's width]
        numpy_helper.to_array(tensors[node.input[1]])
        for node in graph.node
        if node.op_type == "Reshape" and node.input[1] in tensors and tensors[node.input[1]].dims == [4]
    )
    positions, width = tensors[weights["encoder.embed_positions.weight"]].dims
    whisper = {
        "model_type": "whisper",
        "d_model": width,
        "max_source_positions": positions,
        "num_mel_bins": graph.input[0].type.tensor_type.shape.dim[2].dim_value,
        "encoder_layers": layers,
        "encoder_attention_heads": width // int(by_head[-1]),
        "encoder_ffn_dim": tensors[weights["encoder.layers.0.fc1.bias"]].dims[0],
        "decoder_layers": 0,
    }
    matrices = {name: held.removesuffix("_quantized") for name, held in zip(names, products, strict=True)}
    return Description({"merge_after": merge_after, "whisper": whisper}, weights, matrices)


def read_weights(
    graph: onnx.ModelProto, description: Description, shapes: Mapping[str, tuple[int, ...]]
) -> dict[str, NDArray[Any]]:
    """Each weight that `shapes` names. Quantisation is symmetric, by a matrix's columns or a table's rows."""
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.graph.initializer}

    def read(name: str) -> NDArray[Any]:
        if name in description.weights:
            held = description.weights[name]
            scaled = arrays[held] * arrays[f"{held}_scales"] if f"{held}_scales" in arrays else arrays[held]
            return scaled.reshape(shapes[name])
        held = description.matrices[name]
        matrix = arrays[held] if held in arrays else arrays[f"{held}_quantized"] * arrays[f"{held}_scale"]
        return matrix.reshape(shapes[name][::-1]).T

    return {name: np.array(read(name), order="C") for name in shapes}


def reveal_hidden(graph: onnx.ModelProto) -> int:
    """Make the states that the heads read one more output of an int8 graph. Returns their width."""
    nodes = graph.graph.node
    heads = next(node for node in reversed(nodes) if node.op_type == "MatMulInteger")
    hidden = next(node for node in nodes if heads.input[0] in node.output).input[0]
    graph.graph.output.append(onnx.helper.make_tensor_value_info(hidden, onnx.TensorProto.FLOAT, None))
    return int(next(tensor for tensor in graph.graph.initializer if tensor.name == heads.input[1]).dims[0])
