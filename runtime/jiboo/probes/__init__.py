"""Trials in a process of their own, since a missing or mismatched native library can kill its caller."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from typing import Any

from jiboo.errors import JibooError

COMMAND = (sys.executable, "-P", "-m", "jiboo.probes")  # -P: a folder of videos is no place to import from
PATIENCE_S = 180  # a card that is newer than the libraries first compiles their kernels

_NOISE = re.compile(r"\x1b\[[0-9;]*m|\0")
_MISSING_LIBRARY = re.compile(
    r"([\w.+-]+): cannot open shared object|depends on \"([\w.+-]+)\" which is missing"
    r"|(?:Library|Could not locate|Could not load library|Unable to load any of) "
    r"\{?([\w+-]+\.(?:so[\d.]*\b|dll))"
)


class ProbeError(JibooError):
    """The cause, in a few words."""


def ask(trial: str, *arguments: str) -> Any:
    """What the function of this name in `jiboo.probes.trials` returns. Each is run once in a process."""
    answer, fault = _run(trial, *arguments)
    if fault:
        raise ProbeError(fault)
    return answer


@cache
def _run(*arguments: str) -> tuple[Any, str]:
    try:
        ended = subprocess.run(
            [*COMMAND, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE_S,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        )
    except subprocess.TimeoutExpired:
        return None, f"it gave no answer in {PATIENCE_S} s"
    except OSError as error:
        return None, f"Python could not be started ({error.strerror})"
    reply: dict[str, Any] = {}
    with suppress(ValueError, IndexError):
        reply = json.loads(ended.stdout.rsplit("\n\n", 1)[1])
    if "answer" in reply and not ended.returncode:
        return reply["answer"], ""
    log = _NOISE.sub("", f"{ended.stdout if not reply else ''}\n{ended.stderr}")
    if library := _MISSING_LIBRARY.search(f"{reply.get('fault', '')}\n{log}"):
        return None, f"{library[library.lastindex or 0]} is missing"
    last = log.strip().rpartition("\n")[2]
    fault = reply.get("fault") or f"it crashed ({_ending(ended.returncode)}){': ' * bool(last)}{last}"
    return None, " ".join(fault.split())[:300]


def _ending(status: int) -> str:
    if status < 0:
        return signal.strsignal(-status) or f"signal {-status}"
    return f"status {status:#x}" if status > 255 else f"status {status}"
