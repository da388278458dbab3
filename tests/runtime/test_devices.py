"""No test here has a GPU: the driver, the probes' answers and ONNX Runtime's providers are fakes."""

import ctypes
import logging
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import onnxruntime
import pytest

import jiboo
from jiboo import devices, gpus, probes
from jiboo.cli import main
from jiboo.devices import CPU, Device, DeviceError, choose
from jiboo.diagnosis import _gpu
from jiboo.errors import PackError, UsageError
from jiboo.onnx import CUDA, TENSORRT, open_session
from jiboo.pack import MANIFEST, Component, Pack
from jiboo.probes import trials

CARD = {"name": "Card A", "memory": 8 * 10**9, "capability": "8.6", "driver": "12.8"}
LENGTHS = {"mel": range(4, 404, 4)}
ENGINE = Device("tensorrt", 0, "float16", stack="Card A")


@pytest.fixture
def machine(monkeypatch):
    """Has two cards, on which all works but the trials named in `faults`."""
    state = SimpleNamespace(cards=[CARD, CARD | {"name": "Card B"}], faults={}, asked=[])

    def ask(*trial):
        state.asked.append(trial)
        if fault := state.faults.get(" ".join(trial[:2])):
            raise probes.ProbeError(fault)
        return state.cards if trial == ("driver",) else {"compute_type": "float16", "versions": "1"}

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    monkeypatch.setattr(gpus, "has_driver", lambda: True)
    monkeypatch.setattr(gpus, "load_libraries", lambda package: [])
    monkeypatch.setattr(probes, "ask", ask)
    return state


@pytest.fixture
def pack_of(tmp_path):
    def make(kind="ctc-onnx", precision="fp16"):
        (tmp_path / "weights").write_bytes(b"weights")
        pack = Pack(
            tmp_path,
            "mine",
            "nan",
            {"recogniser": Component.of(tmp_path, "weights", kind, "", precision=precision)},
        )
        (tmp_path / MANIFEST).write_text(pack.manifest())
        return pack

    return make


def test_a_machine_with_no_gpu_starts_no_process(machine, pack_of, monkeypatch):
    monkeypatch.setattr(gpus, "has_driver", lambda: False)
    monkeypatch.setattr(gpus, "has_card", lambda: False)
    device = choose("auto", pack_of())
    assert (device, device.note, machine.asked) == (CPU, "", [])
    with pytest.raises(DeviceError, match="cuda cannot be used: there is no NVIDIA GPU"):
        choose("cuda", pack_of())


def test_a_card_with_no_driver_is_reported(machine, pack_of, monkeypatch, tmp_path):
    (card := tmp_path / "pci" / "0000").mkdir(parents=True)
    (card / "vendor").write_text("0x10de\n")
    (card / "class").write_text("0x030200\n")
    monkeypatch.setattr(gpus, "_PCI", card.parent)
    monkeypatch.setattr(gpus, "has_driver", lambda: False)
    assert "there is a GPU, but NVIDIA's driver is not running" in choose("auto", pack_of()).note


@pytest.mark.parametrize(
    ("kind", "faults", "chosen", "said"),
    [
        ("ctc-onnx", {}, "tensorrt:0", "Card A"),
        ("pgca-onnx", {"onnxruntime tensorrt": "no nvinfer"}, "cuda:0", "cannot use TensorRT: no nvinfer"),
        (
            "ctc-onnx",
            {"onnxruntime cuda": "no cudnn"},
            "cpu",
            "a GPU, but ONNX Runtime cannot use CUDA: no cudnn",
        ),
        ("ctc-onnx", {"driver": "too old"}, "cpu", "driver does not work: too old"),
        ("whisper-ctranslate2", {"onnxruntime cuda": "no cudnn"}, "cuda:0", "Card A"),
        (
            "faster-whisper",
            {"ctranslate2 cuda": "no cublas"},
            "cpu",
            "CTranslate2 cannot use CUDA: no cublas",
        ),
    ],
)
def test_auto_takes_what_works_and_says_why(machine, pack_of, kind, faults, chosen, said):
    machine.faults = faults
    device = choose("auto", pack_of(kind))
    assert str(device) == chosen and device.note.startswith(chosen) and said in device.note


def test_int8_onnx_stays_on_the_cpu_unprobed_but_int8_whisper_does_not(machine, pack_of):
    device = choose("auto", Pack.open())
    assert device == CPU and "an fp16 export would use the GPU" in device.note and not machine.asked
    assert choose("auto", pack_of("whisper-ctranslate2", "int8")).ctranslate2["device"] == "cuda"


def test_auto_passes_over_a_card_that_is_too_small(machine, pack_of):
    machine.cards = [CARD | {"memory": 4 * 10**8}]
    assert "Card A has 0.4 GB" in choose("auto", pack_of()).note
    assert str(choose("cuda", pack_of())) == "cuda:0"


@pytest.mark.parametrize(
    ("name", "pack", "cause"),
    [
        ("cuda", ("ctc-onnx", "int8"), "fp16 export"),
        ("cuda:2", (), r"no GPU 2, only 0 \(Card A\), 1 \(Card B\)"),
        ("tensorrt", (), "no nvinfer"),
        ("tensorrt", ("faster-whisper",), "no TensorRT"),
    ],
)
def test_a_named_device_is_refused_and_never_swapped(machine, pack_of, name, pack, cause):
    machine.faults = {"onnxruntime tensorrt": "no nvinfer"}
    with pytest.raises(DeviceError, match=f"{name} cannot be used: .*{cause}"):
        choose(name, pack_of(*pack))


def test_the_option_comes_from_the_command_the_project_or_python(
    machine, pack_of, fake_pipeline, make_video, tmp_path, capsys
):
    model, video = pack_of().folder, make_video(tmp_path / "show" / "a.wav")
    video.with_name("jiboo.toml").write_text('device = "CUDA:1"\n')
    assert main(["subtitle", str(video), "--model", str(model)]) == 0
    assert "device cuda:1, Card B" in capsys.readouterr().out and fake_pipeline.made[0].device.index == 1
    machine.asked.clear()
    assert jiboo.subtitle(video, model=model, device="tensorrt")[0].status == "skipped" and not machine.asked
    assert jiboo.subtitle(make_video(video, 2), model=model, device="cpu")[0].device == "cpu"
    assert main(["subtitle", str(make_video(video, 3)), "--model", str(model), "--device", "cuda:5"]) == 1
    assert "cuda:5 cannot be used" in capsys.readouterr().err
    with pytest.raises(UsageError, match="no device called gpu"):
        jiboo.Subtitler(device="gpu")


def test_doctor_says_what_each_library_lacks(machine):
    machine.faults = {"onnxruntime cuda": "the installed build lacks it"}
    *_, whisper, onnx = _gpu()
    assert (whisper.state, onnx.state) == ("ok", "note") and "onnxruntime-gpu" in onnx.advice


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (
            "import os; os.write(2, b'Could not locate cudnn_ops64_9.dll.'); os._exit(9)",
            "cudnn_ops64_9.dll is missing",
        ),
        (
            "import sys; sys.exit('x: libcublas.so.12: cannot open shared object file')",
            "libcublas.so.12 is missing",
        ),
        ("import os; os.kill(os.getpid(), 9)", "it crashed"),
        ("import os; print('\\n\\n{\"answer\": 1}', flush=True); os._exit(3)", r"it crashed \(status 3\)"),
        ('print(\'\\n\\n{"fault": "no kernel"}\')', "^no kernel$"),
        ("import time; time.sleep(60)", "no answer"),
    ],
)
def test_a_probe_that_dies_is_a_reason(monkeypatch, program, cause):
    monkeypatch.setattr(probes, "COMMAND", (sys.executable, "-S", "-c", program))
    monkeypatch.setattr(probes, "PATIENCE_S", 0.1 if "sleep" in program else 60)
    with pytest.raises(probes.ProbeError, match=cause):
        probes.ask(program)


def test_the_trials_run_their_models_on_the_cpu():
    assert probes.ask("ctranslate2", "cpu", "0", "int8")["compute_type"].startswith("int8")
    assert onnxruntime.__version__ in trials.onnxruntime("cpu", "0", "fp16")["versions"]


def test_the_driver_is_asked_about_each_card(monkeypatch):
    def answering(value):
        def call(pointer, *arguments):
            getattr(pointer, "contents", pointer).value = value(*arguments)

        return call

    driver = SimpleNamespace(
        cuInit=lambda flags: 0,
        cuDeviceGetCount=answering(lambda: 1),
        cuDeviceGet=answering(lambda index: 7),
        cuDeviceGetName=answering(lambda length, handle: b"Card %d" % handle),
        cuDeviceTotalMem_v2=answering(lambda handle: 8 * 10**9),
        cuDeviceGetAttribute=answering(lambda part, handle: {75: 8, 76: 6}[part]),
        cuDriverGetVersion=answering(lambda: 12080),
    )
    monkeypatch.setattr(ctypes, "CDLL", lambda name: driver)
    assert trials.driver() == [CARD | {"name": "Card 7"}]


@pytest.fixture
def runtime(monkeypatch, home, tmp_path):
    """An ONNX Runtime for GPUs, which drops the `failing` providers without a word, as the real one does."""
    state = SimpleNamespace(failing=set(), builds=0, takes_model=True, model=tmp_path / "model.onnx")
    shutil.copyfile(trials.ONNX_MODEL, state.model)

    class Session(onnxruntime.InferenceSession):
        def __init__(self, path, options, providers, **more):
            super().__init__(path, options, ["CPUExecutionProvider"], **more)
            self.given = {name: each for name, each in providers if name not in state.failing}
            if TENSORRT in self.given and state.takes_model:
                engine = Path(self.given[TENSORRT]["trt_engine_cache_path"], "graph.engine")
                if not engine.exists():
                    engine.write_text("whole")
                    state.builds += 1
                if engine.read_text() != "whole":
                    raise RuntimeError("could not deserialize engine")

        def get_providers(self):
            return list(self.given)

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [TENSORRT, CUDA])
    monkeypatch.setattr(gpus, "load_libraries", lambda package: [])
    return state


def test_onnx_runtime_may_not_fall_back(runtime):
    session = open_session(runtime.model, Device("cuda", 1))
    assert session.given[CUDA]["device_id"] == 1 and not session._enable_fallback
    runtime.failing = {CUDA}
    with pytest.raises(DeviceError, match=r"cuda:1 cannot run .*did not start"):
        open_session(runtime.model, Device("cuda", 1))


def test_one_engine_serves_every_length_until_anything_changes(runtime, home):
    options = open_session(runtime.model, ENGINE, LENGTHS).given[TENSORRT]
    shapes = [options[f"trt_profile_{end}_shapes"] for end in ("min", "opt", "max")]
    assert shapes == ["mel:1x8x4", "mel:1x8x104", "mel:1x8x400"] and options["trt_fp16_enable"]
    open_session(runtime.model, ENGINE, LENGTHS)
    assert runtime.builds == 1
    next(home.rglob("*.engine")).write_text("half")
    open_session(runtime.model, ENGINE, LENGTHS)
    open_session(runtime.model, replace(ENGINE, stack="Card B"), LENGTHS)
    open_session(runtime.model, ENGINE, {"mel": range(4, 800)})
    runtime.model.with_suffix(".onnx.data").write_bytes(b"other weights")
    open_session(runtime.model, ENGINE, LENGTHS)
    assert runtime.builds == 5


def test_a_model_that_tensorrt_declines_moves_to_cuda_only_under_auto(runtime, home, caplog):
    runtime.takes_model = False
    with pytest.raises(DeviceError, match="took no part of the model"):
        open_session(runtime.model, ENGINE, LENGTHS)
    with caplog.at_level(logging.WARNING):
        assert open_session(runtime.model, replace(ENGINE, named=False), LENGTHS).get_providers()[0] == CUDA
    assert "runs on CUDA, not TensorRT" in caplog.text and not list((home / "cache" / "tensorrt").iterdir())


def test_a_model_that_cannot_be_loaded_is_named(tmp_path):
    (tmp_path / "model.onnx").write_text("from the future")
    with pytest.raises(PackError, match=r"model\.onnx: ONNX Runtime .* cannot load it"):
        open_session(tmp_path / "model.onnx", devices.CPU)
