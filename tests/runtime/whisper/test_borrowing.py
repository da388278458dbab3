"""`--model` with a Whisper that is in no pack. The hub is a stand-in that serves folders."""

import json
import shutil
from pathlib import Path

import huggingface_hub
import pytest

import jiboo
from jiboo.errors import PackError
from jiboo.recognisers import open_model
from jiboo.settings import SettingsError, project_settings
from jiboo.whisper import sources


@pytest.fixture(autouse=True)
def hub(monkeypatch, home, tmp_path, published, converted):
    """The requests that were made. Converting is a copy, since starting torch again takes seconds."""
    served = {"someone/mine": published, "Systran/faster-whisper-tiny": converted}
    asked, cache = [], tmp_path / "cache"

    def listed(name):
        asked.append(name)
        if name not in served:
            raise ConnectionError("no route\nand more")
        return [file.name for file in served[name].iterdir()]

    def download(name, allow_patterns):
        (cache / name).mkdir(parents=True, exist_ok=True)
        for file in (file for pattern in allow_patterns for file in served[name].glob(pattern)):
            shutil.copy(file, cache / name)
        return str(cache / name)

    def cached(name, file):
        return str(cache / name / file) if (cache / name / file).exists() else None

    monkeypatch.setattr(huggingface_hub, "list_repo_files", listed)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", cached)
    monkeypatch.setattr(sources, "_convert", lambda folder, name, made: shutil.copytree(converted, made))
    monkeypatch.chdir(tmp_path)
    return asked


def test_a_model_is_told_once_and_a_new_language_means_new_subtitles(converted, read_aloud, write_media):
    source = write_media(Path("a.wav"), read_aloud(slice(0, 1))[0])
    with pytest.raises(PackError, match=r"say once .* --model-writes hokkien"):
        jiboo.subtitle(source, model=converted)
    options = [{"model_writes": "Mandarin"}, {}, {"model_writes": "hokkien"}]
    results = [jiboo.subtitle(source, model=converted, **each)[0] for each in options]
    assert not any(each.error for each in results), results
    assert [(each.status, each.cues) for each in results] == [
        ("subtitled", 1),
        ("skipped", 1),
        ("subtitled", 1),
    ]
    assert json.loads(results[0].json.read_bytes())["pack"]["name"] == "converted"


@pytest.mark.parametrize(("name", "conversions"), [("someone/mine", 1), ("tiny", 0)])
def test_a_hub_model_is_fetched_once_and_says_so(hub, capsys, name, conversions):
    first = open_model(name, "mandarin")
    said = capsys.readouterr().err
    assert ("being downloaded" in said, said.count("converting")) == (True, conversions)
    assert open_model(name) == first and first.language == "zh" and first.path("recogniser").is_file()
    assert (len(hub), capsys.readouterr().err) == (1, "")


@pytest.mark.parametrize(
    ("model", "writes", "message"),
    [
        ("packs/drana", "hokkien", r"did you mean packs.drama\?"),
        ("pakcs/drama", None, "no such folder or pack here"),
        (Path("pakcs/drama"), "hokkien", "no model pack or Whisper model"),
        ("./pakcs/drama", "hokkien", "no model pack or Whisper model"),
        ("startr", "hokkien", r"did you mean starter\?"),
        ("tiny.en", "hokkien", "only English"),
        ("packs/drama", "hokkien", "not a whole model pack"),
    ],
)
def test_a_mistake_is_named_and_stays_offline(hub, model, writes, message):
    Path("packs/drama").mkdir(parents=True)
    with pytest.raises(PackError, match=message):
        open_model(model, writes)
    assert not hub


def test_a_failed_download_is_one_line_and_is_not_remembered(hub):
    with pytest.raises(PackError, match=r"cannot be downloaded \(no route\); without a network"):
        open_model("someone/else", "hokkien")
    with pytest.raises(PackError, match="no such folder"):
        open_model("someone/else")
    assert len(hub) == 1


def test_without_the_train_extra_no_weights_are_fetched_that_would_need_it(monkeypatch):
    monkeypatch.setattr(sources, "find_spec", lambda _: None)
    monkeypatch.setattr(sources, "_is_plain", lambda *_: False)
    with pytest.raises(PackError, match=r'pip install "\.\[train\]"'):
        open_model("someone/mine", "hokkien")
    assert not list(Path("cache").rglob("*.safetensors"))


def test_a_folder_is_converted_again_only_when_its_weights_change(published, capsys):
    folder = shutil.copytree(published, Path("mine"))
    for _ in range(2):
        open_model(folder, "hokkien")
    (folder / "model.safetensors").write_bytes(b"retrained")
    open_model(folder)
    assert capsys.readouterr().err.count("converting") == 2


def test_a_missing_tokenizer_is_not_fetched_behind_the_users_back(converted):
    folder = shutil.copytree(converted, Path("bare"), ignore=shutil.ignore_patterns("tokenizer.json"))
    with pytest.raises(PackError, match=r"has no tokenizer\.json"):
        open_model(folder, "hokkien")


def test_a_series_may_name_a_hub_model_but_not_download_it(hub):
    Path("jiboo.toml").write_text('model = "someone/mine"\nmodel_writes = "mandarin"\n')
    with pytest.raises(SettingsError, match="only --model may download"):
        project_settings(Path())
    assert not hub
    open_model("someone/mine", "hokkien")
    settings = project_settings(Path())
    assert (settings.model, settings.model_writes) == ("someone/mine", "mandarin")
    assert settings.overridden({"model": "another"}).model_writes is None


def test_a_speech_translator_is_fetched_by_name_and_changes_the_hash(hub):
    Path("jiboo.toml").write_text('speech_translator = "someone/mine"\n')
    with pytest.raises(SettingsError, match="only --speech-translator may download"):
        project_settings(Path())
    with pytest.raises(PackError, match="no model pack or Whisper model"):
        open_model("starter", None, "./mien")
    assert not hub
    assert open_model("starter", None, "someone/mine").sha256 != open_model("starter").sha256
    assert project_settings(Path()).speech_translator == "someone/mine"
