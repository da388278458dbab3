"""A Whisper model that is not in a pack borrows all else from the starter, and is told what it writes."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from jiboo import atomic, folders, store
from jiboo.deferring import ABSENT
from jiboo.errors import PackError, UsageError
from jiboo.pack import Component, Pack
from jiboo.recognisers import LANGUAGES, PUBLISHED, SPEECH_TRANSLATOR, language
from jiboo.whisper import sources
from jiboo.whisper.engine import WEIGHTS

_DETECTOR = "speech_detector"
_ASK = " or ".join(f"--model-writes {name}" for name in LANGUAGES) + " (or a code, such as en)"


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
    record, told = record_file(name or path.resolve()), remembered(model)
    if name and name.endswith(".en") and (writes or told or "").partition("-")[0] != "en":
        raise PackError(f"{model}: this Whisper model knows only English")
    if not (writes := writes or told):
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
    whisper = weights_in(folder)
    lent = starter.components | {"aligner": starter.component("recogniser")}
    components = (lent if writes in LANGUAGES else {_DETECTOR: lent[_DETECTOR]}) | {"recogniser": whisper}
    code = LANGUAGES.get(writes, writes)
    return Borrowed(starter.folder, name or _called(path), code, components, folder.absolute())


def with_translator(pack: Pack, model: str | os.PathLike[str]) -> Pack:
    """The pack's hash then covers the translator too."""
    if pack.language != "nan":
        raise UsageError(f"--speech-translator needs a model that writes Hokkien, and {pack.name} does not")
    if Path(model).is_dir():
        source = {"folder": os.fspath(Path(model).resolve())}
    elif isinstance(model, str) and (name := sources.hub_name(model)):
        source = {"name": name}
    else:
        raise PackError(_nothing_called(model))
    translator = replace(weights_in(_folder_of(source)), settings=source)
    return replace(pack, components=pack.components | {SPEECH_TRANSLATOR: translator})


def translator_folder(pack: Pack) -> Path:
    return _folder_of(pack.component(SPEECH_TRANSLATOR).settings)


def _folder_of(source: dict[str, str]) -> Path:
    return (
        sources.from_hub(source["name"]) if "name" in source else sources.from_folder(Path(source["folder"]))
    )


def weights_in(folder: Path) -> Component:
    if folder == ABSENT:
        return Component(WEIGHTS, PUBLISHED, "", "")
    try:
        return Component.of(folder, WEIGHTS, PUBLISHED, "")
    except OSError as error:
        raise PackError(f"{folder / WEIGHTS}: {error.strerror}") from error


def remembered(model: str | os.PathLike[str]) -> str | None:
    """What it was last said to write."""
    name = None if Path(model).is_dir() else sources.hub_name(os.fspath(model))
    with suppress(OSError, UsageError):
        return language(record_file(name or Path(model).resolve()).read_text("utf-8", "replace"))
    return None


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
    near += [store.BUILT_IN, store.LARGE, *(folder.name for folder in store.packs().glob("*/"))]
    nearest = get_close_matches(str(path), near, 1, cutoff=0.75)
    advice = f"did you mean {nearest[0]}?" if nearest else "`jiboo models` lists the installed packs"
    return f"{model}: there is no model pack or Whisper model of that name; {advice}"
