import os
from array import array
from threading import Thread
from types import SimpleNamespace

import miniaudio
import numpy as np
import pytest

from jiboo.errors import MediaError, UsageError
from jiboo.feeds import Feed
from jiboo.live import Notice, connection, microphone, playback
from jiboo.live.inflow import Gap
from jiboo.live.microphone import Microphone
from jiboo.live.pcm import Pcm
from jiboo.live.pipe import Pipe
from jiboo.live.playback import Playback
from jiboo.media import Media


def audio_of(items):
    return np.concatenate([item for item in items if isinstance(item, np.ndarray)])


@pytest.fixture
def piped(tmp_path, flowing):
    if not hasattr(os, "mkfifo"):
        pytest.skip("needs named pipes")

    def pipe(content, raw=None, feed=None):
        os.mkfifo(path := tmp_path / "pipe")
        Thread(target=path.write_bytes, args=(content,), daemon=True).start()
        with flowing(Pipe(path, raw, feed)) as items:
            return audio_of(items)

    return pipe


@pytest.mark.parametrize("suffix, codec", [("wav", "pcm_s16le"), ("ts", "mp2"), ("mka", "flac")])
def test_a_piped_container_sounds_as_its_file_does(piped, write_media, tmp_path, sweep, suffix, codec):
    path = write_media(tmp_path / f"a.{suffix}", np.stack([sweep, -sweep]), codec, "stereo")
    np.testing.assert_allclose(
        piped(path.read_bytes()), np.concatenate([*Media.open(path).audio()]), atol=0.01
    )


def test_late_audio_in_a_pipe_stays_on_the_pictures_clock(piped, write_media, tmp_path, sweep):
    path = write_media(tmp_path / "a.ts", sweep, "mp2", picture_s=9, retime=lambda seconds: seconds + 2)
    assert np.argmax(np.abs(piped(path.read_bytes())) > 0.1) / 16_000 == pytest.approx(2, abs=0.1)


def test_raw_audio_without_its_description_is_explained(piped, sweep):
    with pytest.raises(MediaError, match="--raw"):
        piped((sweep[:16_000] * 32767).astype("<i2").tobytes())


def test_one_channel_of_raw_audio_can_be_chosen(piped, sweep):
    both = np.stack([sweep[::-1], sweep], 1).astype("<f4").tobytes()
    np.testing.assert_array_equal(piped(both, Pcm.parse("16000:2:f32le"), Feed(1, 2)), sweep)


@pytest.mark.parametrize("size", [1, 333, 5000])
def test_raw_audio_may_be_cut_inside_a_sample(size):
    samples = np.arange(-800, 800, dtype="<i2")
    content = samples.tobytes()
    pieces = Pcm.parse("16000").pieces((content[at : at + size] for at in range(0, len(content), size)), None)
    np.testing.assert_array_equal(np.concatenate([piece.samples for piece in pieces]) * 32768, samples)


@pytest.mark.parametrize("text", ["", "16k", "0", "16000:0", "16000:1:mp3"])
def test_a_bad_description_is_refused(text):
    with pytest.raises(UsageError, match="RATE"):
        Pcm.parse(text)


def test_a_finished_file_is_given_out_at_its_own_pace(write_media, tmp_path, sweep, aged, pipeline):
    source, given = Playback(aged(write_media(tmp_path / "a.wav", sweep)), (), False), []
    source.prepare(pipeline)
    source.run(SimpleNamespace(sleep=lambda _: None, put=lambda *block: given.append(block)))
    blocks, due_s = zip(*given, strict=True)
    np.testing.assert_allclose(np.concatenate(blocks), sweep, atol=1e-4)
    np.testing.assert_allclose(np.diff(due_s), [len(block) / 16_000 for block in blocks[1:]], atol=1e-6)


@pytest.mark.parametrize("suffix, codec", [("wav", "pcm_s16le"), ("ts", "mp2"), ("mka", "flac")])
def test_a_file_that_turns_out_to_grow_is_heard_once_and_whole(
    write_media, tmp_path, sweep, flowing, pipeline, monkeypatch, suffix, codec
):
    monkeypatch.setattr(playback, "QUIET_S", 0.1)
    whole = write_media(tmp_path / f"whole.{suffix}", sweep, codec)
    content, path = whole.read_bytes(), tmp_path / f"a.{suffix}"
    path.write_bytes(content[: len(content) // 2])
    (source := Playback(path, (), False)).prepare(pipeline)
    with flowing(source) as items, path.open("ab", buffering=0) as file:
        first = next(items)
        file.write(content[len(content) // 2 :])
        heard = audio_of([first, *items])
    np.testing.assert_allclose(heard, np.concatenate([*Media.open(whole).audio()]), atol=1e-4)


def test_a_file_can_be_waited_for(write_media, tmp_path, sweep, flowing):
    with pytest.raises(MediaError, match="no such file"):
        Playback(tmp_path / "a.wav", (), False)
    with flowing(Playback(tmp_path / "a.wav", (), True)) as items:
        assert next(items).kind == "waiting"
        write_media(tmp_path / "b.wav", sweep).rename(tmp_path / "a.wav")
        assert next(item for item in items if isinstance(item, np.ndarray)).any()


@pytest.fixture
def devices(monkeypatch):
    """Each gives two seconds of sound whenever it is started, and then falls silent as if unplugged."""
    listed, opened = [{"name": name, "id": n} for n, name in enumerate(["Desk", "USB mic", "USB mic"], 1)], []

    class Device(SimpleNamespace):
        def __init__(self, form, channels, rate, period_ms, device, app_name):
            opened.append(device)

        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

        def start(self, receiver):
            for _ in range(20):
                receiver.send(array("f", [0.0, 0.25] * 4800))

    monkeypatch.setattr(microphone, "_devices", lambda: listed)
    monkeypatch.setattr(microphone, "_LOST_S", 0.2)
    monkeypatch.setattr(connection, "RETRY_S", 0)
    monkeypatch.setattr(miniaudio, "CaptureDevice", Device)
    return opened


@pytest.mark.parametrize("choice, device", [("", None), ("desk", 1), ("3", 3)])
def test_a_microphone_is_opened_again_when_it_stops(devices, flowing, choice, device):
    with flowing(Microphone(choice, None, False)) as items:
        heard = []
        while not (isinstance(item := next(items), Notice) and item.kind == "resumed"):
            heard += [] if isinstance(item, Gap | Notice) else [item]
    assert devices[:2] == [device, device]
    assert len(audio_of(heard)) == pytest.approx(32_000, abs=100)
    assert np.median(audio_of(heard)) == pytest.approx(0.25, abs=0.01)  # from the one channel that has sound


@pytest.mark.parametrize("choice, cause", [("usb", "several"), ("4", "no micro"), ("0", "no micro")])
def test_an_unclear_microphone_lists_those_that_there_are(devices, choice, cause):
    with pytest.raises(MediaError, match=f"{cause}.*mic:1 is Desk"):
        Microphone(choice, None, False)
