"""What is installed. No native library is loaded into this process, and a check that fails is a finding."""

import os
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal

from jiboo import __version__, devices, folders, gpus, probes, store
from jiboo.errors import JibooError

# By module, the package that pip knows it as.
_LIBRARIES = {
    **{name: name for name in ("numpy", "av", "numba", "onnxruntime", "ctranslate2", "tokenizers", "opencc")},
    **{name: name for name in ("rapidfuzz", "regex", "chardet", "rich", "platformdirs")},
    "cv2": "opencv-python-headless",
    "fontTools": "fonttools",
}
_STAND_INS = {  # each installs the same module
    "onnxruntime": ("onnxruntime-gpu",),
    "opencv-python-headless": ("opencv-python", "opencv-contrib-python"),
}
_EXTRAS = {"train": "train and export", "bundle": "bundle", "cluster": "cluster"}
_FAST = ("AVX2", "AVX512F", "AVX512VNNI", "AVX512_CLX", "AVX512_ICL", "ASIMD", "ASIMDDP")
_AGAIN = "install Jiboo again: pip install --force-reinstall . in a clone, or the install script of a bundle"
_GPU_BUILD = 'pip uninstall -y onnxruntime onnxruntime-gpu, then pip install "onnxruntime-gpu[cuda,cudnn]"'


@dataclass(frozen=True)
class Finding:
    state: Literal["ok", "absent", "note", "broken"]
    subject: str
    detail: str
    advice: str = ""


def examine() -> Iterator[Finding]:
    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "jiboo": _program,
        "libraries": _libraries,
        "packages": _packages,
        "ffmpeg": _ffmpeg,
        "font": _font,
        "models": _models,
        "separator": _separator,
        "voices": _voices,
        "processor": _processor,
        "gpu": _gpu,
        "folders": _folders,
    }
    for subject, check in checks.items():
        try:
            yield from check()
        except Exception as error:
            yield Finding("broken", subject, f"cannot be checked ({type(error).__name__}: {error})", _AGAIN)


def _program() -> Iterator[Finding]:
    python = f"Python {platform.python_version()} ({sys.executable})"
    yield Finding("ok", "jiboo", f"{__version__} on {platform.system()} {platform.machine()}, {python}")


def _libraries() -> Iterator[Finding]:
    faults = _import_faults(list(_LIBRARIES))
    for module, fault in faults.items():
        advice = f"pip install --force-reinstall {_LIBRARIES[module]}"
        if "DLL load failed" in fault:
            advice = f"install Microsoft's Visual C++ Redistributable (x64); failing that, {advice}"
        elif "libGL" in fault:
            advice = f"pip uninstall opencv-python, then {advice}"
        elif "Illegal instruction" in fault:
            advice = f"this processor is too old for it; try an older release of {_LIBRARIES[module]}"
        yield Finding("broken", "libraries", f"{module} cannot be imported: {fault}", advice)
    if not faults:
        yield Finding("ok", "libraries", f"all {len(_LIBRARIES)} load")


def _import_faults(modules: Sequence[str]) -> dict[str, str]:
    """One process tries them all. If it dies, each half is tried by itself."""
    try:
        return dict(probes.ask("imports", *modules))
    except probes.ProbeError as error:
        if len(modules) == 1:
            return {modules[0]: str(error)}
        return _import_faults(modules[: len(modules) // 2]) | _import_faults(modules[len(modules) // 2 :])


def _packages() -> Iterator[Finding]:
    if unmet := _unmet(""):
        yield Finding(
            "broken", "packages", f"missing or of the wrong version: {', '.join(unmet)}", _pip(unmet)
        )
    else:
        main = ", ".join(f"{name} {_version(name)}" for name in ("onnxruntime", "ctranslate2", "av", "numba"))
        yield Finding("ok", "packages", main)
    for extra, commands in _EXTRAS.items():
        if unmet := _unmet(extra):
            yield Finding("absent", extra, f"the extra for jiboo {commands}", _pip(unmet))
        else:
            yield Finding("ok", extra, f"the extra for jiboo {commands} is installed")


def _unmet(extra: str) -> list[str]:
    from packaging.requirements import Requirement

    def applies(requirement: Requirement, extra: str) -> bool:
        return not requirement.marker or requirement.marker.evaluate({"extra": extra})

    return [
        f"{each.name}{each.specifier}"
        for each in map(Requirement, metadata.requires("jiboo") or ())
        if applies(each, extra) and not (extra and applies(each, ""))
        if not ((version := _version(each.name)) and each.specifier.contains(version, prereleases=True))
    ]


def _version(package: str) -> str | None:
    found = (
        each for name in (*_STAND_INS.get(package, ()), package) for each in metadata.distributions(name=name)
    )
    return next((each.version for each in found), None)


def _pip(requirements: Sequence[str]) -> str:
    return "pip install " + " ".join(f'"{each}"' for each in requirements)


def _ffmpeg() -> Iterator[Finding]:
    from jiboo.video import BURN_LIBRARIES
    from jiboo.video.program import FFmpeg

    for libraries, lost in (((), "--mux and --burn"), (BURN_LIBRARIES, "--burn")):
        try:
            path = FFmpeg.find(libraries).path
        except JibooError as error:
            fault, _, advice = str(error).rpartition("; ")
            yield Finding("absent", "ffmpeg", f"{fault}; it is only for {lost}", advice)
            return
    yield Finding("ok", "ffmpeg", f"{path}, with {' and '.join(libraries)}")


def _font() -> Iterator[Finding]:
    from jiboo.video.fonts import SHIPPED, Face

    if len(Face(SHIPPED, 0, (), 0).advances(sample := "台語字幕𪜶")) == len(sample):
        yield Finding("ok", "font", "Iansui")
    else:
        yield Finding("broken", "font", f"{SHIPPED} is missing or damaged", _AGAIN)


def _models() -> Iterator[Finding]:
    from jiboo import inventory

    for model in inventory.models():
        size = store.size(model.folder)
        is_checked = model.fault or (model.is_pack and size < 200e6)
        try:
            if is_checked:
                model.verify()
        except JibooError as error:
            again = f"jiboo models remove {model.name}, and add it again"
            advice = "upgrade Jiboo" if "newer release" in str(error) else again
            yield Finding(
                "broken",
                "models",
                str(error),
                _AGAIN if model.folder.parent == store.LARGE_FOLDER.parent else advice,
            )
        else:
            state = "checksums match" if is_checked else "jiboo models verify reads it through"
            yield Finding("ok", "models", f"{model.name}: {model.kind}, {size / 1e6:.0f} MB; {state}")


def _separator() -> Iterator[Finding]:
    from jiboo.separation.stage import Separation

    Separation.choose()
    yield Finding("ok", "separator", "the small Demucs; checksums match")


def _voices() -> Iterator[Finding]:
    from jiboo.pack import Pack
    from jiboo.voices.prints import BUILT_IN

    Pack.open(BUILT_IN)
    yield Finding("ok", "voices", "the network that tells speakers apart; checksums match")


def _processor() -> Iterator[Finding]:
    from jiboo.workers import usable_cores

    present = probes.ask("processor")
    detail = f"{usable_cores()} cores; {', '.join(name for name in _FAST if name in present) or 'no AVX2'}"
    if {"AVX2", "ASIMD"} & set(present):
        yield Finding("ok", "processor", detail)
    else:
        advice = "models will be slow; in a virtual machine, let it pass the host's processor through"
        yield Finding("note", "processor", detail, advice)


def _gpu() -> Iterator[Finding]:
    if not (gpus.has_driver() or gpus.has_card()):
        yield Finding("absent", "gpu", "there is no NVIDIA GPU, and Jiboo needs none")
        return
    try:
        cards = devices.cards()
    except devices.DeviceError as error:
        advice = "unset CUDA_VISIBLE_DEVICES" if gpus.hidden() else "install NVIDIA's driver, and restart"
        yield Finding("note", "gpu", str(error), advice)
        return
    for index, gpu in enumerate(cards):
        detail = f"cuda:{index} is {gpu.name}, {gpu.memory / 1e9:.0f} GB, with a driver for CUDA {gpu.driver}"
        yield Finding("ok", "gpu", detail)
    uses = [
        (devices.CTRANSLATE2, "cuda", "Whisper models", "pip install nvidia-cublas-cu12 nvidia-cudnn-cu12"),
        (devices.ONNX_RUNTIME, "cuda", "fp16 ONNX packs", _GPU_BUILD),
        (
            devices.ONNX_RUNTIME,
            "tensorrt",
            "fp16 ONNX packs",
            "pip install the tensorrt release that it names",
        ),
    ]
    for engine, kind, models, advice in uses:
        try:
            devices.tried(engine, kind)
        except devices.DeviceError as error:
            advice = "update NVIDIA's driver" if "driver version is insufficient" in str(error) else advice
            yield Finding("note", kind, f"not for {models}: {error}", advice)
            if engine == devices.ONNX_RUNTIME:
                return
        else:
            yield Finding("ok", kind, f"works for {models}")


def _folders() -> Iterator[Finding]:
    from platformdirs import user_cache_path

    for subject, folder in (("store", folders.home()), ("cache", folders.cache())):
        detail = f"{folder}, {store.size(folder) / 1e6:.0f} MB"
        if _is_writable(folder):
            yield Finding("ok", subject, detail + "; it may be deleted at any time" * (subject == "cache"))
        else:
            advice = f"set {folders.HOME_VARIABLE} to a folder of your own"
            yield Finding("note", subject, f"{detail}, cannot be written", advice)
    # Numba keeps the compiled search in the first of these that it can write.
    places = [Path(named)] if (named := os.environ.get("NUMBA_CACHE_DIR")) else []
    places += [Path(__file__).parent / "ctc" / "__pycache__", user_cache_path("numba", appauthor=False)]
    if not (place := next(filter(_is_writable, places), None)):
        advice = "set NUMBA_CACHE_DIR to a folder of your own"
        yield Finding("broken", "compiled", "the decoder has nowhere to keep its compiled code", advice)
    else:
        state = "is kept" if any(place.rglob("search.*.nbi")) else "is made by the first run, and kept"
        yield Finding("ok", "compiled", f"the decoder's compiled code {state} in {place}")


def _is_writable(folder: Path) -> bool:
    """Makes no folder."""
    try:
        nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
        tempfile.TemporaryFile(dir=nearest).close()
    except (OSError, StopIteration):
        return False
    return True
