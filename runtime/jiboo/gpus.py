"""NVIDIA's cards, driver and libraries."""

import ctypes
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_NVIDIA, _DISPLAY = "0x10de", "0x03"  # PCI's numbers for the maker and for the class of device
_PCI = Path("/sys/bus/pci/devices")
_MAJOR, _MINOR = 75, 76  # the driver's numbers for the two parts of a compute capability
_LIBRARIES = {  # by the package that pip installs them in, and each after those that it needs
    "nvidia": ("cudart", "cublasLt", "cublas", "nvrtc", "curand", "cufft", "cudnn"),
    "tensorrt_libs": ("nvinfer", "nvinfer_plugin", "nvonnxparser"),
}


@dataclass(frozen=True)
class Gpu:
    name: str
    memory: int  # bytes
    capability: str
    driver: str  # the newest CUDA that it supports


def hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1")


def has_driver() -> bool:
    """From file names alone, so that a machine with no GPU pays nothing."""
    signs = ["/dev/nvidiactl", "/proc/driver/nvidia/version", "/usr/lib/wsl/lib/libcuda.so.1"]
    if sys.platform == "win32":
        signs = [os.environ.get("SYSTEMROOT", r"C:\Windows") + r"\System32\nvcuda.dll"]
    return any(map(os.path.exists, signs))


def has_card() -> bool:
    """Only Linux tells of a card that has no driver."""
    with suppress(OSError):
        return any(
            (device / "vendor").read_text().startswith(_NVIDIA)
            and (device / "class").read_text().startswith(_DISPLAY)
            for device in _PCI.iterdir()
        )
    return False


def ask_driver() -> list[Gpu]:
    """Only for a probe's process: a broken driver can hang or kill its caller."""
    driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")

    def call(function: str, *arguments: object) -> None:
        if status := getattr(driver, function)(*arguments):
            words = ctypes.c_char_p()
            driver.cuGetErrorString(status, ctypes.pointer(words))
            raise OSError(f"the driver says: {(words.value or b'error').decode()} ({status})")

    def number(function: str, *arguments: int) -> int:
        call(function, ctypes.pointer(answer := ctypes.c_int()), *arguments)
        return answer.value

    def describe(handle: int) -> Gpu:
        call("cuDeviceGetName", name := ctypes.create_string_buffer(256), len(name), handle)
        call("cuDeviceTotalMem_v2", ctypes.pointer(memory := ctypes.c_size_t()), handle)
        capability = ".".join(str(number("cuDeviceGetAttribute", part, handle)) for part in (_MAJOR, _MINOR))
        major, minor = divmod(number("cuDriverGetVersion") // 10, 100)
        return Gpu(name.value.decode(), memory.value, capability, f"{major}.{minor}")

    call("cuInit", 0)
    return [describe(number("cuDeviceGet", index)) for index in range(number("cuDeviceGetCount"))]


@cache
def load_libraries(package: str) -> list[ctypes.CDLL]:
    """Load those that pip installed, since the system's loader does not look among Python's packages."""
    spec, loaded = find_spec(package), []
    roots = [Path(root) for root in (spec and spec.submodule_search_locations) or ()]
    for name in _LIBRARIES[package]:
        pattern = f"{name}{'64' * (package == 'nvidia')}_[0-9]*.dll" if os.name == "nt" else f"lib{name}.so.*"
        for path in sorted(path for root in roots for path in root.rglob(pattern)):
            if os.name == "nt" and str(path.parent) not in os.environ["PATH"].split(os.pathsep):
                os.environ["PATH"] += os.pathsep + str(path.parent)  # cuDNN opens its parts by name
            with suppress(OSError):  # whichever is really needed will be named by the probe
                loaded.append(ctypes.CDLL(str(path)))
    return loaded


def tensorrt_version() -> int:
    """Of the library that ONNX Runtime has loaded."""
    for major in range(15, 7, -1):
        with suppress(OSError):
            if sys.platform == "win32":
                library = ctypes.CDLL(f"nvinfer_{major}.dll", winmode=0)
            else:
                library = ctypes.CDLL(f"libnvinfer.so.{major}", os.RTLD_NOLOAD)
            return int(library.getInferLibVersion())
    raise OSError("TensorRT's version cannot be read")
