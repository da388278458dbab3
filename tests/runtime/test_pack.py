import json
import shutil

import pytest

from jiboo.errors import PackError
from jiboo.pack import MANIFEST, STARTER, Pack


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
