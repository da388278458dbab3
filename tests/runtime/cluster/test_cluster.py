"""A real scheduler and two workers on loopback, with TLS. The tests share them, and run in this order."""

import os
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import jiboo
from jiboo.cluster import ClusterError, keys
from jiboo.errors import MediaError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc")

# The command. While the file that its first argument names is there, a worker is killed at its second span.
COMMAND = """
import os, sys
from jiboo import cli, journal

def append(self, line, write=journal.Journal._append, spans=[]):
    write(self, line)
    spans += [line] * (b"span" in line and os.path.exists(sys.argv[1]))
    if len(spans) == 2:
        os.unlink(sys.argv[1])
        os.kill(os.getpid(), 9)

journal.SHORTEST_MS, journal.Journal._append = 0, append
sys.exit(cli.main(["cluster", *sys.argv[2:]]))
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    root = tmp_path_factory.mktemp("cluster")
    keys.make(root / "keys")
    environment = os.environ | {"TMPDIR": str(root)}
    with ExitStack() as stack:

        def start(name, *arguments):
            (root / name).mkdir()
            command = [sys.executable, "-c", COMMAND, root / "doom", *arguments, "--keys", root / "keys"]
            node = stack.enter_context(
                subprocess.Popen(command, cwd=root / name, env=environment, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(node.kill)
            return node

        def address(node):
            return node.stdout.readline().split()[5].removesuffix(".")

        scheduler = start("scheduler", "scheduler", "--listen", "localhost:0")
        cluster = jiboo.Cluster(address(scheduler), root / "keys")
        workers = [start(name, "worker", cluster.address) for name in ("one", "two")]
        addresses = [cluster.address, *map(address, workers)]
        yield SimpleNamespace(root=root, cluster=cluster, nodes=[scheduler, *workers], addresses=addresses)


def content(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_each_listens_on_one_socket_of_loopback_and_refuses_a_client_without_a_certificate(running):
    anonymous = ssl.create_default_context(cafile=running.cluster.keys)
    anonymous.check_hostname = False
    for node, address in zip(running.nodes, running.addresses, strict=True):
        (listening,) = [each.laddr for each in psutil.Process(node.pid).net_connections() if not each.raddr]
        assert address == f"tls://127.0.0.1:{listening.port}" and listening.ip == "127.0.0.1"
        with (
            socket.create_connection(listening, 60) as plain,
            pytest.raises(ssl.SSLError, match=r"CERTIFICATE_REQUIRED|EOF"),
            anonymous.wrap_socket(plain, suppress_ragged_eofs=False) as connection,
        ):
            connection.recv(1)


def test_other_keys_or_none_are_refused_with_the_cause(running, tmp_path, make_video, make_pack, monkeypatch):
    keys.make(tmp_path / "other")
    video, address = make_video(tmp_path / "a.wav"), running.cluster.address
    with pytest.raises(ClusterError, match="has other keys"):
        jiboo.subtitle(video, model=make_pack(), cluster=jiboo.Cluster(address, tmp_path / "other"))
    monkeypatch.setattr("jiboo.cluster.contact.PATIENCE_S", 0.3)
    with pytest.raises(ClusterError, match="--keys are given"):
        jiboo.subtitle(video, model=make_pack(), cluster=jiboo.Cluster(address.removeprefix("tls://")))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("version", "it has Jiboo .* and this is 9.9"),
        ("pack", "its pack other is not"),
        ("view", "cannot see"),
    ],
)
def test_workers_that_differ_give_a_clear_error(
    running, tmp_path, make_video, make_pack, monkeypatch, fault, cause
):
    video, pack = make_video(tmp_path / "a.wav"), make_pack()
    subtitler = jiboo.Subtitler(model=pack)
    if fault == "version":
        monkeypatch.setattr("jiboo.cluster.crew.__version__", "9.9")
    elif fault == "pack":
        shutil.copytree(make_pack("other"), pack, dirs_exist_ok=True)
    else:
        monkeypatch.chdir(tmp_path)
        video = Path("/proc/self/cwd/a.wav")  # which is another place for each process
    with pytest.raises(ClusterError, match=f"cannot be used, and there is no other: .*{cause}"):
        list(subtitler.run_all(subtitler.plan(video), cluster=running.cluster))
    assert list(content(tmp_path)) == ["a.wav"]


def test_a_worker_that_cannot_see_the_files_is_passed_over(running, make_video, monkeypatch):
    monkeypatch.chdir(running.root / "two")
    for name in "ab":
        Path(f"{name}.mp4").write_text("not a video")
    subtitler, notices = jiboo.Subtitler(), []
    planned = subtitler.plan("/proc/self/cwd/")
    results = list(subtitler.run_all(planned, cluster=running.cluster, on_notice=notices.append))
    assert [result.worker.rpartition("-")[2] for result in results] == [str(running.nodes[2].pid)] * 2
    assert all(isinstance(result.error, MediaError) for result in results)
    assert len(notices) == 1 and f"-{running.nodes[1].pid} cannot be used: it cannot see" in notices[0]


def test_a_worker_that_is_killed_in_mid_file_is_succeeded(
    running, tmp_path, read_aloud, write_media, subtitler, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_media(Path("in", "ep.mkv"), read_aloud(slice(30, 150, 30))[0])
    subtitler.run(*subtitler.plan(shutil.copytree("in", "here")))
    (running.root / "doom").touch()
    notices, reports = [], []
    (result,) = subtitler.run_all(
        subtitler.plan("in"), reports.append, cluster=running.cluster, on_notice=notices.append
    )
    assert (result.status, result.source) == ("subtitled", Path("in", "ep.mkv")) and result.resumed_ms
    assert content(Path("in")) == content(Path("here"))
    assert sorted(node.poll() or 0 for node in running.nodes) == [-9, 0, 0]
    assert len(notices) == 1 and "was lost; another will go on" in notices[0]
    assert {report.source for report in reports} == {result.source}


def test_the_end_of_the_scheduler_is_told_to_all(running, tmp_path):
    scheduler, *workers = running.nodes
    subtitler = jiboo.Subtitler()
    with pytest.raises(ClusterError, match="the scheduler has gone"):
        next(subtitler.watch(tmp_path, settle_s=0.5, cluster=running.cluster, on_look=scheduler.terminate))
    assert scheduler.wait(120) == 0 and 1 in [worker.wait(120) for worker in workers]
