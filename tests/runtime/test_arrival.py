import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.arrival import doubt, under_way

KINDS = {
    "a.wav": "",
    "rf64.wav": "-rf64 always",
    "a.aiff": "",
    "a.mp4": "",
    "fast.mp4": "-movflags +faststart",
    "a.mkv": "-c:a flac",
    "a.ogg": "-c:a flac",
    "a.ts": "",
    "a.mxf": "-ar 48000 -f mxf_opatom",
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory, write_media, ffmpeg):
    folder = tmp_path_factory.mktemp("whole")
    noise = write_media(folder / "noise.wav", np.random.default_rng(0).normal(0, 0.1, 48_000))
    return {name: ffmpeg(options, folder / name, noise) for name, options in KINDS.items()}


@pytest.mark.parametrize("name", KINDS)
def test_a_copy_is_doubted_until_it_is_whole(whole, tmp_path, name):
    content, copy = whole[name].read_bytes(), tmp_path / name
    assert doubt(whole[name]) is None
    for end in (0, 4096, len(content) // 2 | 1, len(content) * 3 // 4 | 1):
        copy.write_bytes(content[:end])
        assert doubt(copy).slight is False, end
        copy.write_bytes(content[:end].ljust(len(content), b"\0"))
        assert doubt(copy), end


@given(st.sampled_from(list(KINDS)), st.integers(0, 600), st.binary(max_size=40), st.integers(0, 900))
def test_no_header_makes_it_raise(whole, name, at, junk, end):
    content, spoilt = whole[name].read_bytes(), whole[name].with_name("spoilt")
    spoilt.write_bytes((content[:at] + junk + content[at + len(junk) :])[:end])
    assert end or doubt(spoilt).reason == "is empty"
    doubt(spoilt)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not tell")
def test_a_file_of_any_format_is_doubted_while_it_is_open_or_has_a_gap(tmp_path):
    with (tmp_path / "a.mp3").open("wb", buffering=0) as file:
        file.write(b"sound")
        assert doubt(tmp_path / "a.mp3").reason == "is open for writing"
        file.seek(2**20)
        file.write(b"more")
    assert doubt(tmp_path / "a.mp3").reason == "has parts that were never written"


def test_partial_names():
    names = [
        "A.mp4.part",
        "b.zh.srt.crdownload",
        ".c.mkv.Ab3dEf",
        "d.mp4",
        "e.pdf.part",
        ".ep1.jiboo",
        ".jiboo-1.tmp",
    ]
    assert under_way(names) == ["a.mp4", "b.zh.srt", "c.mkv"]
