import numpy as np
import pytest

from jiboo.editing import EditError, player
from jiboo.editing.sound import Sound
from jiboo.editing.stills import still
from jiboo.errors import MediaError


def test_peaks_and_samples_are_on_the_pictures_clock(tones):
    sound = Sound(tones)
    assert [np.abs(sound.span(at, at + 400).samples).max() > 0.4 for at in (3500, 4000)] == [False, True]
    sound.wait()
    assert (sound.peaks(-400, 400, 10) > 0.4).tolist() == [False] * 3 + [True] * 5 + [False] * 2
    assert (len(sound.samples(18_900, 25_000)), sound.peaks(99_000, 10, 3).tolist()) == (1600, [0, 0, 0])
    sound.close()


def test_a_file_without_sound_says_so(tmp_path):
    (path := tmp_path / "a.mp4").write_text("no video")
    with pytest.raises(MediaError, match=r"a\.mp4"):
        Sound(path).samples(0, 100)


@pytest.mark.parametrize("suffix", ["mp4", "ts"])
def test_a_still_is_the_frame_of_that_moment(ffmpeg, tmp_path, suffix):
    fade = "color=s=64x32:r=25:d=4,geq=lum='if(lt(N,60),20,230)':cb=128:cr=128"
    video = ffmpeg(f"-f lavfi -i {fade} -c:v mpeg2video -g 12", tmp_path / f"a.{suffix}")
    before, after = (still(video, ms, 20, 20) for ms in (2360, 2400))
    assert (before.shape, before.mean() < 30, after.mean() > 220) == ((10, 20, 3), True, True)


class Device:
    def start(self, stream):
        Device.stream = stream

    def close(self):
        Device.stream = None


def test_playing_gives_the_samples_once_or_round_and_round(monkeypatch):
    monkeypatch.setattr(player, "open_device", Device)
    playing, samples = player.Player(), np.arange(1600, dtype=np.int16)
    playing.play(samples, 5000)
    assert Device.stream.send(800) + Device.stream.send(800) == samples.tobytes()
    assert (playing.position_ms, any(Device.stream.send(2000))) == (5050, False)
    assert (list(Device.stream), playing.position_ms) == ([], None)
    playing.play(samples, 5000, loop=True)
    assert Device.stream.send(8000) == Device.stream.send(8000)
    playing.stop()
    assert Device.stream is playing.position_ms is None


def test_a_silent_stand_in_is_no_sound_device(monkeypatch):
    import miniaudio

    real = miniaudio.PlaybackDevice
    monkeypatch.setattr(
        miniaudio, "PlaybackDevice", lambda **how: real(backends=[miniaudio.Backend.NULL], **how)
    )
    with pytest.raises(EditError, match="no sound device"):
        player.Player().play(np.zeros(16, np.int16), 0)
