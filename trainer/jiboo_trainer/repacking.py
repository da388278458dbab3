"""A copy of a letter pack with another language model."""

import shutil
from dataclasses import replace
from pathlib import Path

from jiboo import store
from jiboo.letters.decoder import LetterDecoder
from jiboo.letters.language_model import KIND, ROLE
from jiboo.pack import CARD, MANIFEST, Component, Pack

FILE = "language_model.npz"
_HEADING = "## This copy's language model"


def repack(pack: Pack, decoder: LetterDecoder, folder: Path, name: str, licence: str, account: str) -> None:
    """With the decoder's language model and weights. `account` says on the card where they are from."""
    assert decoder.language_model
    kept = replace(pack, components={role: each for role, each in pack.components.items() if role != ROLE})
    with store.staged(folder) as new:
        for file in kept.checksums:
            (new / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(pack.folder / file, new / file)
        decoder.language_model.save(new / FILE)
        recogniser = pack.component("recogniser")
        components = kept.components | {
            "recogniser": replace(recogniser, settings=recogniser.settings | decoder.weights._asdict()),
            ROLE: Component.of(new, FILE, KIND, licence),
        }
        (new / MANIFEST).write_bytes(Pack(new, name, pack.language, components).manifest().encode())
        (new / CARD).write_bytes(_card(pack, account).encode(errors="replace"))
        Pack.open(new)


def _card(pack: Pack, account: str) -> str:
    """An earlier copy's account goes, since its language model has."""
    path = pack.folder / CARD
    is_there = path.is_file() and not path.is_symlink()
    card = path.read_text("utf-8-sig", "replace") if is_there else "# Model card"
    title, *sections = card.strip().split("\n## ")
    warning = (
        "What follows on the language model, and on error rates, is of the pack that this was copied from."
    )
    others = (f"## {each}".strip() for each in sections if not f"## {each}".startswith(_HEADING))
    return "\n\n".join([title.strip(), _HEADING, account, warning, *others]) + "\n"
