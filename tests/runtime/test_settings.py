from pathlib import Path

import pytest

import jiboo
from jiboo.errors import UsageError
from jiboo.settings import SettingsError, project_settings


@pytest.fixture(autouse=True)
def series(tmp_path, monkeypatch, make_video, fake_pipeline):
    monkeypatch.chdir(tmp_path)
    for video in ("show/s1/ep1.wav", "show/s2/ep1.wav", "other/ep1.wav"):
        make_video(Path(video))
    Path("show/names.txt").write_text("阿明\n", "utf-8")


def settle(text, folder="show", encoding="utf-8"):
    Path(folder, "jiboo.toml").write_text(text, encoding)


def written(results):
    return [[path.absolute().relative_to(Path.cwd()).as_posix() for path in each.written] for each in results]


def test_each_video_takes_the_settings_above_it(make_pack, fake_pipeline):
    make_pack("house").rename("show/pack")
    settle('version = 1\nformats = ["ass"]\nglossary = "names.txt"\nmodel = "pack"\nprofile = "Children"\n')
    settle('formats = "txt"\nglossary = "none"\n', "show/s2")
    results = jiboo.subtitle(["show", "other"])
    assert [result.written[0].suffix for result in results] == [".ass", ".txt", ".srt"]
    made = [(m.pack.name, m.profile.characters_per_second, bool(m.glossary)) for m in fake_pipeline.made]
    assert made == [("house", 7, True), ("house", 7, False), ("starter", 9, False)]
    assert [len(result.project) for result in results] == [1, 2, 0]


def test_paths_are_relative_to_the_file_wherever_the_command_is_run(monkeypatch):
    settle("glossary = '..\\names.txt'", "show/s1")
    monkeypatch.chdir("show/s1")
    assert project_settings(Path()).glossary.samefile("../names.txt")


def test_the_command_line_wins_even_with_a_default(fake_pipeline):
    settle('formats = ["ass"]\nsplit = true\nglossary = "names.txt"\nburn = true\nout = "subs"\n')
    results = jiboo.subtitle("show/s1", formats=["srt"], split=False, glossary="none", burn=False, out="o")
    assert written(results) == [["o/ep1.nan-zh.srt", "o/ep1.jiboo.json"]]
    assert fake_pipeline.made[0].glossary is None


def test_a_projects_out_mirrors_its_seasons_however_they_are_named():
    settle('out = "subs"\nformats = []\n')
    assert written(jiboo.subtitle("show/s1/ep1.wav")) == [["show/subs/s1/ep1.jiboo.json"]]
    assert written(jiboo.subtitle("show")) == [[], ["show/subs/s2/ep1.jiboo.json"]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp950"])
def test_any_usual_encoding_reads_alike(encoding):
    Path("show/人名與地名.txt").touch()
    settle('# 這是本節目的設定\r\nglossary = "人名與地名.txt"\r\n', encoding=encoding)
    assert project_settings(Path("show")).glossary.name == "人名與地名.txt"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('glosary = "names.txt"', "no setting called glosary; did you mean glossary?"),
        ('format = "srt"', "did you mean formats?"),
        ("version = 2", "reads only version = 1"),
        ('formats = ["doc"]', "there is no format 'doc'"),
        ("formats = 3", "must be a list"),
        ('burn = "yes"', "must be true or false"),
        ("track = 0", "names no track"),
        ("[jiboo]\nburn = true", "[jiboo] section"),
        ('guide = "ep1.srt"', "a file goes beside its video"),
        ('script = "names.txt"', "belongs to one video"),
        ('profile = "childern"', "built in are"),
        ('glossary = "gone.txt"', "gone.txt, which does not exist"),
        ('glossary = "C:\\Users\\names.txt"', "write / in paths"),
        ('model = "https://host.invalid/pack"', "on the network"),
        ('model = "hf://someone/pack"', "on the network"),
        ("glossary = '\\\\host.invalid\\share\\names.txt'", "on the network"),
        ('out = "//host.invalid/share"', "on the network"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(text, cause):
    settle(text)
    with pytest.raises(SettingsError) as caught:
        project_settings(Path("show/s1"))
    assert str(caught.value).startswith(f"{Path('show/jiboo.toml').absolute()}: ")
    assert cause in str(caught.value)


@pytest.mark.parametrize("text", ["oops", 'model = "s1"'])
def test_one_series_mistake_stops_no_other(text):
    settle(text)
    assert [result.status for result in jiboo.subtitle(["show", "other"])] == [
        "failed",
        "failed",
        "subtitled",
    ]


def test_a_misspelled_keyword_is_refused():
    with pytest.raises(UsageError, match="did you mean glossary"):
        jiboo.Subtitler(glosary="names.txt")
