"""A Whisper model that is not in a pack borrows all else from the starter, and is told what it writes."""

import hashlib
import os
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from jiboo import atomic, folders, store
from jiboo.errors import PackError
from jiboo.pack import Component, Pack
from jiboo.recognisers import LANGUAGES, PUBLISHED
from jiboo.whisper import sources
from jiboo.whisper.engine import WEIGHTS

_ASK = " or ".join(f"--model-writes {language}" for language in LANGUAGES)


@dataclass(frozen=True)
class Borrowed(Pack):
    """Its hash is that of the starter, the weights and the language, wherever the weights lie."""

    whisper: Path

    def component(self, role: str) -> Component:
        found = super().component(role)
        return replace(found, file=str(self.whisper / found.file)) if role == "recogniser" else found


def borrow(model: str | os.PathLike[str], writes: str | None) -> Borrowed:
    """`writes` is remembered. Until it is known nothing is downloaded, so a typing mistake stays offline."""
    path, name = Path(model), None
    if not path.is_dir() and not (isinstance(model, str) and (name := sources.hub_name(model))):
        raise PackError(_nothing_called(model))
    if name and name.endswith(".en"):
        raise PackError(f"{model}: this Whisper model knows only English")
    record = record_file(name or path.resolve())
    told = record.read_text("utf-8", "replace").strip() if record.is_file() else None
    if (writes := writes or told) not in LANGUAGES:
        if name and not sources.is_here(name):
            raise PackError(
                f"{model}: there is no such folder or pack here; "
                f"to download a Whisper model of that name, say what it writes with {_ASK}"
            )
        raise PackError(f"{model}: say once what this Whisper model writes, with {_ASK}")
    folder = sources.from_hub(name) if name else sources.from_folder(path)
    if writes != told:
        atomic.write_all({record: f"{writes}\n".encode()})
    starter = Pack.open()
    try:
        whisper = Component.of(folder, WEIGHTS, PUBLISHED, "")
    except OSError as error:
        raise PackError(f"{folder / WEIGHTS}: {error.strerror}") from error
    components = starter.components | {"aligner": starter.component("recogniser"), "recogniser": whisper}
    return Borrowed(starter.folder, name or _called(path), LANGUAGES[writes], components, folder.absolute())


def record_file(model: str | Path) -> Path:
    """A file for each model, so that runs side by side lose nothing of each other's."""
    return folders.home() / "whisper" / "writes" / hashlib.sha256(os.fsencode(model)).hexdigest()[:16]


def _called(folder: Path) -> str:
    return os.fsencode(folder.resolve().name).decode("utf-8", "replace")


def _nothing_called(model: str | os.PathLike[str]) -> str:
    path = Path(model)
    if path.is_file():
        return f"{model}: is a file; name the folder that holds the model"
    near = [str(folder) for folder in path.parent.glob("*/")]
    near += [store.BUILT_IN, *(folder.name for folder in store.packs().glob("*/"))]
    nearest = get_close_matches(str(path), near, 1, cutoff=0.75)
    advice = f"did you mean {nearest[0]}?" if nearest else "`jiboo models` lists the installed packs"
    return f"{model}: there is no model pack or Whisper model of that name; {advice}"
