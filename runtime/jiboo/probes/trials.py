"""What a probe's process tries. The models beside this file are from tools/make_probes.py."""

from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

from jiboo import gpus

ONNX_MODEL = Path(__file__).with_name("probe.onnx")
WHISPER_MODEL = Path(__file__).with_name("whisper")
BANDS, FRAMES = 8, 20

_COMPUTE_TYPES = {
    "int8": ("int8_float16", "int8_float32", "float16", "float32"),
    "fp16": ("float16", "float32"),
}


def driver() -> list[dict[str, Any]]:
    return [asdict(gpu) for gpu in gpus.ask_driver()]


def onnxruntime(kind: str, index: str, precision: str) -> dict[str, str]:
    """A convolution and a matrix product, which between them need cuDNN and cuBLAS."""
    import numpy as np
    import onnxruntime

    from jiboo.devices import Device
    from jiboo.onnx import open_session, provider_session, tensorrt_options

    device = Device(kind, int(index), "float32" if precision == "fp32" else "float16")
    mel = np.linspace(-1, 1, BANDS * FRAMES, dtype=np.float32).reshape(1, BANDS, FRAMES)
    options = (
        tensorrt_options(ONNX_MODEL, device, {"mel": range(4, 2 * FRAMES)}) if kind == "tensorrt" else None
    )
    heard = provider_session(ONNX_MODEL, device, options).run(None, {"mel": mel})[0]
    if not np.allclose(heard, open_session(ONNX_MODEL).run(None, {"mel": mel})[0], atol=0.05):
        raise ArithmeticError("it gave wrong results")
    versions = f"ONNX Runtime {onnxruntime.__version__}"
    if kind == "tensorrt":
        versions += f", TensorRT {gpus.tensorrt_version()}"
    return {"compute_type": device.compute_type, "versions": versions}


def ctranslate2(kind: str, index: str, precision: str) -> dict[str, str]:
    """CTranslate2 opens cuBLAS and cuDNN only when a model first runs."""
    gpus.load_libraries("nvidia")
    import ctranslate2
    import numpy as np

    supported = ctranslate2.get_supported_compute_types(kind, int(index))
    compute_type = next(each for each in _COMPUTE_TYPES.get(precision, ("float32",)) if each in supported)
    model = ctranslate2.models.Whisper(
        str(WHISPER_MODEL), kind, device_index=int(index), compute_type=compute_type, intra_threads=1
    )
    mel = ctranslate2.StorageView.from_array(np.ones((1, BANDS, FRAMES), np.float32))
    if not np.isfinite(np.array(model.encode(mel, to_cpu=True).to(ctranslate2.DataType.float32))).all():
        raise ArithmeticError("it gave wrong results")
    return {"compute_type": compute_type, "versions": f"CTranslate2 {ctranslate2.__version__}"}


def imports(*modules: str) -> dict[str, str]:
    """Why each that cannot be imported cannot."""
    faults = {}
    for module in modules:
        try:
            import_module(module)
        except Exception as error:
            faults[module] = " ".join(str(error).split())[:300] or type(error).__name__
    return faults


def processor() -> list[str]:
    features = import_module("numpy._core._multiarray_umath").__cpu_features__
    return [name for name, present in features.items() if present]


def whisper_loads(folder: str) -> None:
    import ctranslate2
    from tokenizers import Tokenizer

    ctranslate2.models.Whisper(folder, compute_type="int8", intra_threads=1)
    Tokenizer.from_file(str(Path(folder, "tokenizer.json")))
