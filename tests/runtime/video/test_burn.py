from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from jiboo import burn
from jiboo.rendering import Rendering
from jiboo.video import VideoError

SQUARE = "\ue000"  # private, so only the fonts that these tests make have it
STILL = {"size": "640x360", "rate": "1", "seconds": 2}


def burned(source, document, **how):
    return burn.burn(source, document, burn.check(source, source.with_name("out")), **how)


def box(ink):
    """Top, bottom, left and right."""
    rows, columns = np.flatnonzero(ink.any(axis=1)), np.flatnonzero(ink.any(axis=0))
    return rows[0], rows[-1] + 1, columns[0], columns[-1] + 1


def size(ink):
    top, bottom, left, right = box(ink)
    return right - left, bottom - top


@pytest.fixture(scope="module")
def still(film, tmp_path_factory):
    return film(tmp_path_factory.mktemp("still") / "a.mp4", **STILL)


@pytest.fixture
def drawn(still, played):
    return lambda document, **how: played(burned(still, document, **how)).ink()[1000]


def test_rare_characters_are_drawn_as_themselves_with_no_font_installed(drawn, document, install_font):
    first, second = (drawn(document(text, "")) for text in "𪜶𠢕")
    assert (first != second).sum() > first.sum() / 10  # two boxes would be alike


def test_the_eighth_tone_stands_on_its_letter(drawn, document, install_font):
    bare, marked = (box(drawn(document(text, ""))) for text in ("a", "a\u030d"))
    assert marked[0] < bare[0] - 2 and marked[1:] == pytest.approx(bare[1:], abs=1)


def test_a_second_font_fills_in_at_the_same_size(drawn, document, install_font):
    install_font("Short", SQUARE)
    install_font("Tall", "\U000f0000", ascent=3000)
    one, both = size(drawn(document(SQUARE, ""))), size(drawn(document(f"{SQUARE}\U000f0000", "")))
    assert both == pytest.approx((one[0] + 0.06 * 360, one[1]), abs=2)


def test_the_chosen_font_comes_first(drawn, document, install_font):
    font = install_font("House Style", "一")
    assert size(drawn(document("一", ""), font=font))[1] > 2 * size(drawn(document("一", "")))[1]


def test_a_missing_glyph_is_refused_before_any_work(film, document, install_font, tmp_path):
    source, steps = film(tmp_path / "films" / "a.mp4"), []
    with pytest.raises(VideoError, match=r"𠀀 \(U\+20000, at 00:00:01.000\).*fonts-hanazono.*--font"):
        burned(source, document("食𠀀"), progress=steps.append)
    assert not steps and list(source.parent.iterdir()) == [source]


def test_a_box_that_libass_draws_all_the_same_is_not_delivered(film, document, monkeypatch, tmp_path):
    monkeypatch.setattr("jiboo.video.fonts.Face.advances", lambda _, wanted: dict.fromkeys(wanted, 1.0))
    source = film(tmp_path / "a.mp4")
    with pytest.raises(VideoError, match="glyph 0x10FFF0"):
        burned(source, document("\U0010fff0"))
    assert list(tmp_path.iterdir()) == [source]


def test_markup_is_drawn_as_text(drawn, document):
    ink = drawn(document(r"{\an8}a\Nb{c}", ""))
    assert box(ink)[0] > 300 and size(ink)[0] > 4 * size(drawn(document("ab", "")))[0]


@pytest.mark.parametrize(
    ("size_", "pixel", "turn"),
    [("640x360", "1", False), ("360x360", "16/9", False), ("640x360", "1", True), ("480x360", "4/3", True)],
)
def test_a_square_is_shown_square_and_low(
    film, turned, document, played, install_font, tmp_path, size_, pixel, turn
):
    install_font("Squares", SQUARE)
    source = film(tmp_path / "a.mp4", f"-vf setsar={pixel}", **STILL | {"size": size_})
    result = played(burned(turned(source, source) if turn else source, document(SQUARE * 4, "")))
    with result.open() as container:
        aspect = container.streams.video[0].sample_aspect_ratio or 1
        assert next(container.decode(video=0)).rotation == 0
    ink = result.ink()[1000]
    width, height = size(ink)
    assert aspect == (1 / Fraction(pixel) if turn else Fraction(pixel))
    assert (ink.shape[0] > ink.shape[1] * aspect) == turn
    assert width * aspect / height == pytest.approx(3.6, rel=0.1)  # four ems by one, with their outline
    assert box(ink)[0] > 0.8 * ink.shape[0]


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_fields_keep_their_order(film, document, played, tmp_path, order):
    source = film(tmp_path / "a.ts", f"-vf setfield={order} -flags +ildct+ilme", size="160x96", rate="25")
    result = played(burned(source, document()))
    with result.open() as container:
        assert next(container.decode(video=0)).interlaced_frame
    assert burn.Raster.probe(burn.FFmpeg.find(), burn.Movie.open(result.path)).first_field == order
    assert result.ink()[1000].any()


@pytest.mark.parametrize(
    ("name", "options", "codec", "pixels"),
    [
        ("a.mov", "-c:v prores_ks", "prores", "yuv422p10le"),
        ("a.mkv", "-pix_fmt yuv420p10le", "h264", "yuv420p10le"),
        ("a.mxf", "-r 25 -pix_fmt yuv422p", "h264", "yuv422p"),
        ("a.mov", "-c:v png -vf scale=161:91", "h264", "yuv420p"),
        ("a.avi", "-c:v mjpeg -pix_fmt yuvj420p", "h264", None),
        ("a.webm", "-c:v libvpx", "h264", "yuv420p"),
    ],
)
def test_the_picture_keeps_its_quality(film, document, played, tmp_path, name, options, codec, pixels):
    source = film(tmp_path / name, options)
    result = played(burned(source, document()))
    with result.open() as container:
        assert container.streams.video[0].codec_context.name == codec
        frame = next(container.decode(video=0))
        assert pixels in (None, frame.format.name)
        assert np.median(frame.to_ndarray(format="rgb24")) == pytest.approx(128, abs=3)
    assert result.ink()[1000].any()
    assert result.sound() == played(source).sound()


def test_colour_and_timecode_are_kept(film, document, played, tmp_path):
    colour = "-vf setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709"
    source = film(tmp_path / "a.mov", f"{colour} -timecode 00:59:50;00", rate="30000/1001")
    with played(burned(source, document())).open() as container:
        picture = container.streams.video[0]
        assert picture.metadata["timecode"] == "00:59:50;00" and picture.average_rate == Fraction(30000, 1001)
        assert picture.codec_context.colorspace == picture.codec_context.color_primaries == 1


@pytest.mark.parametrize(
    ("name", "before", "options"),
    [
        ("a.mp4", "", ""),
        ("late-audio.ts", "-itsoffset 2", "-c:v libx264 -output_ts_offset 3600"),
        ("late-picture.ts", "", "-c:v libx264 -vf setpts=PTS+2/TB -fps_mode passthrough"),
        ("late-picture.mkv", "", "-vf setpts=PTS+2/TB -fps_mode passthrough"),
        ("uneven.mp4", "", "-vf select=not(between(n\\,5\\,12)) -fps_mode vfr"),
    ],
)
def test_cues_are_on_exactly_their_frames(film, document, played, tmp_path, name, before, options):
    source = film(tmp_path / name, options, rate="30000/1001", before=before)
    spans = [(first, first + 3) for first in range(20, 80, 5)]
    times = [tuple(round(frame * 1001 / 30) for frame in span) for span in spans]
    ink = played(burned(source, document(times=times))).ink()
    assert list(ink) == pytest.approx(list(played(source).ink()), abs=1)
    shown = [round(ms * 30 / 1001) for ms, frame in ink.items() if frame.any()]
    assert shown == [frame for span in spans for frame in range(*span)]


@pytest.mark.parametrize("region", [(0.86, 0.94), (0.6, 0.72), (0.05, 0.15)])
def test_only_hokkien_is_added_clear_of_mandarin_in_the_picture(drawn, document, region):
    ink = drawn(document("愛睏", "他們很想去睡覺", region=region))
    top, bottom, _, _ = box(ink)
    assert bottom < region[0] * 360 or top > region[1] * 360
    assert top > 180 and size(ink) == pytest.approx(size(drawn(document("愛睏", ""))), abs=2)


def test_mandarin_speech_that_the_picture_shows_is_not_drawn_again(still, document):
    whole = document("他們想睡", "他們想睡", "", region=(0.8, 0.9))
    (entry,) = whole.entries
    entry = replace(entry, cue=replace(entry.cue, spoken_language="zh", from_guide=True))
    assert burned(still, replace(whole, entries=(entry,))) is None


@pytest.mark.parametrize("text", ["愛睏就去睏" * 8, "x" * 150, "食飽未，" * 150], ids=len)
def test_long_text_stays_inside_the_picture(drawn, document, text):
    top, bottom, left, right = box(
        drawn(document(text, roman="tsia̍h " * 30), rendering=Rendering(roman="tailo"))
    )
    assert top > 10 and bottom < 350 and left > 20 and right < 620
