import json
import shutil
from dataclasses import replace

import pytest

from jiboo.errors import PackError
from jiboo.pack import MANIFEST, STARTER, Component, Pack


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(STARTER, tmp_path / "pack")


def rewrite(folder, change):
    manifest = json.loads((folder / MANIFEST).read_bytes())
    change(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest))


def test_the_starter_is_small_credited_and_all_listed():
    pack = Pack.open()
    assert sum(path.stat().st_size for path in STARTER.iterdir()) < 45e6
    listed = {component.file for component in pack.components.values()}
    assert {path.name for path in STARTER.iterdir()} == listed | {MANIFEST, "README.md"}
    assert "CC BY-ND" in (STARTER / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "lexicon.npz").write_bytes(b"x"), "lexicon.npz is damaged"),
        (lambda folder: (folder / "lexicon.npz").unlink(), "not a whole model pack .lexicon.npz"),
        (lambda folder: (folder / MANIFEST).write_text("[]"), "manifest.json is damaged"),
        (lambda folder: rewrite(folder, lambda m: m.update(version=3)), "newer release"),
        (lambda folder: rewrite(folder, lambda m: m["components"]["lexicon"].update(file="../x")), "outside"),
    ],
)
def test_a_damaged_pack_is_refused_by_name(copy, damage, cause):
    damage(copy)
    with pytest.raises(PackError, match=cause):
        Pack.open(copy)


def test_the_starter_keeps_its_manifest_and_hash():
    """Or every stored result would be recognised again."""
    assert Pack.open().manifest().encode() == (STARTER / MANIFEST).read_bytes()


@pytest.mark.parametrize(
    ("change", "version"),
    [
        ({"settings": {"paths": 48}}, 1),
        ({"settings": {"padded": True}}, 2),
        ({"settings": {"languages": ["zh"], "name": "x"}}, 2),
        ({"files": {"whisper/config.json": "0"}}, 2),
        ({"precision": "fp16"}, 2),
        ({"kind": "pgca-onnx"}, 2),
    ],
)
def test_only_a_pack_that_the_first_release_can_run_says_version_1(change, version):
    pack = Pack(
        STARTER, "mine", "nan", {"recogniser": replace(Component("a", "ctc-onnx", "0", ""), **change)}
    )
    assert json.loads(pack.manifest())["version"] == version
    assert Pack.parse(pack.manifest().encode(), STARTER) == pack


def test_every_file_of_a_component_is_checked(tmp_path):
    (tmp_path / "whisper").mkdir()
    for name in (files := ["whisper/model.bin", "whisper/config.json"]):
        (tmp_path / name).write_text(name)
    pack = Pack(
        tmp_path, "mine", "nan", {"recogniser": Component.of(tmp_path, files[0], "x", "", files=files)}
    )
    (tmp_path / MANIFEST).write_text(pack.manifest())
    assert Pack.open(tmp_path) == pack
    (tmp_path / files[1]).write_text("edited")
    with pytest.raises(PackError, match=r"whisper/config\.json is damaged"):
        Pack.open(tmp_path)


@pytest.mark.parametrize(
    "file", ["/etc/x", "a/../../x", "..\\x", "C:x", "a//b", "", ".", "nul.bin", "a.", "a\0"]
)
def test_a_name_that_is_unsafe_on_any_system_is_refused(file):
    pack = Pack(STARTER, "mine", "nan", {"recogniser": Component("a", "x", "0", "", files={file: "0"})})
    with pytest.raises(PackError, match="outside the pack"):
        Pack.parse(pack.manifest().encode(), STARTER)
