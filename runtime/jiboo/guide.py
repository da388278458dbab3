"""A Mandarin subtitle file, read as plain text in its own words."""

import hashlib
import html
import re
import warnings
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import chardet
import pysubs2
from pysubs2.formats import autodetect_format

from jiboo.errors import GuideError
from jiboo.formats.blocks import timestamp
from jiboo.language import unlike_mandarin
from jiboo.recogniser import GuideCue

LARGEST_BYTES = 100 * 2**20  # an ASS file may carry its fonts

# chardet calls all Big5 by Hong Kong's name for it, which reads ～ and ‧ otherwise than Taiwan's Windows.
_CODECS = {"big5hkscs": "cp950"}
_TAG = r"</?(?:[biusvc]|bold|italic|underline|font|span|ruby|lang)(?:[ \t.][^<>]*)?>"
_HTML_MARKUP = re.compile(
    rf"<rt>.*?(?:</rt>|(?=</ruby>))|{_TAG}|<[\d:.]{{9,}}>|\{{\\[^{{}}]*\}}|\{{/?[biu]\}}", re.I
)
_LINE_BREAK = re.compile(r"\\N|<br ?/?>")
_ENTITY = re.compile(r"&#?\w+;")
_ASS_MARKUP = re.compile(r"\\([{}])|\{[^{}]*\}")
_TIMING = re.compile(r"\d+:\d+\S*\s*-+>")


class UnsuitableGuideError(GuideError):
    """The file is sound, but holds no Mandarin subtitles."""


@dataclass(frozen=True)
class Guide:
    path: Path
    sha256: str
    cues: tuple[GuideCue, ...]

    @classmethod
    def open(cls, path: Path, own_outputs: Container[str] = ()) -> Self:
        """`own_outputs` are the hashes of files that Jiboo is known to have written."""
        try:
            with path.open("rb") as file:
                data = file.read(LARGEST_BYTES + 1)
        except OSError as error:
            raise GuideError(f"{path}: cannot be read ({error.strerror})") from error
        if len(data) > LARGEST_BYTES:
            raise GuideError(f"{path}: is over {LARGEST_BYTES >> 20} MB, too large for a subtitle file")
        sha256 = hashlib.sha256(data).hexdigest()
        cues = read_cues(data, path)
        cause = "is Jiboo's own output" if sha256 in own_outputs else unlike_mandarin([c.text for c in cues])
        if cause:
            raise UnsuitableGuideError(f"{path}: {cause}, so it is no guide")
        one_line = (GuideCue(cue.start_ms, cue.end_ms, cue.text.replace("\n", " ")) for cue in cues)
        return cls(path, sha256, tuple(one_line))


def first_guide(
    sidecars: Iterable[Path], own_outputs: Container[str]
) -> tuple[Guide | None, list[GuideError]]:
    """The first file that is a guide, and why each one before it is not."""
    passed_over: list[GuideError] = []
    for path in sidecars:
        try:
            return Guide.open(path, own_outputs), passed_over
        except GuideError as error:
            passed_over.append(error)
    for problem in passed_over:
        if not isinstance(problem, UnsuitableGuideError):  # it was probably meant to be the guide
            raise GuideError(f"{problem} (--guide none goes on without it)") from problem
    return None, passed_over


def read_cues(data: bytes, path: Path) -> list[GuideCue]:
    """The text that an SRT, VTT or ASS file shows, in order of time, with its line breaks."""
    try:
        encoding = chardet.detect(data, compat_names=False)["encoding"] or "utf-8"
        text = data.decode(_CODECS.get(encoding, encoding))
    except (UnicodeError, LookupError) as error:
        raise GuideError(f"{path}: is not text in one known encoding; save it as UTF-8") from error
    # Files joined end to end have a byte order mark in the middle.
    text = "\n".join(text.replace("\ufeff", "").replace("\r\r\n", "\n").splitlines()).strip("\0\x1a \n")
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which a guide does not need
            cues = list(_parse(text))
    except (pysubs2.Pysubs2Error, ValueError) as error:
        cause = error if isinstance(error, ValueError) else "is not an SRT, VTT or ASS file"
        raise GuideError(f"{path}: {cause}") from error
    # ASS draws outlines and shadows by repeating a line on several layers.
    return sorted(dict.fromkeys(cues), key=lambda cue: cue.start_ms)


def _parse(text: str) -> Iterator[GuideCue]:
    if not text:
        return
    kind = autodetect_format(text)
    if kind not in ("srt", "vtt", "ass", "ssa"):
        raise ValueError(f"is {kind.upper()}; a guide must be SRT, VTT or ASS")
    ass = kind in ("ass", "ssa")
    source = text if ass else _tidy_blocks(text, kind)
    for event in pysubs2.SSAFile.from_string(source, kind, keep_html_tags=True):
        if ass and not event.is_text:
            continue
        if event.end < event.start:
            raise ValueError(f"the cue at {timestamp(event.start, ',')} ends before it starts")
        shown = _ass_text(event.text) if ass else _html_text(event.text)
        lines = [line.strip() for line in shown.splitlines() if line.strip()]
        if lines and event.end > max(0, event.start):
            yield GuideCue(max(0, event.start), event.end, "\n".join(lines))


def _tidy_blocks(text: str, kind: str) -> str:
    """pysubs2 takes everything up to the next times that it can read for the text of a cue."""
    times = pysubs2.formats.get_format_class(kind).TIMESTAMP  # type: ignore[attr-defined]
    kept, in_cue = [], False
    for number, line in enumerate(text.split("\n"), 1):
        if _TIMING.search(line):
            if len(times.findall(line)) != 2:
                raise ValueError(f"line {number} has times that cannot be read: {line.strip()[:60]}")
            # It also drops a number that ends a cue, as the next one's. This gives it one to drop.
            kept += ["", "0"]
            in_cue = True
            if kind == "srt" and len(kept) > 2 and kept[-3].strip().isdecimal():
                del kept[-3]
        elif kind == "vtt" and not line.strip():
            in_cue = False  # notes, styles and identifiers follow
        if in_cue and line.strip():
            kept.append(line)
    return "\n".join([*kept, "", "0"])


def _html_text(text: str) -> str:
    # pysubs2's own plain text would drop anything in braces or angle brackets.
    bare = _HTML_MARKUP.sub("", _LINE_BREAK.sub("\n", text))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), bare)


def _ass_text(text: str) -> str:
    return _ASS_MARKUP.sub(r"\1", text).replace(r"\h", " ").replace(r"\n", " ").replace(r"\N", "\n")
