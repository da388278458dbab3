import pytest

from jiboo.lines import tidy
from jiboo.profile import BUILT_IN, Profile, ProfileError


def test_a_profile_keeps_the_defaults_that_it_leaves_out(tmp_path):
    path = tmp_path / "house.toml"
    path.write_bytes(
        'line_characters = 15\r\ncomma = "　"\r\ncharacters_per_second = 7.5'.encode("utf-8-sig")
    )
    profile = Profile.read(path)
    assert (profile.line_columns, profile.comma, profile.reading_ms(30)) == (30, "　", 2000)
    assert profile.max_duration_ms == Profile.read().max_duration_ms == 7000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"line_chars = 15", "no setting called line_chars"),
        (b'line_characters = "15"', "line_characters must be a whole number"),
        (b"gap_frames = true", "gap_frames must be a whole number"),
        (b"characters_per_second = nan", "characters_per_second must be a number"),
        (b"characters_per_second = 0", "must be more than 0"),
        (b"comma = 1", "comma must be text"),
        (b"min_duration_ms = 8000", "more than max_duration_ms"),
        (b"version = 2", "version = 1"),
        (b"line_characters 15", "line 1"),
        ('comma = "，"'.encode("cp950"), "UTF-8"),
        (None, "No such file"),
    ],
)
def test_a_bad_profile_is_refused_with_its_name_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "house.toml"
    if content:
        path.write_bytes(content)
    with pytest.raises(ProfileError, match=f"house.toml: .*{cause}"):
        Profile.read(path)


def test_every_built_in_style_is_there_by_name():
    default, children, taiwan = map(Profile.read, BUILT_IN)
    assert (default, children.characters_per_second) == (Profile.read(), 7)
    assert (taiwan.line_characters, taiwan.max_lines) == (15, 1)
    assert tidy("你好，再見！", taiwan) == "你好 再見"
    with pytest.raises(ProfileError, match="built in are default, children, taiwan"):
        Profile.read("netflix")
