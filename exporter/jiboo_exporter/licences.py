"""How packs name the terms of the data and the published models that they were made from."""

from collections.abc import Iterable
from pathlib import Path

from jiboo.pack import Pack
from jiboo_trainer.stage import Source

# By how a name on the hub begins.
_PUBLISHED = {
    "openai/whisper-": "MIT",
    "MediaTek-Research/Breeze-ASR-26": "Apache-2.0",
    "facebook/wav2vec2-base-960h": "Apache-2.0",
    "facebook/wav2vec2-xls-r-": "Apache-2.0",
    "facebook/mms-": "CC-BY-NC-4.0",
    "google-bert/bert-base-multilingual-": "Apache-2.0",
    "facebook/m2m100": "MIT",
    "facebook/nllb": "CC-BY-NC-4.0",
    "facebook/seamless-m4t": "CC-BY-NC-4.0",
    "facebook/hf-seamless-m4t": "CC-BY-NC-4.0",
}


def shown(name: str) -> str:
    """A path on the trainer's machine is nobody else's business."""
    path = Path(name)
    return path.name if path.anchor or ".." in path.parts else name


def of_data(sources: Iterable[Source]) -> str:
    return "trained on data under " + "; ".join(sorted({source.licence for source in sources}))


def of_model(name: str) -> str:
    known = (f"{licence} ({name})" for family, licence in _PUBLISHED.items() if name.startswith(family))
    return next(known, f"the licence of {shown(name)}")


def of_pack(pack: Pack) -> str:
    return f"the licence of the pack {pack.name} ({pack.component('recogniser').licence})"
