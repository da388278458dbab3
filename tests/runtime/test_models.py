import json
import os
import random
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
from tokenizers import Tokenizer
from tokenizers.models import BPE

import jiboo
from jiboo import downloads, installation, probes, store
from jiboo.cli import main
from jiboo.errors import PackError
from jiboo.pack import CARD, MANIFEST, STARTER, Component, Pack
from jiboo.probes import trials
from jiboo.recognisers import open_model
from jiboo.whisper.borrowing import record_file

WEIGHTS = "whisper/model.bin"


@pytest.fixture(autouse=True)
def _here(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.fixture
def models(capsys):
    def run(*arguments):
        status = main(["models", *map(str, arguments)])
        return status, "".join(capsys.readouterr())

    return run


def write_pack(folder="stick/drama", name="drama", seed=0):
    (folder := Path(folder)).joinpath("whisper").mkdir(parents=True)
    (folder / WEIGHTS).write_bytes(random.Random(seed).randbytes(300_000))
    (folder / CARD).write_text("Credits")
    pack = Pack(
        folder, name, "nan", {"recogniser": Component.of(folder, WEIGHTS, "whisper-ctranslate2", "MIT")}
    )
    (folder / MANIFEST).write_text(pack.manifest(), "utf-8")
    return pack


def zipped(pack, spell=lambda name: name, more=(), method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path := Path("stick/pack.zip"), "w", method) as archive:
        for name in (MANIFEST, CARD, WEIGHTS):
            archive.writestr(spell(name), (pack.folder / name).read_bytes())
        for name, content in more:
            archive.writestr(name, content)
    return path


def stored():
    return sorted(path.relative_to(store.packs()).as_posix() for path in store.packs().rglob("*"))


WHOLE = ["drama", f"drama/{CARD}", f"drama/{MANIFEST}", "drama/whisper", f"drama/{WEIGHTS}"]


def test_a_pack_is_added_named_verified_and_removed(models, fake_pipeline, make_video):
    pack = write_pack()
    (pack.folder / "run.py").write_text("not listed")
    assert models("add", "stick")[0] == 0 and stored() == WHOLE
    shutil.rmtree("stick")
    assert "installed already" in models("add", store.packs() / "drama")[1]
    listed = json.loads(models("list", "--json")[1])["models"]
    assert [(each["name"], each["writes"]) for each in listed] == [
        ("starter", "hokkien"),
        ("large", "hokkien"),
        ("drama", "hokkien"),
    ]
    assert models("verify", "drama") == (0, f"drama: whole, {pack.sha256}\n")

    video = make_video(Path("drama/a.wav"))  # a folder of videos with the pack's name
    assert jiboo.subtitle(video, model="drama")[0].status == "subtitled"
    Path("jiboo.toml").write_text('model = "drama"')
    assert jiboo.subtitle(video)[0].status == "skipped" and fake_pipeline.made[0].pack.sha256 == pack.sha256
    assert models("remove", "drama")[0] == 0 and stored() == [] and video.exists()


@pytest.mark.parametrize(
    "spell",
    [str, "戲劇/{}".format, lambda name: f"drama/{name}".replace("/", "\\")],
    ids=["flat", "folder", "dos"],
)
def test_a_zip_gives_only_the_files_that_its_manifest_lists(models, spell, tmp_path, home):
    more = [("../../../escaped", "x"), (f"{tmp_path}/escaped", "x"), (f"__MACOSX/drama/._{MANIFEST}", "x")]
    assert models("add", zipped(write_pack(), spell, more))[0] == 0
    assert stored() == WHOLE and not [*home.rglob("escaped"), *tmp_path.rglob("escaped")]


def edited(pack, old, new):
    (pack.folder / MANIFEST).write_text(pack.manifest().replace(old, new))
    return pack.folder


def cut(path):
    path.write_bytes(path.read_bytes()[:1000])
    return path


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda pack: cut(pack.folder / WEIGHTS).parents[1], "model.bin is damaged"),
        (lambda pack: (pack.folder / WEIGHTS).unlink() or pack.folder, "it has no whisper/model.bin"),
        (lambda pack: edited(pack, '"version": 2', '"version": 3'), "from a newer release"),
        (lambda pack: edited(pack, WEIGHTS, "../model.bin"), "outside the pack"),
        (lambda pack: edited(pack, '"drama"', '"../drama"'), "cannot name a pack"),
        (lambda pack: edited(pack, '"drama"', '"Starter"'), "the built-in pack's name"),
        (lambda pack: write_pack("stick/other").folder.parent, "several packs (drama, other)"),
        (lambda pack: cut(zipped(pack)), "not a whole zip file"),
        (lambda pack: zipped(pack, method=zipfile.ZIP_BZIP2), "unzip it"),
        (lambda pack: "nowhere", "no such folder or file"),
    ],
)
def test_a_bad_pack_is_refused_by_name_and_leaves_nothing(models, spoil, cause):
    status, said = models("add", spoil(write_pack()))
    assert status and cause in said and stored() == []


def test_a_zip_bomb_is_refused_unread(models):
    pack = write_pack()
    with zipfile.ZipFile(zipped(pack), "a") as archive:
        archive.writestr("zeros", b"")
        archive.getinfo("zeros").file_size = 10**9
    assert "as no pack does" in models("add", "stick/pack.zip")[1] and stored() == []


def test_a_full_disk_or_another_hash_installs_nothing(models, monkeypatch):
    pack = write_pack()
    assert f"its hash is {pack.sha256}" in models("add", pack.folder, "--sha256", "0" * 64)[1]
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    assert "does not fit" in models("add", pack.folder, "--sha256", pack.sha256)[1] and stored() == []


def test_an_installed_pack_gives_way_only_to_a_whole_one_and_when_asked(models, monkeypatch):
    old, new = write_pack(), write_pack("new", seed=1)
    models("add", old.folder)
    assert "give --replace" in models("add", new.folder)[1]
    with monkeypatch.context() as patch:

        def interrupt(*_):
            raise KeyboardInterrupt

        patch.setattr(installation.os, "fsync", interrupt)
        assert models("add", new.folder, "--replace")[0] == 130
    assert open_model("drama").sha256 == old.sha256 and stored() == WHOLE
    assert models("add", new.folder, "--replace")[0] == 0 and open_model("drama").sha256 == new.sha256
    cut(store.packs() / "drama" / WEIGHTS)
    status, said = models("verify")
    assert status == 1 and "starter: whole" in said and "model.bin is damaged" in said


def test_what_a_killed_run_left_is_unlisted_and_swept_a_day_later(models):
    for name in (".partial-old", ".partial-busy"):
        (store.packs() / name).mkdir(parents=True)
    os.utime(store.packs() / ".partial-old", (0, 0))
    models("add", write_pack().folder)
    assert stored() == [".partial-busy", *WHOLE] and store.names() == ["starter", "large", "drama"]


@pytest.mark.parametrize("files", [["run.json"], ["model.json", "config.json"]])
def test_a_run_or_its_stage_must_be_exported_first(models, files):
    Path("run").mkdir()
    for file in files:
        Path("run", file).write_text("{}")
    status, said = models("add", "run", "--model-writes", "hokkien")
    assert status == 1 and "`jiboo export`" in said
    with pytest.raises(PackError, match="`jiboo export`"):
        open_model("run", "hokkien")


def test_removal_stays_inside_the_store(models, tmp_path):
    outside = write_pack().folder.absolute()
    (store.packs() / "photos").mkdir(parents=True)
    (store.packs() / "linked").symlink_to(outside)
    for name in ("starter", "STARTER", "..", "../packs", "", outside, "photos"):
        assert models("remove", name)[0] == 1
    for wrong in ("mistyped", "starter"):
        assert models("remove", "linked", wrong)[0] == 1 and "linked" in stored()
    assert models("remove", "linked")[0] == 0
    assert stored() == ["photos"] and Pack.open(outside) and Pack.listed(STARTER)


def test_whisper_models_are_listed_with_their_language_and_removed(models, home, monkeypatch):
    monkeypatch.setattr(probes, "ask", lambda trial, *arguments: getattr(trials, trial)(*arguments))
    folder = shutil.copytree(trials.WHISPER_MODEL, Path("breeze"))
    Tokenizer(BPE()).save("breeze/tokenizer.json")
    assert "--model-writes" in models("add", folder)[1]
    assert models("add", folder, "--model-writes", "mandarin")[0] == 0
    assert open_model("local/breeze").language == "zh" and models("verify", "local/breeze")[0] == 0

    cached = shutil.copytree(folder, Path("hub/models--some--model/snapshots/abc"))
    (cached.parents[1] / "refs").mkdir()
    (cached.parents[1] / "refs" / "main").write_text("abc")
    record_file("some/model").write_text("hokkien\n")
    rows = [line.split()[:3] for line in models()[1].splitlines()[3:5]]
    assert rows == [
        ["local/breeze", "faster-whisper", "mandarin"],
        ["some/model", "faster-whisper", "hokkien"],
    ]
    assert "which other programs share" in models("remove", "local/breeze", "some/model")[1]
    assert not [path for path in home.rglob("*") if path.is_file()] and (cached / "model.bin").exists()


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serves the test's folder on loopback. It breaks off as many answers for weights as `breaks` says."""
    state = SimpleNamespace(breaks=0, ranges=True, asked=[], redirects={})

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.partition("?")[0]
            state.asked.append((name, self.headers["Range"], self.headers["Authorization"]))
            if name in state.redirects or not (path := tmp_path / name[1:]).is_file():
                self.send_response(302 if name in state.redirects else 404)
                self.send_header("Location", state.redirects.get(name, ""))
                return self.end_headers()
            start = int(self.headers["Range"][6:-1]) if state.ranges and self.headers["Range"] else 0
            content = path.read_bytes()[start:]
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            if state.breaks and name.endswith(WEIGHTS):
                state.breaks -= 1
                content = content[:100_000]
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("NO_PROXY", "127.0.0.1,localhost")
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    monkeypatch.setattr(downloads, "PAUSES_S", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        state.address = f"http://127.0.0.1:{http.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", f"{state.address}/hub")
        monkeypatch.setenv("HF_TOKEN", "private")
        yield state
        http.shutdown()


@pytest.mark.parametrize("path", ["pack.zip?key=1", "shared", "drama", "drama/", f"drama/{MANIFEST}"])
def test_a_pack_downloads_from_any_form_of_its_address(models, server, path):
    shutil.copyfile(zipped(write_pack()), "stick/shared")
    assert models("download", f"{server.address}/stick/{path}")[0] == 0
    assert stored() == WHOLE and not any(token for *_, token in server.asked)


def test_the_hubs_token_goes_only_to_the_hub(models, server):
    write_pack("hub/owner/drama/resolve/v2")
    elsewhere = server.address.replace("127.0.0.1", "localhost")
    server.redirects[f"/hub/owner/drama/resolve/v2/{WEIGHTS}"] = f"{elsewhere}/stick/drama/{WEIGHTS}"
    write_pack()
    assert models("download", "owner/drama@v2")[0] == 0 and stored() == WHOLE
    tokens = {(name.split("/")[1], token) for name, _, token in server.asked}
    assert tokens == {("hub", "Bearer private"), ("stick", None)}


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_connection_is_taken_up_again(models, server, ranges):
    write_pack()
    server.breaks, server.ranges = 2, ranges
    assert models("download", f"{server.address}/stick/drama/")[0] == 0
    assert Pack.open(store.packs() / "drama") and any(asked for _, asked, _ in server.asked)


def test_a_failed_download_leaves_nothing_and_shows_no_secret(models, server):
    write_pack()
    server.breaks, server.ranges = 99, False
    address = server.address.replace("//", "//me:secret@")
    for path, cause in (("drama/", "the connection broke"), ("other.zip", "404")):
        status, said = models("download", f"{address}/stick/{path}?key=secret")
        assert status == 1 and cause in said and "secret" not in said and stored() == []
    assert models("download", Path("stick/drama").absolute().as_uri())[0] == 2


def test_a_secure_address_may_not_lead_to_a_plain_one():
    response = requests.Response()
    response.status_code, response.url = 302, "https://a.invalid/pack.zip"
    response.headers["location"] = "http://a.invalid/pack.zip"
    with pytest.raises(PackError, match="not secure"):
        downloads._refuse_downgrade(response)
