"""The model card that every pack carries: what it is, what it learnt from, and how it measured."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from jiboo.orthography import ROLE, Orthography
from jiboo.pack import CARD, Pack
from jiboo_exporter.comparison import Comparison, megabytes, size_of
from jiboo_exporter.licences import shown
from jiboo_exporter.provenance import Provenance
from jiboo_trainer.stage import Stage
from jiboo_trainer.text_models import FILES, MANDARIN_FILES

if TYPE_CHECKING:
    from jiboo_exporter.separator_onnx import Check

SOURCES = "## Sources and licences"
SOURCE_HEADER = ("Files", "Source", "Licence")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]")
_KINDS = {
    "ctc": "a CTC model with an n-gram language model. A Mandarin guide helps it choose characters",
    "head": "a CTC head on a stock Whisper's encoder, with an n-gram language model. It needs that Whisper",
    "whisper": "a Whisper model, which takes no guide. A CTC aligner times its text",
    "pgca": "a Whisper model that reads a Mandarin guide through gated cross-attention (PGCA). "
    "A CTC aligner times its text",
}


def model_card(pack: Pack, origin: Provenance, comparison: Comparison, inherited: Sequence[str]) -> str:
    """`inherited` are the roles that the starter pack fills."""
    recipe = origin.run.recipe
    dev = escaped(shown(recipe.dev)) if recipe.dev else "held out from the training speech"
    method = (
        f"The dev set is {dev}. It also guided training, so expect more errors on other speech. "
        "The CER is that of the recogniser alone, decoding freely, clip by clip."
    )
    return _card(pack, origin, _purpose(pack, origin, comparison.precision), method, comparison, inherited)


def separator_card(pack: Pack, origin: Provenance, check: "Check") -> str:
    purpose = "A Jiboo pack with a small Demucs, which takes music and noise from under speech."
    return _card(pack, origin, purpose, "", check, ())


def _card(
    pack: Pack,
    origin: Provenance,
    purpose: str,
    method: str,
    comparison: "Comparison | Check",
    inherited: Sequence[str],
) -> str:
    blocks = [
        f"# Model card: {escaped(pack.name)}",
        purpose,
        origin.run.recipe.notes.strip(),
        "## Check at export",
        method,
        markdown_table(comparison.header, comparison.rows),
        "\n".join(comparison.remarks()),
        "## Training",
        markdown_table(
            ("Stage", "Kind", "Starts from", "Teacher", "Speech", "Steps"),
            (_stage_row(origin, stage) for stage in origin.stages),
        ),
        "## Components",
        markdown_table(
            ("Role", "Made by", "Size", "Licence"),
            (
                (role, _maker(role, origin, inherited), megabytes(size_of(pack, each)), each.licence)
                for role, each in pack.components.items()
            ),
        ),
        "Whether a licence on data reaches the weights trained from it is unsettled, so all are named.",
        SOURCES,
        *_sources(origin, [*origin.packs, *[Pack.open()] * bool(inherited)]),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _purpose(pack: Pack, origin: Provenance, precision: str) -> str:
    does = "writes Hokkien speech in Han characters and Tâi-lô, and translates it into Mandarin"
    recogniser = _KINDS.get(origin.stage.kind)
    if origin.run.recipe.language:
        does = f"writes speech in {escaped(Orthography.of(pack).name)}"
        recogniser = recogniser if origin.stage.kind == "ctc" else "a Whisper model"
        if origin.stage.kind == "letters":
            recogniser = "a CTC model over letters" + ", with an n-gram model" * (
                "language_model" in pack.components
            )
    return f"A Jiboo pack that {does}. Its recogniser, in {precision}, is {recogniser}."


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *rest = ("| " + " | ".join(map(escaped, row)) + " |" for row in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *rest])


def _stage_row(origin: Provenance, stage: Stage) -> list[str]:
    outcome = origin.run.outcome(stage.name)
    steps = outcome.get("steps", stage.steps)
    kept = outcome.get("kept_step", steps)
    return [
        stage.name,
        stage.kind,
        shown(stage.base),
        shown(stage.teacher or "none"),
        ", ".join(stage.shares) or "none",
        f"{steps:,}" + f" (step {kept:,} kept)" * (kept != steps),
    ]


def _maker(role: str, origin: Provenance, inherited: Sequence[str]) -> str:
    if role in inherited:
        return "the starter pack"
    if role == "speech_detector":
        return "the Silero Team (Silero VAD)"
    return (
        "this run" if role in ("recogniser", "separator", ROLE, *FILES, *MANDARIN_FILES) else "its publisher"
    )


def _sources(origin: Provenance, packs: Iterable[Pack]) -> Iterator[str]:
    data = [*origin.speech, *origin.run.recipe.text]
    yield markdown_table(
        SOURCE_HEADER,
        [
            *((shown(source.files), source.credit, source.licence) for source in data),
            *((name, "a model that training drew on", licence) for name, licence in origin.models.items()),
        ],
    )
    yield from inherited_sources(packs)


def inherited_sources(packs: Iterable[Pack]) -> Iterator[str]:
    for pack in {pack.sha256: pack for pack in packs}.values():
        card = pack.folder / CARD
        listed = card.read_text("utf-8", "replace").rpartition(SOURCES) if card.is_file() else ("", "", "")
        yield f"### Inherited from the pack {escaped(pack.name)}"
        yield listed[2].strip() if listed[1] else "Its model card lists no sources."
