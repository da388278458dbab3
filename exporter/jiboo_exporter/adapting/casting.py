"""Which pack is adapted, and which teaches it."""

from collections.abc import Callable

from jiboo import recognisers, store
from jiboo.errors import UsageError
from jiboo.languages import Language
from jiboo.pack import MANIFEST, Pack
from jiboo_trainer.text_models import FILES


def _open_pack(name: str) -> Pack:
    store.refuse_unexported(folder := store.find(name))
    if not (folder / MANIFEST).exists():
        raise UsageError(f"{name}: is no pack; `jiboo models` lists those that are installed")
    if not (language := Language.of(pack := Pack.open(folder))).is_hokkien:
        raise UsageError(
            f"{name}: is for {language.name}, and only Hokkien is learnt from Mandarin subtitles"
        )
    return pack


def open_base(name: str) -> Pack:
    if (pack := _open_pack(name)).component("recogniser").kind != recognisers.CTC:
        raise UsageError(
            f"{name}: only a CTC pack, such as the starter, can be adapted; large can be its --teacher"
        )
    for role in FILES:
        pack.component(role)
    return pack


def open_teacher(named: str | None, base: Pack, say: Callable[[str], None]) -> Pack:
    if not named and not recognisers.is_on_this_computer(store.LARGE):
        say(f"Labelling with {base.name}; --teacher large is much better, and downloads 1.6 GB once")
        return base
    name = named or store.LARGE
    if (pack := _open_pack(name)).component("recogniser").kind not in (recognisers.CTC, recognisers.HEAD):
        raise UsageError(f"{name}: cannot be the teacher, which is large or a CTC pack")
    recognisers.open_model(name)  # which fetches what the user has named
    return pack
