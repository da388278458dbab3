"""The wheels that another computer needs. uv resolves, since pip would evaluate markers for this one."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

from jiboo import own_wheel
from jiboo.errors import JibooError
from jiboo.platforms import OLDEST, Platform

_NEEDS_BUILDING = re.compile(r"Wheels are required for `([\w.-]+)`")
_SECRET = re.compile(r"(?<=://)[^/\s]+@")


class WheelError(JibooError):
    """The wheels cannot be gathered."""


def own(folder: Path) -> Path:
    installed = distribution("jiboo")
    if not (clone := own_wheel.source(installed)):
        return own_wheel.repack(installed, folder)
    _tool(folder, "uv", "build", "--wheel", "--python", sys.executable, "--out-dir", str(folder), str(clone))
    return next(folder.glob("jiboo-*.whl"))


def gather(wheel: Path, extras: Sequence[str], target: Platform) -> None:
    """Put beside a wheel all that it needs, and pip, which Debian's Python lacks."""
    folder, name = wheel.parent, wheel.name.split("-")[0]
    wanted = f"{name}[{','.join(extras)}] @ {wheel.as_uri()}\npip\n"
    pins, unbuilt = _resolve(folder, wanted, name, target)
    ready = [pin for pin in pins if pin.split("==")[0] not in unbuilt]
    tags = [f"--platform={tag}" for tag in target.tags]
    options = [f"--python-version={target.python}", "--implementation=cp", "--only-binary=:all:", *tags]
    _tool(folder, "pip", "download", "--no-deps", "--dest=.", *options, *ready)
    for pin in sorted(set(pins) - set(ready)):
        before = set(folder.iterdir())
        _tool(folder, "pip", "wheel", "--no-deps", "--wheel-dir=.", pin)
        if not all(built.name.endswith("-none-any.whl") for built in set(folder.iterdir()) - before):
            raise WheelError(f"{pin} has no wheel for {target}, and would have to be compiled there")


def _resolve(folder: Path, wanted: str, name: str, target: Platform) -> tuple[list[str], list[str]]:
    """Every version, and the names of the packages that are published only as source."""
    unbuilt: list[str] = []

    def solved(*where: str) -> list[str]:
        command = ["pip", "compile", "-", "--no-header", "--no-annotate", f"--no-emit-package={name}", *where]
        command += [f"--python-version={target.python}", "--only-binary=:all:"]
        command += [f"--no-binary={each}" for each in unbuilt]
        return re.findall(r"^[\w.-]+==\S+", _tool(folder, "uv", *command, given=wanted), re.M)

    def lacking(*where: str) -> list[str]:
        try:
            solved(*where)
        except WheelError as error:
            return [each for each in _NEEDS_BUILDING.findall(str(error)) if each not in unbuilt]
        return []

    while True:
        try:
            return solved(f"--python-platform={target.triple}"), unbuilt
        except WheelError as error:
            if not (needed := _NEEDS_BUILDING.findall(str(error))):
                raise
            # What has wheels, but only for other platforms, holds compiled code.
            if not (source_only := lacking("--universal")):
                advice = "try another --python, or fewer extras"
                raise WheelError(f"{needed[0]} has no wheel for {target}; {advice}") from error
            unbuilt += source_only


def _tool(folder: Path, module: str, *arguments: str, given: str = "") -> str:
    if not find_spec(module):
        raise WheelError(
            f"bundle needs {module}; install both with: pip install pip uv (or uv pip install pip uv)"
        )
    settings = {"MACOSX_DEPLOYMENT_TARGET": f"{OLDEST['macos']}.0", "NO_COLOR": "1", "PYTHONUTF8": "1"}
    settings |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1", "PIP_REQUIRE_VIRTUALENV": "0"}
    ended = subprocess.run(
        [sys.executable, "-P", "-m", module, "--quiet", *arguments],
        cwd=folder,  # away from any project whose settings uv would take up
        env=os.environ | settings,
        input=given,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if ended.returncode:
        cause = _SECRET.sub("", " ".join(ended.stderr.split()))
        raise WheelError(f"the wheels cannot be fetched; {module} says: {cause[-1500:]}")
    return ended.stdout
