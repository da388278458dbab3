"""Two real readers, who take turns with hardly a pause."""

import numpy as np
import pytest

import jiboo
from jiboo.errors import UsageError
from jiboo.live.captioner import Captioner
from jiboo.media import Media
from jiboo.pack import Pack
from jiboo.pipeline import Pipeline
from jiboo.settings import SettingsError, project_settings

CLIPS = ("dev-006", "dev-411", "dev-007", "dev-402")


@pytest.fixture(scope="module")
def dialogue(data):
    """The samples, and when each turn starts."""
    turns = []
    for name in CLIPS:
        clip = np.concatenate(list(Media.open(data / f"sentences/clips/{name}.opus").audio()))
        first, last = np.flatnonzero(np.abs(clip) > np.abs(clip).max() / 20)[[0, -1]]
        turns.append(np.pad(clip[first:last] / clip[first:last].std() / 20, (0, 1600)))
    return np.concatenate(turns), np.cumsum([0, *map(len, turns[:-1])]) // 16


def turn_at(starts_ms, character):
    return int(np.searchsorted(starts_ms, (character.start_ms + character.end_ms) / 2)) - 1


def turns_in(cues, starts_ms):
    return [{turn_at(starts_ms, each) for each in cue.characters} for cue in cues]


def test_each_turn_has_its_own_cues_and_a_label_only_on_request(
    dialogue, write_media, tmp_path, home, monkeypatch
):
    monkeypatch.setenv("JIBOO_CACHE_MB", "50")
    samples, starts_ms = dialogue
    source = write_media(tmp_path / "talk.wav", samples)

    def run(**options):
        (result,) = jiboo.subtitle(source, **options)
        return result.status, jiboo.Document.open(tmp_path / "talk.jiboo.json")

    done, plain = run()
    turns = turns_in(plain.cues, starts_ms)
    assert all(len(each) == 1 for each in turns) and not any(entry.speaker for entry in plain.entries)
    status, labelled = run(speakers=True)  # from the speech cache
    assert status == done and labelled.cues == plain.cues
    assert [entry.speaker for entry in labelled.entries] == [f"Speaker {min(each) % 2 + 1}" for each in turns]
    assert "<v Speaker 2>" in (tmp_path / "talk.nan-zh.vtt").read_text("utf-8")
    assert run(speakers=True)[0] != done
    assert {entry.speaker for entry in run(speaker_count=1)[1].entries} == {"Speaker 1"}


def test_live_cues_keep_to_one_speaker(dialogue):
    samples, starts_ms = dialogue
    captioner, cues = Captioner(Pipeline(Pack.open())), []
    for at in range(0, starts_ms[2] * 16, 3200):
        cues += captioner.hear(samples[at : min(at + 3200, starts_ms[2] * 16)]) + captioner.look()
    turns = turns_in(cues + captioner.skip(), starts_ms)
    assert turns[0] == {0} and all(each == {1} for each in turns[1:]) and len(turns) > 1


def test_a_count_implies_labels_and_the_nearest_word_wins(tmp_path):
    (tmp_path / "jiboo.toml").write_text("speaker_count = 3")
    settings = project_settings(tmp_path)
    assert (settings.speakers, settings.speaker_count) == (True, 3)
    assert not settings.overridden({"speakers": False}).speakers
    unknown = settings.overridden({"speaker_count": "auto"})
    assert (unknown.speakers, unknown.speaker_count) == (True, None)
    for wrong in ({"speaker_count": 0}, {"speaker_count": "two"}, {"speaker_count": True}, {"speakers": 2}):
        with pytest.raises(UsageError, match="speakers must be"):
            settings.overridden(wrong)
    (tmp_path / "jiboo.toml").write_text("speaker_count = 2.5")
    with pytest.raises(SettingsError, match="number of speakers"):
        project_settings(tmp_path)
