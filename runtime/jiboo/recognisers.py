"""From what `--model` names to a pack, and from a pack to its recogniser. Each kind is imported on use."""

import argparse
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from jiboo import store
from jiboo.devices import CPU, Device
from jiboo.errors import JibooError, PackError, UsageError
from jiboo.languages import Language, Languages
from jiboo.pack import MANIFEST, Pack

if TYPE_CHECKING:
    from jiboo.glossary import Glossary
    from jiboo.recogniser import Floats, Recogniser, Span
    from jiboo.whisper.writer import Writer

CTC, TRAINED, PUBLISHED, PGCA = "ctc-onnx", "whisper-ctranslate2", "faster-whisper", "pgca-onnx"
LETTERS, HEAD = "letters-onnx", "whisper-head"
SPEECH_TRANSLATOR = "speech_translator"  # the role that --speech-translator adds to a pack
LANGUAGES = {"hokkien": "nan", "mandarin": "zh"}  # that a Whisper model may write for Hokkien speech


def add_arguments(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--model",
        metavar="NAME|DIR",
        help="large, a pack, or a Whisper model's folder or name on the hub (default: the starter pack)",
    )
    parser.add_argument(
        "--model-writes",
        metavar="|".join([*LANGUAGES, "CODE"]),
        type=language,
        help="what a Whisper model that is not in a pack writes for Hokkien speech, or another language "
        "that it hears and writes, such as en; it is remembered for that model",
    )


def add_translator_argument(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--speech-translator",
        metavar="NAME|DIR|none",
        help="a Whisper model that writes Mandarin for Hokkien speech, such as Breeze-ASR-26; "
        "its lines stand in for a guide",
    )


def language(name: str) -> str:
    """One of `LANGUAGES`, or else a language's code."""
    if (tidy := str(name).strip().lower()) in LANGUAGES:
        return tidy
    from jiboo.language_codes import standard

    if (code := standard(tidy)) == "zh":
        raise UsageError(
            f"a model writes mandarin for Hokkien speech, or cmn for Mandarin speech, not {name}"
        )
    if not code:
        raise UsageError(
            f"a model writes {' or '.join(LANGUAGES)}, not {name}; name others by a code, such as en"
        )
    return "hokkien" if code == "nan" else code


def expected_languages(model: str | os.PathLike[str], writes: str | None) -> Languages:
    """Without opening the model. If it cannot be used, a run will say why."""
    with suppress(JibooError, OSError):
        if ((folder := store.find(model)) / MANIFEST).exists():
            return Languages.of(Pack.listed(folder))
        from jiboo.whisper.borrowing import remembered

        if writes := writes or remembered(model):
            return Languages.of(Pack(folder, "", LANGUAGES.get(writes, writes), {}))
    return Languages()


def is_on_this_computer(name: str) -> bool:
    """Whether it is an installed pack, or a model of the hub that needs no download."""
    from jiboo.whisper import sources

    if (folder := store.installed(name)) == store.LARGE_FOLDER:
        from jiboo.large.opening import large_encoder

        return sources.is_here(large_encoder())
    return bool(folder or ((hub_name := sources.hub_name(name)) and sources.is_here(hub_name)))


def open_model(
    model: str | os.PathLike[str], writes: str | None = None, translator: str | os.PathLike[str] = "none"
) -> Pack:
    """A pack by name or folder, or else a Whisper model by hub name or folder. So is a `translator`."""
    if translator != "none":
        from jiboo.whisper.borrowing import with_translator

        return with_translator(open_model(model, writes), translator)
    store.refuse_unexported(folder := store.find(model))
    is_whisper = (folder / "config.json").exists() and not (folder / "speech_detector.onnx").exists()
    if (folder / MANIFEST).exists() or (folder.is_dir() and not is_whisper):
        pack = Pack.open(folder)
        if pack.components.keys() & {SPEECH_TRANSLATOR, "head"}:  # roles that are only ever added here
            raise too_new(pack)
        if "recogniser" not in pack.components or pack.component("recogniser").kind != HEAD:
            return pack
        from jiboo.large.opening import with_whisper

        return with_whisper(pack, may_download=model == store.LARGE and folder == store.LARGE_FOLDER)
    from jiboo.whisper.borrowing import borrow

    return borrow(model, writes)


def open_recogniser(pack: Pack, glossary: "Glossary | None" = None, device: Device = CPU) -> "Recogniser":
    kind = pack.component("recogniser").kind
    if translator := pack.components.get(SPEECH_TRANSLATOR):
        from jiboo.whisper.borrowing import translator_folder
        from jiboo.whisper.interpreting import Interpreted
        from jiboo.whisper.published import PublishedWriter

        rest = replace(pack, components={r: c for r, c in pack.components.items() if c is not translator})
        recogniser = open_recogniser(rest, glossary, CPU if "onnx" in kind else device)
        return Interpreted(recogniser, PublishedWriter(translator_folder(pack), device))
    if kind == CTC:
        from jiboo.ctc import CtcRecogniser

        return CtcRecogniser(pack, glossary, device)
    if kind == HEAD or "head" in pack.components:
        from jiboo.large.recogniser import LargeRecogniser

        return LargeRecogniser(pack, glossary, device)
    if kind == LETTERS:
        from jiboo.letters.recogniser import LetterRecogniser

        return LetterRecogniser(pack, glossary, device)
    if not Language.of(pack).is_hokkien:
        from jiboo.whisper.unaligned import UnalignedRecogniser

        return UnalignedRecogniser(_writer(pack, device), pack, glossary)
    if kind == PGCA:
        from jiboo.pgca.recogniser import PgcaRecogniser

        return PgcaRecogniser(pack, glossary, device)
    from jiboo.whisper.recogniser import WhisperRecogniser

    return WhisperRecogniser(_writer(pack, device), pack, glossary)


def _writer(pack: Pack, device: Device) -> "Writer":
    from jiboo.whisper.borrowing import Borrowed

    if (kind := pack.component("recogniser").kind) == PGCA:
        from jiboo.pgca.networks import Networks
        from jiboo.pgca.writer import PgcaWriter

        return PgcaWriter(pack, Networks.open(pack, device))
    if kind == TRAINED:
        from jiboo.whisper.trained import TrainedWriter

        return TrainedWriter(pack, device)
    if isinstance(pack, Borrowed):
        from jiboo.whisper.published import PublishedWriter

        spoken = Language.of(pack)
        return PublishedWriter(pack.whisper, device, None if spoken.is_hokkien else spoken.primary)
    raise too_new(pack)


def too_new(pack: Pack) -> PackError:
    return PackError(f"{pack.folder}: this release cannot run its recogniser; upgrade Jiboo to use it")


def gathered(
    recogniser: "Recogniser", spans: "Iterable[Span]", clean: "Callable[[Floats], Floats]" = lambda same: same
) -> "Iterable[Span]":
    """The same spans. One that hears several at once notes their company, which it passes through `clean`."""
    gather = getattr(recogniser, "gather", None)
    return gather(spans, clean) if gather else spans


def quickest(recogniser: "Recogniser") -> "Recogniser":
    """For a first look at a file, as in choosing its track or fitting its guide: a Whisper's aligner."""
    return getattr(recogniser, "aligner", recogniser)
