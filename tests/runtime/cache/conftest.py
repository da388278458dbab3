import numpy as np
import pytest

from jiboo.media import Media


@pytest.fixture
def cache(home, monkeypatch):
    """The folder of an empty cache, which is on."""
    monkeypatch.setenv("JIBOO_CACHE_MB", "100")
    return home / "cache" / "speech"


@pytest.fixture(scope="session")
def encode(write_media, ffmpeg, tmp_path_factory):
    def write(path, samples, codec):
        plain = write_media(tmp_path_factory.mktemp("plain") / "sound.wav", samples)
        return ffmpeg(f"-c:a {codec} -ar 48000 -b:a 96k", path, plain)

    return write


@pytest.fixture
def recoded(encode, tmp_path):
    def recode(samples, codec):
        return np.concatenate(list(Media.open(encode(tmp_path / "sound.mka", samples, codec)).audio()))

    return recode


@pytest.fixture(scope="session")
def clips(sentences):
    """Six sentences in one voice, each with 200 ms on either side, as the detector leaves."""
    samples, rows = sentences
    return [samples[(row["start_ms"] - 200) * 16 : (row["end_ms"] + 200) * 16] for row in rows]
