"""A pack with a head names the Whisper model that it stands on, and may leave all else to the starter."""

from dataclasses import dataclass, replace

from jiboo import store
from jiboo.errors import PackError
from jiboo.pack import Component, Pack
from jiboo.whisper import sources
from jiboo.whisper.borrowing import Borrowed, weights_in

ENCODER = "encoder"  # the setting that names the Whisper model


@dataclass(frozen=True)
class Headed(Borrowed):
    """Its `recogniser` is the Whisper model, its `head` the pack's own, and its `aligner` the starter's."""

    own: Pack

    def component(self, role: str) -> Component:
        found = super().component(role)
        is_own = role == "head" or (role != "recogniser" and role in self.own.components)
        return replace(found, file=str(self.own.folder.absolute() / found.file)) if is_own else found


def encoder_of(pack: Pack) -> str:
    if not sources.HUB_NAME.fullmatch(name := str(pack.component("recogniser").settings.get(ENCODER))):
        raise PackError(f"{pack.folder}: its {ENCODER} must be a name such as openai/whisper-small")
    return name


def large_encoder() -> str:
    return encoder_of(Pack.listed(store.LARGE_FOLDER))


def with_whisper(pack: Pack, *, may_download: bool) -> Headed:
    """A pack cannot start a download by itself: whoever made it chose the name."""
    if not (sources.is_here(name := encoder_of(pack)) or may_download):
        how = store.LARGE if name == large_encoder() else f"{name} --model-writes mandarin"
        raise PackError(f"{pack.name}: needs {name}, which is not here; run: jiboo models download {how}")
    try:
        folder, starter = sources.from_hub(name), Pack.open()
    except PackError as error:
        if not sources.is_here(name):
            error.add_note(f"for {pack.name}: jiboo models add FOLDER --name {name} --model-writes mandarin")
        raise
    roles = {
        "aligner": starter.component("recogniser"),  # which is in the hash, as it fits the guide
        "head": pack.component("recogniser"),
        "recogniser": weights_in(folder),
    }
    components = starter.components | pack.components | roles
    return Headed(starter.folder, pack.name, pack.language, components, folder.absolute(), pack)
