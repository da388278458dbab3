"""The computers that a bundle can be made for."""

import platform
import re
import sys
from dataclasses import dataclass
from typing import Self

from jiboo.errors import UsageError, no_such

OLDEST_PYTHON = 11
OLDEST = {"windows": "10", "macos": "13", "linux": "2.28"}  # Linux by its glibc
NAMES = ("windows-x86_64", "macos-arm64", "macos-x86_64", "linux-x86_64", "linux-arm64")
_ALIASES = {"amd64": "x86_64", "x64": "x86_64", "intel": "x86_64", "aarch64": "arm64", "darwin": "macos"}


@dataclass(frozen=True)
class Platform:
    system: str
    machine: str
    python: str

    @classmethod
    def named(cls, name: str | None = None, python: str | None = None) -> Self:
        """What is left out is as on this computer."""
        name = name or f"{platform.system()}-{platform.machine()}"
        words = [_ALIASES.get(word, word) for word in name.lower().split("-")]
        if words in (["windows"], ["linux"]):
            words.append("x86_64")
        if words == ["macos"]:
            raise UsageError("say which Mac: macos-arm64 for Apple silicon, or macos-x86_64 for Intel")
        if words == ["windows", "arm64"]:
            raise UsageError(
                "Windows on Arm lacks some wheels; bundle windows-x86_64, and use the x64 Python there"
            )
        if "-".join(words) not in NAMES:
            raise UsageError(no_such("platform", name, NAMES))
        version = re.fullmatch(r"3\.([0-9]{1,2})(?:\.[0-9]+)?", python or f"3.{sys.version_info.minor}")
        if not version or int(version[1]) < OLDEST_PYTHON:
            raise UsageError(
                f"--python takes a version from 3.{OLDEST_PYTHON} on, such as 3.13, not {python}"
            )
        return cls(words[0], words[1], f"3.{int(version[1])}")

    def __str__(self) -> str:
        system = {"windows": "Windows", "macos": "macOS", "linux": "Linux with glibc"}[self.system]
        return f"{system} {OLDEST[self.system]} or later on {self.machine}, Python {self.python}"

    @property
    def triple(self) -> str:
        """As uv names it."""
        systems = {
            "windows": "pc-windows-msvc",
            "macos": "apple-darwin",
            "linux": self._manylinux(OLDEST["linux"]),
        }
        return f"{self._processor}-{systems[self.system]}"

    @property
    def tags(self) -> list[str]:
        """As pip names it. Given a macOS it takes the older ones too, but not so for a glibc."""
        if self.system == "windows":
            return ["win_amd64"]
        if self.system == "macos":
            return [f"macosx_{OLDEST['macos']}_0_{self.machine}"]
        minors = range(int(OLDEST["linux"].split(".")[1]), 4, -1)
        names = [*(self._manylinux(f"2.{minor}") for minor in minors), "manylinux2014"]
        return [f"{name}_{self._processor}" for name in names]

    @property
    def _processor(self) -> str:
        return "aarch64" if self.machine == "arm64" else self.machine

    @staticmethod
    def _manylinux(glibc: str) -> str:
        return f"manylinux_{glibc.replace('.', '_')}"
