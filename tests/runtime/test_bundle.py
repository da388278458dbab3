"""With an index of tiny wheels on disk. .ci/packaging installs the real Jiboo from a real bundle."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from importlib.metadata import Distribution
from pathlib import Path

import pytest

from jiboo import own_wheel, wheels
from jiboo.bundle import make_bundle
from jiboo.errors import JibooError, OutputError, UsageError
from jiboo.pack import MANIFEST, Component, Pack
from jiboo.platforms import Platform

WINDOWS = Platform.named("windows", "3.13")


def write_wheel(folder, name, requires=(), tag="py3-none-any", files=None):
    info = f"{name}-1.dist-info"
    about = [f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\nProvides-Extra: ffmpeg\n"]
    files = {
        f"{info}/METADATA": "".join(about + [f"Requires-Dist: {each}\n" for each in requires]),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        **(files or {}),
    }
    digests = (base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()) for text in files.values())
    rows = (
        f"{file},sha256={each.decode().rstrip('=')},1\n" for file, each in zip(files, digests, strict=True)
    )
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(path := folder / f"{name}-1-{tag}.whl", "w") as archive:
        for file, text in (files | {f"{info}/RECORD": "".join(rows)}).items():
            archive.writestr(file, text)
    return path


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The only place that uv and pip may look in."""
    write_wheel(folder := tmp_path / "index", "pip")
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    (tmp_path / "uv.toml").write_text(f"no-index = true\nno-cache = true\nfind-links = ['{folder}']")
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", folder.as_uri())
    return folder


def test_wheels_are_chosen_for_the_target_and_pure_source_is_built(index, tmp_path):
    for tag in ("cp313-cp313-win_amd64", "cp311-cp311-win_amd64", "cp313-cp313-manylinux_2_28_x86_64"):
        write_wheel(index, "native", tag=tag)
    for name in ("colours", "video"):
        write_wheel(index, name)
    built = write_wheel(source := tmp_path / "plain-1", "plain")
    (source / "pyproject.toml").write_text(
        "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
        "[project]\nname = 'plain'\nversion = '1'\n"
    )
    (source / "backend.py").write_text(
        f"import shutil\nW = {built.name!r}\ndef build_wheel(out, *_, **__): shutil.copy(W, out); return W"
    )
    with tarfile.open(index / "plain-1.tar.gz", "w:gz") as archive:
        archive.add(source, source.name)
    requires = ["native", "plain", "colours; os_name == 'nt'", "absent; sys_platform == 'linux'"]
    write_wheel(index, "absent")
    own = write_wheel(tmp_path / "out", "app", [*requires, "video; extra == 'ffmpeg'"])
    wheels.gather(own, ["ffmpeg"], WINDOWS)
    pure = {f"{name}-1-py3-none-any.whl" for name in ("app", "colours", "pip", "plain", "video")}
    assert {path.name for path in own.parent.iterdir()} == pure | {"native-1-cp313-cp313-win_amd64.whl"}


def test_a_package_with_no_wheel_for_the_target_is_named(index, tmp_path):
    write_wheel(index, "native", tag="cp313-cp313-manylinux_2_28_x86_64")
    with pytest.raises(wheels.WheelError, match="native"):
        wheels.gather(write_wheel(tmp_path / "out", "app", ["native"]), [], WINDOWS)


def test_jiboos_wheel_is_made_again_from_an_install_with_no_trace_of_its_origin(tmp_path):
    code = {"app/__init__.py": "pass", "app-1.dist-info/licenses/LICENSE": "MIT"}
    original = write_wheel(tmp_path / "dist", "app", files=code)
    local = {
        "app-1.dist-info/direct_url.json": '{"url": "file:///private"}',
        "../bin/app": "#!/private/python",
    }
    zipfile.ZipFile(write_wheel(tmp_path, "app", files=code | local)).extractall(tmp_path / "site")
    installed = Distribution.at(tmp_path / "site" / "app-1.dist-info")
    assert own_wheel.source(installed) is None
    with (
        zipfile.ZipFile(own_wheel.repack(installed, tmp_path)) as made,
        zipfile.ZipFile(original) as expected,
    ):
        assert sorted(made.namelist()) == sorted(expected.namelist())
        assert all(made.read(name).decode() == text for name, text in code.items())
    (tmp_path / "site" / "app" / "__init__.py").write_text("damaged")
    with pytest.raises(JibooError, match="has changed since"):
        own_wheel.repack(installed, tmp_path)


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    """With stand-ins for pip and Jiboo, which print what the installer asks of them."""
    echo = "import sys; print(sys.argv[1:])"
    unpack = (
        "import sys, sysconfig, zipfile\n"
        "for wheel in sys.argv[1:]:\n"
        "    if wheel.endswith('.whl'): zipfile.ZipFile(wheel).extractall(sysconfig.get_path('purelib'))"
    )
    monkeypatch.setattr(
        wheels, "own", lambda folder: write_wheel(folder, "jiboo", files={"jiboo/__main__.py": echo})
    )
    pip = {"pip/__init__.py": "", "pip/__main__.py": unpack}
    monkeypatch.setattr(wheels, "gather", lambda wheel, *_: write_wheel(wheel.parent, "pip", files=pip))
    (pack := tmp_path / "pack").mkdir()
    (pack / "weights").write_text("weights")
    (pack / "notes.txt").write_text("private")
    components = {"recogniser": Component.of(pack, "weights", "ctc-onnx", "")}
    (pack / MANIFEST).write_text(Pack(pack, "drama", "nan", components).manifest())

    def make(target, name="USB 隨身碟", extras=("ffmpeg",), model="starter"):
        make_bundle(tmp_path / name, target, extras, [model, str(pack)], lambda _: None)
        return tmp_path / name

    return make


def install(folder, target):
    return subprocess.run([sys.executable, folder / "install.py", target], capture_output=True, text=True)


def test_a_bundle_is_plain_checksummed_files_with_no_local_path(bundle, tmp_path):
    folder = bundle(WINDOWS)
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }
    sums = dict(reversed(line.split("  ")) for line in files.pop("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert {name for name in files if name.startswith("packs")} == {
        "packs/drama/weights",
        f"packs/drama/{MANIFEST}",
    }
    assert (
        "fonts/OFL.txt" in files
        and b'py -3.13"\r\n' in files["install.bat"]
        and b"@" not in files["README.txt"]
    )
    assert not any(os.fsencode(tmp_path) in content for content in files.values())
    assert json.loads(files["bundle.json"])["models"] == [{"name": "drama", "folder": "packs/drama"}]


def test_the_large_tier_takes_its_whisper_and_is_called_by_its_own_name(bundle, converted, monkeypatch):
    monkeypatch.setattr("jiboo.whisper.sources.kept_folder", lambda _: converted)
    folder = bundle(WINDOWS, model="large")
    assert (folder / "whisper/openai/whisper-large-v3-turbo/model.bin").is_file()
    assert "starter, large (with openai/whisper-large-v3-turbo)" in (folder / "README.txt").read_text("utf-8")


def test_the_installer_checks_first_and_then_adds_each_model(bundle, tmp_path):
    folder, target = bundle(Platform.named()), tmp_path / "app"
    assert "This bundle is for" in install(bundle(Platform.named(python="3.99"), "other"), target).stderr
    assert "holds other files" in install(folder, tmp_path / "pack").stderr
    (folder / "wheels" / "._jiboo-1-py3-none-any.whl").write_text("as macOS leaves on FAT")
    done = install(folder, target)
    assert done.returncode == 0 and "'--name=drama'" in done.stdout and "['doctor']" in done.stdout
    shutil.rmtree(target)
    (folder / "packs" / "drama" / "weights").write_text("rotten")
    assert "packs/drama/weights is damaged" in install(folder, target).stderr and not target.exists()


def test_a_bundle_that_fails_leaves_its_folder_as_it_was(bundle, tmp_path, monkeypatch):
    with pytest.raises(OutputError, match="already holds files"):
        bundle(WINDOWS, "pack")
    with pytest.raises(UsageError, match="did you mean ffmpeg"):
        bundle(WINDOWS, extras=["fmpeg"])

    def too_large(*_):
        raise OSError(27, "File too large")

    monkeypatch.setattr(shutil, "copyfileobj", too_large)
    with pytest.raises(OutputError, match="exFAT"):
        bundle(WINDOWS)
    assert [path.name for path in Path(tmp_path).iterdir()] == ["pack"]


@pytest.mark.parametrize(
    ("name", "python", "cause"),
    [
        ("macos", None, "which Mac"),
        ("windos", None, "did you mean windows"),
        ("linux", "3.9", "from 3.11 on"),
    ],
)
def test_a_platform_that_cannot_be_served_is_refused(name, python, cause):
    with pytest.raises(UsageError, match=cause):
        Platform.named(name, python)
