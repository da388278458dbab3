"""What is refused before any socket is made. None can be made here, whatever the code does."""

import os
import socket

import pytest

from jiboo import Cluster
from jiboo.cli import main
from jiboo.settings import SettingsError, project_settings


@pytest.fixture(autouse=True)
def _no_network(monkeypatch, tmp_path):
    for name in ("connect", "connect_ex", "bind", "sendto"):
        monkeypatch.setattr(socket.socket, name, lambda *_: pytest.fail("a socket was used"))
    for name in ("getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("a name was looked up"))
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("address", "keys", "url"),
    [
        ("LocalHost", None, "tcp://127.0.0.1:8786"),
        ("tcp://127.0.0.2:9/", None, "tcp://127.0.0.2:9"),
        ("[::1]:9", None, "tcp://[::1]:9"),
        ("studio.invalid", "k", "tls://studio.invalid:8786"),
        ("tls://localhost:9", "k", "tls://127.0.0.1:9"),
    ],
)
def test_spellings(address, keys, url):
    assert Cluster(address, keys).url() == url


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("subtitle . --cluster studio.invalid", "needs --keys"),
        ("subtitle . --cluster tcp://192.0.2.1:8786", "needs --keys"),
        ("subtitle . --cluster 127.0.0.1.invalid", "needs --keys"),
        ("subtitle . --cluster tls://localhost", "needs --keys"),
        ("subtitle . --cluster tcp://studio.invalid --keys k", "would not use the keys"),
        ("subtitle . --cluster ws://localhost", "is no address"),
        ("subtitle . --cluster localhost@studio.invalid", "is no address"),
        ("subtitle . --cluster=", "is no address"),
        ("cluster scheduler --listen 192.0.2.1", "needs --keys"),
        ("cluster scheduler --listen :8786", "is no address"),
        ("cluster scheduler --listen 0.0.0.0 --keys k", "every network"),
        ("cluster scheduler --listen [::] --keys k", "every network"),
        ("cluster worker studio.invalid", "needs --keys"),
        ("cluster worker localhost --listen 192.0.2.1", "needs --keys"),
        ("cluster worker studio.invalid --keys k", "with --listen"),
    ],
)
def test_what_is_unsafe_is_refused(capsys, command, cause):
    assert main(command.split()) == 2
    assert cause in capsys.readouterr().err


def test_a_project_cannot_name_a_cluster(tmp_path):
    (tmp_path / "jiboo.toml").write_text('cluster = "localhost"')
    with pytest.raises(SettingsError, match="only the command line"):
        project_settings(tmp_path)


def test_keys_are_private_and_never_replaced(tmp_path, capsys):
    def refusal(name):
        assert main(["cluster", "scheduler", "--keys", name]) == 1
        return capsys.readouterr().err

    assert main(["cluster", "keys", "k"]) == 0
    made = (tmp_path / "k").read_bytes()
    assert main(["cluster", "keys", "k"]) == 1 and (tmp_path / "k").read_bytes() == made
    (tmp_path / "half").write_bytes(made[: len(made) // 2])
    assert "is not a file that" in refusal("half") and "cannot be read" in refusal("gone")
    if os.name == "posix":
        assert (tmp_path / "k").stat().st_mode & 0o777 == 0o600
        (tmp_path / "k").chmod(0o644)
        assert "other users can read it" in refusal("k")


def test_without_the_extra_it_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setattr("jiboo.cluster.address.find_spec", lambda _: None)
    assert main(["cluster", "scheduler"]) == 1
    assert 'pip install ".[cluster]"' in capsys.readouterr().err
