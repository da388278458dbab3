import shutil
from pathlib import Path

import pytest

import jiboo
from jiboo import store
from jiboo.document import Origin
from jiboo.editing.assistant import Assistant
from jiboo.errors import PackError
from jiboo.profile import Profile
from jiboo.recognisers import is_on_this_computer, open_model
from jiboo.settings import project_settings
from jiboo.whisper import sources


@pytest.fixture(autouse=True)
def fetched(monkeypatch, home, tmp_path, converted):
    names = []
    monkeypatch.setattr(sources, "downloaded", lambda name: converted if name in names else None)
    monkeypatch.setattr(sources, "_download", lambda name: names.append(name) or converted)
    monkeypatch.chdir(tmp_path)
    return names


def test_only_naming_it_downloads_its_whisper(fetched):
    Path("jiboo.toml").write_text('model = "large"\n')
    copy = shutil.copytree(store.LARGE_FOLDER, Path("theirs"))
    for model in (project_settings(Path()).model, copy, "theirs"):
        with pytest.raises(PackError, match="run: jiboo models download large"):
            open_model(model)
    assert not fetched and not is_on_this_computer("large")
    pack = open_model("large")
    assert fetched == ["openai/whisper-large-v3-turbo"] and is_on_this_computer("large")
    assert open_model(copy).sha256 == pack.sha256
    assert all(pack.path(role).is_file() for role in pack.components)


def test_a_dry_run_fetches_nothing_and_says_what_a_real_one_would(fetched, home, write_media, published):
    source = write_media(Path("a.wav"), [0.1] * 1600)
    for options, step in (
        ({"model": "large"}, "download openai/whisper-large-v3-turbo"),
        ({"model": "someone/mine", "model_writes": "hokkien"}, "download someone/mine"),
        ({"speech_translator": published}, f"convert {published}"),
    ):
        (result,) = jiboo.subtitle(source, dry_run=True, **options)
        assert (result.status, result.notes) == ("subtitled", (f"a real run would first {step}",))
    assert not fetched and not list(home.rglob("*"))
    rehearser = jiboo.Subtitler(model="large", dry_run=True)
    assert "a dry run does not download" in str(rehearser.run(*rehearser.plan(source)).error)


def test_its_cues_can_be_edited_on_a_computer_without_it(fetched):
    assert Assistant(Path(), Origin("large", ""), Profile.read()).pipeline().pack.name == "starter"
    assert not fetched


def test_it_cannot_be_removed_but_a_users_pack_of_that_name_wins():
    with pytest.raises(PackError, match="part of Jiboo"):
        store.removable("large")
    shutil.copytree(store.installed("starter"), store.packs() / "large")
    assert open_model("large").name == "starter" and store.names() == ["starter", "large"]
