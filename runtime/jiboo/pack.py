"""A model pack: a folder of models, with a manifest that lists them by role."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from jiboo.errors import PackError

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
CARD = "README.md"
STARTER = Path(__file__).parent / "packs" / "starter"
MOST_MANIFEST_BYTES = 2**20

_KINDS_OF_VERSION_1 = ("silero-onnx", "ctc-onnx", "arrays")
# What would leave the folder, or could not be stored, on any system or on a FAT stick.
_UNPORTABLE = re.compile(r'^$|[\x00-\x1f<>:"\\|?*]|[. ]$|^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)', re.I)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stays_inside(file: str) -> bool:
    """Whether a relative path, written with /, names a file within its folder on every system."""
    return not any(map(_UNPORTABLE.search, file.split("/")))


@dataclass(frozen=True)
class Component:
    """Files are named relative to the pack, with / between folders."""

    file: str
    kind: str
    sha256: str
    licence: str
    settings: dict[str, Any] = field(default_factory=dict)  # numbers, strings, booleans and lists
    files: dict[str, str] = field(default_factory=dict)  # further files, each with its SHA-256
    precision: str = "int8"  # of a network's weights; "fp16" and "fp32" can use a GPU in ONNX Runtime

    @classmethod
    def of(
        cls,
        folder: Path,
        file: str,
        kind: str,
        licence: str,
        settings: Mapping[str, Any] | None = None,
        files: Iterable[str] = (),
        precision: str = "int8",
    ) -> Self:
        """For files that have been written into a pack's `folder`."""
        further = {name: file_sha256(folder / name) for name in sorted(set(files) - {file})}
        return cls(file, kind, file_sha256(folder / file), licence, dict(settings or {}), further, precision)

    def __post_init__(self) -> None:
        texts = (self.file, self.kind, self.sha256, self.licence, self.precision, *self.files.values())
        if not all(isinstance(text, str) for text in texts) or not isinstance(self.settings, dict):
            raise TypeError("a component has a field of the wrong type")

    @property
    def checksums(self) -> dict[str, str]:
        return {self.file: self.sha256, **self.files}

    @property
    def version(self) -> int:
        """The oldest format that can hold it."""
        numbers = all(type(value) in (int, float) for value in self.settings.values())
        plain = not self.files and self.precision == "int8" and "/" not in self.file
        return 1 if numbers and plain and self.kind in _KINDS_OF_VERSION_1 else 2

    def entry(self) -> dict[str, Any]:
        """Without the fields of version 2 that it does not use, which would change a pack's hash."""
        unused = {"files": not self.files, "precision": self.precision == "int8"}
        return {name: value for name, value in asdict(self).items() if not unused.get(name)}


@dataclass(frozen=True)
class Pack:
    folder: Path
    name: str
    language: str
    components: dict[str, Component]

    @classmethod
    def open(cls, folder: Path = STARTER) -> Self:
        """Read the manifest and check every file against it."""
        pack = cls.listed(folder)
        with _reading(folder):
            for file, sha256 in pack.checksums.items():
                if (folder / file).exists() and not (folder / file).is_file():  # a device never ends
                    raise PackError(f"{folder}: {file} is not a file")
                if file_sha256(folder / file) != sha256:
                    raise PackError(f"{folder}: {file} is damaged; copy the pack again")
        return pack

    @classmethod
    def listed(cls, folder: Path) -> Self:
        """As the manifest describes it, with no other file read."""
        with _reading(folder), (folder / MANIFEST).open("rb") as file:
            return cls.parse(file.read(MOST_MANIFEST_BYTES + 1), folder)

    @classmethod
    def parse(cls, content: bytes, folder: Path, called: str = "") -> Self:
        """`called` is its name in messages, if that is not the folder."""
        called = called or str(folder)
        try:
            if len(content) > MOST_MANIFEST_BYTES:
                raise ValueError("it is over 1 MB")
            manifest = json.loads(content)
            if manifest["version"] > FORMAT_VERSION:
                raise PackError(f"{called}: this pack is from a newer release; upgrade Jiboo to use it")
            components = {role: Component(**entry) for role, entry in manifest["components"].items()}
            pack = cls(folder, manifest["name"], manifest["language"], components)
            if not (isinstance(pack.name, str) and isinstance(pack.language, str)):
                raise TypeError("its name and language must be text")
            pack.manifest().encode()  # JSON can spell characters that UTF-8 cannot
            checksums = pack.checksums
            if not all(each.checksums.items() <= checksums.items() for each in components.values()):
                raise ValueError("it gives one file two checksums")
        except KeyError as error:
            raise PackError(f"{called}: {MANIFEST} is damaged (it has no {error})") from error
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise PackError(f"{called}: {MANIFEST} is damaged ({error})") from error
        for file in checksums:
            if not stays_inside(file):
                raise PackError(f"{called}: {file} lies outside the pack, or is no name for a file")
        return pack

    @property
    def checksums(self) -> dict[str, str]:
        """Of every file that a run may read."""
        return {file: sha256 for each in self.components.values() for file, sha256 in each.checksums.items()}

    def component(self, role: str) -> Component:
        if role not in self.components:
            raise PackError(f"{self.folder}: this pack has no {role.replace('_', ' ')}")
        return self.components[role]

    def path(self, role: str) -> Path:
        return self.folder / self.component(role).file

    def manifest(self) -> str:
        """Says version 1 wherever the first release could run the pack, which refuses any other by name."""
        components = {role: component.entry() for role, component in self.components.items()}
        version = max((component.version for component in self.components.values()), default=1)
        fields = {"version": version, "name": self.name, "language": self.language}
        return json.dumps({**fields, "components": components}, ensure_ascii=False, indent=2) + "\n"

    @cached_property
    def sha256(self) -> str:
        """Changes whenever a model or a setting does."""
        return hashlib.sha256(self.manifest().encode()).hexdigest()


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        missing = Path(error.filename or MANIFEST).name
        raise PackError(f"{folder}: not a whole model pack ({missing}: {error.strerror})") from error
