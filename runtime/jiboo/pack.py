"""A model pack: a folder of models, with a manifest that lists them by role."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from jiboo.errors import PackError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
STARTER = Path(__file__).parent / "packs" / "starter"


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Component:
    file: str
    kind: str
    sha256: str
    licence: str
    settings: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Pack:
    folder: Path
    name: str
    language: str
    components: dict[str, Component]

    @classmethod
    def open(cls, folder: Path = STARTER) -> Self:
        """Read the manifest and check every file against it."""
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["version"] > FORMAT_VERSION:
                raise PackError(f"{folder}: this pack is from a newer release; upgrade Jiboo to use it")
            components = {role: Component(**entry) for role, entry in manifest["components"].items()}
            pack = cls(folder, manifest["name"], manifest["language"], components)
            for component in components.values():
                pack._verify(component)
        except OSError as error:
            missing = Path(error.filename or MANIFEST).name
            raise PackError(f"{folder}: not a whole model pack ({missing}: {error.strerror})") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise PackError(f"{folder}: {MANIFEST} is damaged ({error})") from error
        return pack

    def _verify(self, component: Component) -> None:
        if Path(component.file).name != component.file:
            raise PackError(f"{self.folder}: {component.file} lies outside the pack")
        if file_sha256(self.folder / component.file) != component.sha256:
            raise PackError(f"{self.folder}: {component.file} is damaged; copy the pack again")

    def component(self, role: str) -> Component:
        if role not in self.components:
            raise PackError(f"{self.folder}: this pack has no {role.replace('_', ' ')}")
        return self.components[role]

    def path(self, role: str) -> Path:
        return self.folder / self.component(role).file

    def manifest(self) -> str:
        components = {role: asdict(component) for role, component in self.components.items()}
        fields = {"version": FORMAT_VERSION, "name": self.name, "language": self.language}
        return json.dumps({**fields, "components": components}, ensure_ascii=False, indent=2) + "\n"

    @property
    def sha256(self) -> str:
        """Changes whenever a model or a setting does."""
        return hashlib.sha256(self.manifest().encode()).hexdigest()
