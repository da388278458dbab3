"""Silero's speech detector with its convolutions written as matrix products.

ONNX Runtime runs a convolution one window at a time, and Silero's windows are only four frames
long. A matrix product takes the whole batch at once and gives the same probabilities.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
from numpy.typing import NDArray
from onnx import numpy_helper

_FRAMES = 4
_STRIDES = (1, 2, 2, 1)
_GRAPH = """
<ir_version: 8, opset_import: ["": 18]>
silero (float[N, 576] input, float[1, 1, 128] h, float[1, 1, 128] c)
    => (float[N] speech_probs, float[1, 1, 128] hn, float[1, 1, 128] cn)
<int64[2] by_frame = {-1, 256}, int64[2] by_window = {-1, 516}, int64[3] by_step = {-1, 1, 128},
 int64[1] flat = {-1}, int64[4] margin = {0, 0, 0, 64}, int64[2] by_hop = {-1, 128}>
{
    padded = Pad <mode = "reflect"> (input, margin)
    a, b, m, d, e = Split <axis = 1, num_outputs = 5> (padded)
    overlapped = Concat <axis = 1> (a, b, b, m, m, d, d, e)
    frames = Reshape(overlapped, by_frame)
    real = MatMul(frames, cosines)
    imaginary = MatMul(frames, sines)
    real2 = Mul(real, real)
    imaginary2 = Mul(imaginary, imaginary)
    power = Add(real2, imaginary2)
    spectrum = Sqrt(power)
    x0 = Reshape(spectrum, by_window)
    y0 = Gemm(x0, weight0, bias0)
    x1 = Relu(y0)
    y1 = Gemm(x1, weight1, bias1)
    x2 = Relu(y1)
    y2 = Gemm(x2, weight2, bias2)
    x3 = Relu(y2)
    y3 = Gemm(x3, weight3, bias3)
    x4 = Relu(y3)
    steps = Reshape(x4, by_step)
    states, hn, cn = LSTM <hidden_size = 128> (steps, lstm_input, lstm_state, lstm_bias, "", h, c)
    rows = Reshape(states, by_hop)
    active = Relu(rows)
    logits = Gemm(active, out_weight, out_bias)
    column = Sigmoid(logits)
    speech_probs = Reshape(column, flat)
}
"""


def write_detector(silero: Path, destination: Path) -> None:
    graph = onnx.load(silero).graph
    old = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    lstm = next(node for node in graph.node if node.op_type == "LSTM")
    cosines, sines = np.split(old["encoder.feature_extractor.forward_basis_buffer"][:, 0].T, 2, axis=1)
    weights = {
        "cosines": cosines,
        "sines": sines,
        "out_weight": old["decoder.conv1d.weight"][0],
        "out_bias": old["decoder.conv1d.bias"],
        **{
            new: old[name]
            for new, name in zip(("lstm_input", "lstm_state", "lstm_bias"), lstm.input[1:4], strict=True)
        },
    }
    frames = _FRAMES
    for layer, stride in enumerate(_STRIDES):
        weights[f"weight{layer}"] = _dense(old[f"encoder.conv_layers.{layer}.weight"], frames, stride)
        frames = -(-frames // stride)
        weights[f"bias{layer}"] = np.tile(old[f"encoder.conv_layers.{layer}.bias"], frames)
    model = onnx.parser.parse_model(_GRAPH)
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    onnx.save(model, destination)


def _dense(kernel: NDArray[Any], frames: int, stride: int) -> NDArray[Any]:
    """A convolution of width 3 with zero padding, as a matrix from (frame, channel) to (frame, channel)."""
    outputs, inputs, _ = kernel.shape
    starts = range(0, frames, stride)
    matrix = np.zeros((frames + 2, inputs, len(starts), outputs), np.float32)
    for step, start in enumerate(starts):
        matrix[start : start + 3, :, step] = kernel.T
    return matrix[1:-1].reshape(frames * inputs, -1)
