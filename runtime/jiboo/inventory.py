"""Every model that `--model` can name without a network: packs, and Whisper models kept from earlier runs."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jiboo import atomic, probes, store
from jiboo.errors import PackError, UsageError, no_such
from jiboo.installation import Copier
from jiboo.pack import Pack
from jiboo.pack_sources import Folder
from jiboo.recognisers import LANGUAGES, PUBLISHED
from jiboo.whisper import sources
from jiboo.whisper.borrowing import record_file
from jiboo.whisper.engine import CONFIG, TOKENIZER, WEIGHTS

_FROM_A_FOLDER = re.compile(r"[0-9a-f]{16}")  # a conversion is named by a hash of where its source lies
_WHISPER_FILES = (WEIGHTS, TOKENIZER, CONFIG, "vocabulary.json", "vocabulary.txt", "preprocessor_config.json")


@dataclass(frozen=True)
class Model:
    name: str
    folder: Path
    kind: str = ""  # of its recogniser
    precision: str = ""
    writes: str = ""  # as --model-writes has it
    sha256: str = ""  # of a pack
    fault: str = ""  # as far as can be seen without reading its weights

    @property
    def is_pack(self) -> bool:
        return self.kind != PUBLISHED

    def verify(self) -> None:
        if self.fault:
            raise PackError(self.fault)
        if self.is_pack:
            Pack.open(self.folder)
            return
        try:  # nobody published checksums for it
            probes.ask("whisper_loads", str(self.folder))
        except probes.ProbeError as error:
            raise PackError(f"{self.name}: is damaged ({error}); remove it, and fetch it again") from error


def models() -> list[Model]:
    return [*(pack_model(name, store.installed(name) or Path(name)) for name in store.names()), *_whispers()]


def named(name: str) -> Model:
    found = {model.name: model for model in models()}
    if name not in found:
        raise PackError(no_such("installed model", name, found))
    return found[name]


def pack_model(name: str, folder: Path) -> Model:
    try:
        pack = Pack.listed(folder)
        recogniser = pack.component("recogniser")
    except PackError as error:
        return Model(name, folder, fault=str(error))
    absent = [file for file in pack.checksums if not os.path.isfile(folder / file)]  # noqa: PTH113
    fault = f"{folder}: not a whole model pack (it has no {absent[0]})" if absent else ""
    return Model(
        name, folder, recogniser.kind, recogniser.precision, spoken(pack.language), pack.sha256, fault
    )


def spoken(language: str) -> str:
    return next((word for word, code in LANGUAGES.items() if code == language), language)


def remove(name: str) -> Path | None:
    """Returns the model's folder in the hub client's cache, if it has one. Other programs share that."""
    if named(name).is_pack:
        store.discard(store.removable(name))
        return None
    if os.path.lexists(kept := sources.kept_folder(name)):
        store.discard(kept)
    atomic.remove(_record(name))
    cached = None if _FROM_A_FOLDER.fullmatch(name) else sources.downloaded(name)
    return cached and cached.parents[1]


def whisper_files(folder: Path) -> list[str]:
    return [file for file in _WHISPER_FILES if (folder / file).is_file()]


def add_whisper(folder: Path, name: str | None, writes: str, copier: Copier, replace: bool) -> str:
    """Keep a Whisper model from a folder as though it had come from the hub. Returns its name."""
    name = name or f"local/{folder.resolve().name}"
    if not sources.HUB_NAME.fullmatch(name) or "--" in name or name.endswith("."):
        raise UsageError(f"{name!r} cannot name a Whisper model; give --name OWNER/NAME")
    if os.path.lexists(kept := sources.kept_folder(name)) and not replace:
        raise PackError(f"{name} is installed already; give --replace or --name")
    ready = sources.from_folder(folder)
    with store.staged(kept) as new:
        for file in whisper_files(ready):
            copier.write(Folder(ready).read(file), new / file, str(folder))
        try:
            probes.ask("whisper_loads", str(new))
        except probes.ProbeError as error:
            raise PackError(f"{folder}: is not a whole Whisper model ({error})") from error
    if ready != folder:
        store.discard(ready)
    atomic.write_all({record_file(name): f"{writes}\n".encode()})
    return name


def _whispers() -> Iterator[Model]:
    places = {path.name.replace("--", "/", 1): path for path in sources.kept_folder("").glob("*/")}
    if sources.kept_folder("").is_dir():  # or none was ever used
        from huggingface_hub.constants import HF_HUB_CACHE

        for path in Path(HF_HUB_CACHE).glob("models--*"):
            name = path.name.removeprefix("models--").replace("--", "/", 1)
            if name not in places and record_file(name).exists() and (cached := sources.downloaded(name)):
                places[name] = cached
    for name, folder in sorted(places.items()):
        if sources.HUB_NAME.fullmatch(name) or _FROM_A_FOLDER.fullmatch(name):
            record = _record(name)
            writes = record.read_text("utf-8", "replace").strip() if record.is_file() else ""
            yield Model(name, folder, PUBLISHED, writes=writes)


def _record(name: str) -> Path:
    return record_file(name).with_name(name) if _FROM_A_FOLDER.fullmatch(name) else record_file(name)
