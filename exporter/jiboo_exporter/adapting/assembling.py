"""An adapted pack: the old one with new text models, perhaps a new recogniser, and a card."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from jiboo.pack import MANIFEST, Component, Pack
from jiboo_exporter import ctc_onnx, licences
from jiboo_exporter.model_card import SOURCE_HEADER, SOURCES, escaped, inherited_sources, markdown_table
from jiboo_trainer.adapting.measuring import HEADER, Verdict
from jiboo_trainer.stage import Source
from jiboo_trainer.text_models import FILES

_ADAPTED = "adapted on an archive, under its owner's terms"
_OUTCOMES = {
    "better": "It is better than the pack that it came from, on this archive.",
    "unproven": "**It has not been shown to be better** than the pack that it came from.",
}


class Learnt(NamedTuple):
    """What a card tells of the archive. The names of its files are nobody else's business."""

    episodes: int  # 0 if the archive does not say
    subtitles: int
    names: int
    minutes: float  # of labelled speech
    reviewed: int
    rounds: int
    steps: int
    held_out: str


def assemble(
    base: Pack, texts: Path, roles: Iterable[str], stage: Path | None, teacher: Pack, folder: Path
) -> None:
    """`roles` are taken from the folder `texts`, and the recogniser from `stage` if one was trained."""
    old, new = base.component("recogniser"), dict[str, Component]()
    for role in roles:
        shutil.copyfile(texts / FILES[role], folder / FILES[role])
        new[role] = Component.of(folder, FILES[role], "arrays", _licence(base.component(role).licence))
    if stage:
        written = ctc_onnx.write(stage, folder, "fp16" if old.precision == "fp16" else "int8")["recogniser"]
        taught = f"; taught under {licences.of_pack(teacher)}" * (teacher.sha256 != base.sha256)
        new["recogniser"] = replace(written, settings=old.settings, licence=_licence(old.licence) + taught)
    _completed(base, new, base.name, folder)


def finish(pack: Pack, name: str, weights: Mapping[str, Any], folder: Path) -> None:
    recogniser = replace(pack.component("recogniser"), settings=dict(weights))
    _completed(replace(pack, components=pack.components | {"recogniser": recogniser}), {}, name, folder)


def _completed(base: Pack, new: Mapping[str, Component], name: str, folder: Path) -> None:
    for file in {
        file for role, each in base.components.items() if role not in new for file in each.checksums
    }:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(base.folder / file, folder / file)
    (folder / MANIFEST).write_bytes(
        Pack(folder, name, base.language, {**base.components, **new}).manifest().encode()
    )
    Pack.open(folder)


def _licence(old: str) -> str:
    return old if _ADAPTED in old else f"{old}; {_ADAPTED}"


def card(
    pack: Pack, base: Pack, teacher: Pack, learnt: Learnt, verdict: Verdict, sources: Sequence[Source]
) -> str:
    changed = [role for role, each in pack.components.items() if each.sha256 != base.component(role).sha256]
    facts = {
        "Episodes": f"{learnt.episodes:,}" if learnt.episodes else "not stated",
        "Lines of Mandarin subtitles": f"{learnt.subtitles:,}",
        "Names and other recurring words": f"{learnt.names:,}",
        "Speech with labels": f"{learnt.minutes:,.1f} min",
        "Cues that a person had reviewed": f"{learnt.reviewed:,}",
        "Teacher": teacher.name,
        "Rounds": str(learnt.rounds),
        "Training steps": f"{learnt.steps:,}",
        "Components changed": ", ".join(role.replace("_", " ") for role in changed),
    }
    rows = [("an archive", "whoever adapted this pack", "its owner's terms")]
    rows += [(licences.shown(source.files), source.credit, source.licence) for source in sources]
    blocks = [
        f"# Model card: {escaped(pack.name)}",
        f"The Jiboo pack {escaped(base.name)}, adapted to an archive with Mandarin subtitles.",
        _OUTCOMES[verdict.outcome],
        "It may be worse on other programmes. Its text models hold phrases of the archive's subtitles, so "
        "share it only with those who may read them.",
        "## Before and after",
        f"In percent, line by line, on speech that was neither learnt from nor tuned on: {learnt.held_out}.",
        markdown_table(HEADER, verdict.rows),
        "## What it learnt from",
        "Apart from reviewed cues, the speech was model-labelled, by decoding it with its subtitles.",
        markdown_table(("", "Amount"), facts.items()),
        SOURCES,
        markdown_table(SOURCE_HEADER, rows),
        *inherited_sources([base, teacher]),
    ]
    return "\n\n".join(blocks) + "\n"
