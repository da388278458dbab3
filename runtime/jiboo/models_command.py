"""`jiboo models`: its arguments, and what it says."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from jiboo.errors import PackError, UsageError
from jiboo.terminal import complain, say, table

if TYPE_CHECKING:
    from jiboo.installation import Copier
    from jiboo.pack_sources import Source

HELP = "list, add, download, verify and remove the models that --model can name"

REPORT_VERSION = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(act=_list, json=False)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")

    def action(name: str, act: object, description: str) -> argparse.ArgumentParser:
        made = actions.add_parser(name, help=description, description=description)
        made.set_defaults(act=act)
        return made

    action("list", _list, "show what is installed (the default)").add_argument(
        "--json", action="store_true", help="as JSON"
    )
    add = action("add", _add, "install a pack from a folder or a zip file, such as on a USB stick")
    add.add_argument("source", metavar="FOLDER|ZIP")
    download = action("download", _download, "install a pack from an address or a Hugging Face repository")
    download.add_argument("source", metavar="large|ADDRESS|OWNER/NAME")
    for each in (add, download):
        each.add_argument("--name", help="what to call it (default: its own name)")
        each.add_argument("--replace", action="store_true", help="replace a model of the same name")
        each.add_argument("--sha256", metavar="HASH", help="refuse any pack but the one with this hash")
        each.add_argument(
            "--model-writes",
            metavar="hokkien|mandarin",
            help="it is no pack but a Whisper model that writes this",
        )
    action("verify", _verify, "check every file against its checksum").add_argument(
        "names", nargs="*", metavar="NAME|FOLDER", help="(default: every installed model)"
    )
    action("remove", _remove, "delete installed models").add_argument("names", nargs="+", metavar="NAME")


def run(args: argparse.Namespace) -> int:
    return int(args.act(args))


def _list(args: argparse.Namespace) -> int:
    from dataclasses import asdict

    from jiboo import folders, inventory, store

    sizes = {model: store.size(model.folder) for model in inventory.models()}
    if args.json:
        found = [
            asdict(model) | {"folder": str(model.folder), "bytes": size} for model, size in sizes.items()
        ]
        say(json.dumps({"version": REPORT_VERSION, "home": str(folders.home()), "models": found}))
        return 0
    rows = [("NAME", "RECOGNISER", "WRITES", "SIZE", "")]
    for model, size in sizes.items():
        kind = f"{model.kind} {model.precision}"
        rows.append(
            (model.name, kind, model.writes, f"{size / 1e6:.0f} MB", model.fault or _lack(model.name))
        )
    for line in table(rows):
        say(line)
    say(f"Installed models are kept in {folders.home()}")
    return 0


def _lack(name: str) -> str:
    from jiboo import recognisers, store

    is_absent = name == store.LARGE and not recognisers.is_on_this_computer(name)
    return "its Whisper is downloaded at first use (1.6 GB)" * is_absent


def _add(args: argparse.Namespace) -> int:
    from jiboo import inventory, pack_sources, recognisers, store
    from jiboo.pack import MANIFEST

    path = Path(args.source)
    if "://" in args.source:
        raise UsageError("add takes a folder or a zip file; for an address, use `jiboo models download`")
    store.refuse_unexported(path)
    with _copying() as copier:
        if (path / "config.json").is_file() and not (path / MANIFEST).exists():
            if not args.model_writes or args.sha256:
                raise UsageError(
                    f"{path}: is no pack; for a Whisper model give --model-writes, and no --sha256"
                )
            writes = recognisers.language(args.model_writes)
            return _installed(inventory.add_whisper(path, args.name, writes, copier, args.replace))
        with pack_sources.on_disk(path) as source:
            return _install(source, copier, args)


def _download(args: argparse.Namespace) -> int:
    from jiboo import downloads, pack_sources, recognisers, store
    from jiboo.whisper import sources

    if args.source == store.LARGE:
        return _installed(recognisers.open_model(store.LARGE).name)
    if args.model_writes:
        if args.name or args.sha256 or args.replace or not sources.hub_name(args.source):
            raise UsageError("with --model-writes, give a Whisper model's hub name and no other option")
        return _installed(recognisers.open_model(args.source, recognisers.language(args.model_writes)).name)
    with _copying() as copier, downloads.online(args.source, copier) as source:
        try:
            return _install(source, copier, args)
        except pack_sources.AbsentError as error:
            if sources.HUB_NAME.fullmatch(args.source):
                error.add_note("if it is a Whisper model and no pack, say what it writes with --model-writes")
            raise


def _install(source: "Source", copier: "Copier", args: argparse.Namespace) -> int:
    from jiboo.installation import install

    folder, is_new = install(source, copier, args.name, args.replace, args.sha256)
    return _installed(folder.name, is_new)


def _installed(name: str, is_new: bool = True) -> int:
    from jiboo import store
    from jiboo.large.opening import large_encoder

    use = store.LARGE if name == large_encoder() else name
    say(f"{name} {'is installed' if is_new else 'was installed already'}; use it with --model {use}")
    return 0


def _verify(args: argparse.Namespace) -> int:
    from jiboo import inventory

    installed = {model.name: model for model in inventory.models()}
    status = 0
    for name in args.names or installed:
        try:
            is_folder = name not in installed and Path(name).is_dir()
            model = inventory.pack_model(name, Path(name)) if is_folder else inventory.named(name)
            model.verify()
            say(f"{name}: whole, {model.sha256}" if model.is_pack else f"{name}: loads (it has no checksums)")
        except PackError as error:
            complain(str(error))
            status = 1
    return status


def _remove(args: argparse.Namespace) -> int:
    from jiboo import inventory, store

    for name in args.names:  # so that one wrong name removes nothing
        if inventory.named(name).is_pack:
            store.removable(name)
    for name in dict.fromkeys(args.names):
        cached = inventory.remove(name)
        say(
            f"removed {name}" + f"; its download stays in {cached}, which other programs share" * bool(cached)
        )
    return 0


@contextmanager
def _copying() -> Iterator["Copier"]:
    from rich import progress
    from rich.console import Console

    from jiboo.installation import Copier

    columns = progress.SpinnerColumn(), progress.FileSizeColumn(), progress.TransferSpeedColumn()
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("", total=None)
        yield Copier(lambda count: bar.advance(task, count))
