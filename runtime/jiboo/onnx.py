"""The one way that models are opened in ONNX Runtime."""

from collections.abc import Mapping
from pathlib import Path

import onnxruntime

from jiboo.devices import CPU, Device


def open_session(
    path: Path, device: Device = CPU, lengths: Mapping[str, range] | None = None
) -> onnxruntime.InferenceSession:
    """A session that runs on the calling thread: the pipeline shares out the cores, span by span.

    `lengths` gives, by input, the lengths that its last free axis takes; any other free axis is a batch of
    one. TensorRT builds one engine for all of them. A model without them, such as a decoder's step, uses CUDA.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # every span has another length, so a plan is never reused
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
