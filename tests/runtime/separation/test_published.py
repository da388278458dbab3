"""htdemucs as a tiny model of its real class, laid out as the hub client would have left it."""

import json
from pathlib import Path

import numpy as np
import pytest

from jiboo.cli import main
from jiboo.errors import PackError
from jiboo.separation.published import REPOSITORY
from jiboo.separation.stage import Separation

SAMPLES = np.float32(np.random.default_rng(0).normal(0, 0.1, 20_001))


@pytest.fixture
def asked(tmp_path_factory, monkeypatch):
    """The hub's cache is empty, and each download is noted and fails."""
    asked = []

    def download(repository, **_):
        asked.append(repository)
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path_factory.mktemp("hub")))
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    return asked


@pytest.fixture
def snapshot(asked):
    import torch
    from demucs.htdemucs import HTDemucs
    from huggingface_hub import constants
    from safetensors.torch import save_file

    repository = Path(constants.HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}")
    (folder := repository / "snapshots" / ("0" * 40)).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(folder.name)
    sizes = {"sources": ["drums", "bass", "other", "vocals"], "channels": 8, "t_layers": 1, "segment": 1}
    torch.manual_seed(0)
    described = {"klass": "demucs.htdemucs.HTDemucs", "args": "[]", "kwargs": json.dumps(sizes)}
    save_file(HTDemucs(**sizes).state_dict(), folder / "955717e8.safetensors", described)
    (folder / "htdemucs.yaml").write_text("models: ['955717e8']\n")
    return folder


def test_it_separates_alike_each_time_without_the_network(snapshot, asked):
    separation = Separation.choose("on", "htdemucs", "cpu")
    clean = separation.clean(SAMPLES)
    assert (clean.shape, clean.dtype) == (SAMPLES.shape, np.float32)
    assert 0 < np.abs(clean - SAMPLES).max() < np.inf
    assert np.array_equal(clean, separation.clean(SAMPLES))
    assert not asked


def test_damaged_weights_say_what_to_delete(snapshot):
    (snapshot / "955717e8.safetensors").write_bytes(b"cut short")
    with pytest.raises(PackError, match=f"cannot be loaded.*delete .*{snapshot.name}"):
        Separation.choose("on", "htdemucs").clean(SAMPLES)


def test_without_a_network_it_names_the_built_in_one_before_any_work(asked):
    with pytest.raises(PackError, match=r"cannot be downloaded \(no route\).*--separator small"):
        Separation.choose("auto", "htdemucs")
    assert asked == [REPOSITORY]


def test_a_dry_run_does_not_download_it(asked, make_video, tmp_path, capsys):
    assert not main(["subtitle", str(make_video(tmp_path / "ep.mkv")), "--separator=htdemucs", "--dry-run"])
    assert "a real run would first download htdemucs" in capsys.readouterr().out and not asked


def test_a_settings_file_never_downloads_it(asked, make_video, tmp_path, capsys):
    (tmp_path / "jiboo.toml").write_text('separate = "on"\nseparator = "htdemucs"\n')
    assert main(["subtitle", str(make_video(tmp_path / "ep.mkv"))])
    assert "only --separator may download it" in "".join(capsys.readouterr())
    assert not asked
