"""The one way that models are opened in ONNX Runtime."""

import hashlib
import logging
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import onnxruntime
from onnxruntime import InferenceSession

from jiboo import folders, gpus
from jiboo.devices import CPU, Device, DeviceError
from jiboo.errors import PackError
from jiboo.pack import file_sha256

CUDA, TENSORRT = "CUDAExecutionProvider", "TensorrtExecutionProvider"


def open_session(
    path: Path, device: Device = CPU, lengths: Mapping[str, range] | None = None
) -> InferenceSession:
    """A session that runs on the calling thread: the pipeline shares out the cores, span by span.

    `lengths` gives, by input, the lengths that its last free axis takes; any other free axis is a batch of
    one. TensorRT builds one engine for them all. A model without them, such as a decoder's step, uses CUDA.
    """
    if device.kind == "tensorrt" and lengths is not None:
        try:
            return _from_engine(path, device, tensorrt_options(path, device, lengths))
        except (DeviceError, OSError) as error:
            if device.named:
                raise DeviceError(f"{device} cannot run {path}: {error}") from error
            logging.getLogger("jiboo").warning("jiboo: %s runs on CUDA, not TensorRT: %s", path.name, error)
    try:
        return provider_session(path, device)
    except DeviceError as error:
        if device.kind == "cpu":
            raise PackError(
                f"{path}: ONNX Runtime {onnxruntime.__version__} cannot load it ({error})"
            ) from error
        raise DeviceError(
            f"{device} cannot run {path}: {error}; --device cpu does without the GPU"
        ) from error


def provider_session(path: Path, device: Device, tensorrt: dict[str, Any] | None = None) -> InferenceSession:
    """On this device or not at all. Left alone, ONNX Runtime moves to the CPU at any failure, and goes on."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # every span has another length, so a plan is never reused
    options.log_severity_level = 3
    _share_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")
    providers: dict[str, dict[str, Any]] = {}
    if device.kind != "cpu":
        gpus.load_libraries("nvidia")
        if tensorrt:
            gpus.load_libraries("tensorrt_libs")
            providers[TENSORRT] = tensorrt
        # The default would time every algorithm again for each length of span.
        providers[CUDA] = {"device_id": device.index, "cudnn_conv_algo_search": "HEURISTIC"}
        if not providers.keys() <= set(onnxruntime.get_available_providers()):
            raise DeviceError("the installed build lacks it, and onnxruntime-gpu has it")
    providers["CPUExecutionProvider"] = {}  # on a GPU, for the arithmetic of shapes
    try:
        session = onnxruntime.InferenceSession(path, options, list(providers.items()), enable_fallback=False)
    except Exception as error:  # its exceptions share no base
        raise DeviceError(" ".join(str(error).split())) from error
    session.disable_fallback()
    if absent := [name for name in providers if name not in session.get_providers()]:
        raise DeviceError(f"{absent[0]} did not start")
    return session


@cache
def _share_arena() -> None:
    """With an arena each, every model would keep the memory of its longest span to itself."""
    kind, memory = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    with suppress(RuntimeError):  # the program that calls us has registered one, which will do
        onnxruntime.create_and_register_allocator(onnxruntime.OrtMemoryInfo("Cpu", kind, 0, memory), None)


def tensorrt_options(path: Path, device: Device, lengths: Mapping[str, range]) -> dict[str, Any]:
    options: dict[str, Any] = {"device_id": device.index, "trt_fp16_enable": device.compute_type == "float16"}
    options["trt_layer_norm_fp32_fallback"] = options["trt_fp16_enable"]  # its squares overflow in fp16
    profile: dict[str, list[str]] = {"min": [], "opt": [], "max": []}
    for each in open_session(path).get_inputs():
        if free := [axis for axis, size in enumerate(each.shape) if not isinstance(size, int)]:
            span = lengths[each.name]
            shape = [1 if axis in free else size for axis, size in enumerate(each.shape)]
            for shapes, length in zip(
                profile.values(), (span[0], span[len(span) // 4], span[-1]), strict=True
            ):
                shape[free[-1]] = length
                shapes.append(f"{each.name}:{'x'.join(map(str, shape))}")
    return options | {
        f"trt_profile_{end}_shapes": ",".join(shapes) for end, shapes in profile.items() if shapes
    }


def _from_engine(path: Path, device: Device, options: dict[str, Any]) -> InferenceSession:
    """ONNX Runtime names an engine after the graph alone, and would reuse it for other weights."""
    weights = [file_sha256(file) for file in sorted(path.parent.iterdir()) if _belongs(file, path)]
    key = hashlib.sha256(repr((weights, device.stack, options)).encode()).hexdigest()[:32]
    folder = folders.cache() / "tensorrt" / key

    def opened(engines: Path) -> InferenceSession:
        cached = {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(engines)}
        return provider_session(path, device, options | cached)

    if folder.is_dir():
        with suppress(DeviceError):
            return opened(folder)
        shutil.rmtree(folder)  # it is damaged
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".building-", dir=folder.parent) as scratch:
        (built := Path(scratch, key)).mkdir()
        opened(built)
        if not any(built.glob("*.engine")):
            raise DeviceError("TensorRT took no part of the model")
        try:
            built.rename(folder)
        except OSError:
            if not folder.is_dir():  # otherwise another run has just built the same
                raise
    return opened(folder)


def _belongs(file: Path, model: Path) -> bool:
    """A large model's weights lie beside it, under a name that starts as its own does."""
    return file.name.startswith(model.stem) and file.is_file()
