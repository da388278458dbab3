"""A folder from which Jiboo installs with no network. It has no links or modes, so FAT can hold it."""

import errno
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import metadata
from pathlib import Path
from typing import Any

from jiboo import __version__, inventory, recognisers, store, wheels
from jiboo.errors import OutputError, PackError, UsageError, no_such
from jiboo.large.opening import Headed, encoder_of, large_encoder
from jiboo.pack import CARD, MANIFEST, STARTER, Pack, file_sha256
from jiboo.platforms import Platform
from jiboo.whisper import sources
from jiboo.whisper.borrowing import Borrowed

FORMAT_VERSION = 1
SUMS = "SHA256SUMS"

_INSTALLER = Path(__file__).with_name("installer")
_FONTS = Path(__file__).parent / "video" / "iansui"
_NEEDS = {
    "windows": "Bring the 64-bit installer of Python @PYTHON@\n  from python.org, and Microsoft's Visual C++"
    " Redistributable (x64), and\n  install whichever the computer lacks.",
    "macos": "Bring the installer of Python @PYTHON@ from\n  python.org, unless the computer has it.",
    "linux": "The computer needs Python @PYTHON@, from\n  its own distribution.",
}

Files = dict[str, Path | bytes]  # by name in the bundle


def make_bundle(
    folder: Path, target: Platform, extras: Sequence[str], models: Sequence[str], tell: Callable[[str], None]
) -> int:
    """Returns its size. After a failure, the folder is as it was."""
    offered = metadata("jiboo").get_all("Provides-Extra") or []
    if unknown := [extra for extra in extras if extra not in offered]:
        raise UsageError(no_such("extra", unknown[0], offered))
    files: Files = {f"fonts/{path.name}": path for path in sorted(_FONTS.iterdir())}
    listed = _take_models(models, files)
    with _empty(folder), tempfile.TemporaryDirectory(prefix="jiboo-") as scratch:
        tell(f"Fetching the wheels for {target}")
        wheels.gather(wheels.own(Path(scratch)), extras, target)
        files |= {f"wheels/{path.name}": path for path in sorted(Path(scratch).glob("*.whl"))}
        files |= _instructions(target, extras, listed)
        size = sum(len(each) if isinstance(each, bytes) else each.stat().st_size for each in files.values())
        if size > (free := shutil.disk_usage(folder).free):
            raise OutputError(
                f"{folder}: has room for {free / 1e6:.0f} MB, and the bundle is {size / 1e6:.0f} MB"
            )
        tell(f"Writing {size / 1e6:.0f} MB")
        sums = "".join(f"{_put(content, folder / name)}  {name}\n" for name, content in files.items())
        _put(sums.encode(), folder / SUMS)  # last, since the installer takes it to mean that all is there
    return size


def _take_models(models: Sequence[str], files: Files) -> list[dict[str, str]]:
    listed: dict[str, dict[str, str]] = {}
    for model in dict.fromkeys(models):
        try:
            pack = recognisers.open_model(model)
        except PackError as error:
            if "--model-writes" in str(error):
                error.add_note("give that to `jiboo models add` or `download` first, and bundle it by name")
            raise
        for entry, source, names in _parts(pack, model):
            name, is_whisper = entry["name"], "writes" in entry
            if is_whisper and listed.get(name.casefold()) == entry and isinstance(pack, Headed):
                continue  # several heads may stand on one Whisper
            is_fit = (
                sources.HUB_NAME.fullmatch(name)
                if is_whisper
                else store.is_name(name) and name.lower() != store.BUILT_IN
            )
            if not is_fit or name.casefold() in listed:
                raise PackError(
                    f"{model}: cannot be called {name} there; rename it with `jiboo models add --name`"
                )
            listed[name.casefold()] = entry
            files |= {f"{entry['folder']}/{file}": source / file for file in names}
    return list(listed.values())


def _parts(pack: Pack, model: str) -> Iterator[tuple[dict[str, str], Path, list[str]]]:
    """Each one's entry in the bundle's list, its folder and its files. The wheel holds the built-in packs."""
    if isinstance(pack, Borrowed):
        name = pack.name if "/" in pack.name else f"local/{pack.name}"
        writes = inventory.spoken(pack.language)
        if isinstance(pack, Headed):
            name, writes = encoder_of(pack.own), "mandarin"
        entry = {"name": name, "folder": f"whisper/{name}", "writes": writes}
        yield entry, pack.whisper, inventory.whisper_files(pack.whisper)
        if not isinstance(pack, Headed):
            return
        pack = pack.own
    if pack.folder != store.LARGE_FOLDER and pack.sha256 != Pack.listed(STARTER).sha256:
        pack.component("recogniser")  # or the installer would refuse it, far from any network
        name = model if store.installed(model) == pack.folder else pack.name
        card = [CARD] * ((pack.folder / CARD).is_file() and not (pack.folder / CARD).is_symlink())
        yield {"name": name, "folder": f"packs/{name}"}, pack.folder, [MANIFEST, *card, *pack.checksums]


def _instructions(target: Platform, extras: Sequence[str], models: list[dict[str, str]]) -> Files:
    on_windows = target.system == "windows"
    words = {
        "NEEDS": _NEEDS[target.system],
        "HOW": "Double-click install.bat."
        if on_windows
        else "In a terminal, in this folder, run: sh install.sh",
        "JIBOO": r'"%USERPROFILE%\jiboo-app\Scripts\jiboo"' if on_windows else "~/jiboo-app/bin/jiboo",
        "VERSION": __version__,
        "FOR": str(target),
        "PYTHON": target.python,
        "EXTRAS": ", ".join(extras) or "none",
        "MODELS": ", ".join([store.BUILT_IN, *(_called(model["name"]) for model in models)]),
    }

    def filled(name: str) -> bytes:
        text = (_INSTALLER / name).read_text("utf-8")
        for key, value in words.items():
            text = text.replace(f"@{key}@", value)
        return text.replace("\n", "\r\n" if on_windows else "\n").encode()

    about: dict[str, Any] = {
        "version": FORMAT_VERSION,
        "jiboo": __version__,
        "for": str(target),
        **vars(target),
    }
    about |= {"extras": list(extras), "models": models}
    names = ("README.txt", "install.py", "install.bat" if on_windows else "install.sh")
    return {
        "bundle.json": f"{json.dumps(about, indent=2)}\n".encode(),
        **{name: filled(name) for name in names},
    }


def _called(name: str) -> str:
    """Named by itself, the large tier's Whisper writes only Mandarin."""
    return f"{store.LARGE} (with {name})" if name == large_encoder() else name


def _put(content: Path | bytes, path: Path) -> str:
    """Returns the SHA-256 of the original, so that a failing stick cannot vouch for itself."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        if isinstance(content, bytes):
            file.write(content)
        else:
            with content.open("rb") as original:
                shutil.copyfileobj(original, file)
        file.flush()
        os.fsync(file.fileno())  # sticks are pulled out as soon as the prompt is back
    return hashlib.sha256(content).hexdigest() if isinstance(content, bytes) else file_sha256(content)


@contextmanager
def _empty(folder: Path) -> Iterator[None]:
    try:
        if (existed := folder.exists()) and any(folder.iterdir()):
            raise OutputError(f"{folder}: already holds files; name a new folder, such as {folder / 'jiboo'}")
        folder.mkdir(parents=True, exist_ok=True)
        try:
            yield
        except BaseException:
            for name in ("fonts", "packs", "whisper", "wheels"):
                shutil.rmtree(folder / name, ignore_errors=True)
            with suppress(OSError):
                for name in ("bundle.json", SUMS, *(path.name for path in _INSTALLER.iterdir())):
                    (folder / name).unlink(missing_ok=True)
                if not existed:
                    folder.rmdir()
            raise
    except OSError as error:
        advice = "; FAT32 holds no file over 4 GB, and exFAT does" * (error.errno == errno.EFBIG)
        raise OutputError(f"{error.filename or folder}: {error.strerror}{advice}") from error
