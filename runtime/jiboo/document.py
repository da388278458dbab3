"""NAME.jiboo.json: the cues and where they came from. Every other format is rendered from it."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from jiboo.cue import Cue
from jiboo.errors import OutputError
from jiboo.languages import Languages
from jiboo.profile import Profile
from jiboo.recogniser import Character
from jiboo.timecode import Timecode, frame_rate

FORMAT_VERSION = 1
GROWING, GROWN = b'\n  "live": {"ended": false', b'\n  "live": {"ended": true '  # one overwrites the other

T = TypeVar("T")

_LATEST_MS = 1000 * 3_600_000 - 1  # subtitle formats have three digits for hours, at most
_TIMED = itemgetter("text", "start_ms", "end_ms", "confidence")
_UNCHECKED = ("checksum", "outputs")
_FIELDS = {
    *("version", "source", "pack", "guide", "languages", "settings", "edited", "replaced", "cues"),
    *_UNCHECKED,
}
_CUE_FIELDS = {
    *("id", "start_ms", "end_ms", "text", "roman", "translation", "verbatim_text", "verbatim_roman"),
    *("confidence", "from_guide", "edited", "needs_review", "broken_rules", "characters", "spoken_language"),
}


@dataclass(frozen=True)
class Source:
    path: str  # from the document's folder
    sha256: str
    size: int
    modified_ns: int
    duration_ms: int
    frame_rate: str | None  # an exact fraction
    track: int
    tracks: int
    timecode: Timecode | None = None  # of the first frame
    burned_region: tuple[float, float] | None = None  # Mandarin in the picture: top and bottom, from 0 to 1
    cuts_ms: tuple[int, ...] = ()  # the shot changes near cues' edges


@dataclass(frozen=True)
class Origin:
    name: str = field(compare=False)
    sha256: str


@dataclass(frozen=True)
class Entry:
    """A cue with the identity that it keeps through editing."""

    id: int
    cue: Cue
    edited: bool = False
    added: dict[str, Any] = field(default_factory=dict)  # the fields that most cues lack, ours or not

    @property
    def speaker(self) -> str:
        return str(self.added.get("speaker") or "")

    @property
    def reviewed(self) -> bool:
        """Whether a person has said that it is right."""
        return self.added.get("reviewed") is True

    @property
    def needs_review(self) -> bool:
        return self.cue.needs_review and not self.reviewed

    @cached_property
    def line(self) -> bytes:
        """As it is stored. It is kept, since an editor saves thousands of unchanged cues at each key."""
        return _bytes(_line(cue_fields(self)))


@dataclass(frozen=True)
class Document:
    entries: tuple[Entry, ...]
    source: Source | None = None
    pack: Origin | None = None
    guide: Origin | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, Any] = field(default_factory=dict)  # what `outputs` records of each file written
    edited: bool = False  # whether anything differs from what recognition gave
    replaced: tuple[Entry, ...] = ()  # what edits changed or deleted, as it was before
    added: dict[str, Any] = field(default_factory=dict)  # fields that are not ours
    languages: Languages = field(default_factory=Languages)

    @property
    def cues(self) -> list[Cue]:
        return [entry.cue for entry in self.entries]

    @cached_property
    def profile(self) -> Profile:
        """The house style that the cues were made to."""
        return Profile.from_settings(_get(self.settings, "profile", dict, {}), self.languages.spoken.script)

    @cached_property
    def frame_rate(self) -> Fraction | None:
        return frame_rate(self.source.frame_rate) if self.source and self.source.frame_rate else None

    @property
    def timecode(self) -> Timecode | None:
        """Of the first frame, if there is a picture."""
        if self.source and self.source.timecode:
            return self.source.timecode
        return Timecode(0, self.frame_rate) if self.frame_rate else None

    @property
    def shows_translation(self) -> bool:
        """Whether the picture has it already. What is found there is always Chinese."""
        translation = self.languages.translation
        return bool(self.source and self.source.burned_region and translation and translation.han)

    @cached_property
    def memo(self) -> dict[object, Any]:
        """For work that several formats share."""
        return {}

    @classmethod
    def open(cls, path: Path | str, *, with_cues: bool = True) -> Self:
        return cls.parse(read_stored(path), path, with_cues=with_cues)

    @classmethod
    def parse(cls, stored: bytes, path: Path | str, *, with_cues: bool = True, summed: bool = True) -> Self:
        """Unless `summed`, which is a third of the work, `edited` misses what a text editor changed."""
        try:
            fields = _load(stored)
            if _get(fields, "version", int) > FORMAT_VERSION:
                raise OutputError(
                    f"{path}: is in format version {fields['version']}, from a newer release; upgrade Jiboo"
                )
            if not with_cues:
                fields |= {"cues": [], "replaced": []}
            entries = _entries(_get(fields, "cues", list))
            document = cls(
                entries,
                _source(fields.get("source")),
                _origin(fields.get("pack")),
                _origin(fields.get("guide")),
                _get(fields, "settings", dict, {}),
                _get(fields, "outputs", dict, {}),
                _get(fields, "edited", bool, False)
                or any(entry.edited for entry in entries)
                or (summed and fields.get("checksum") != _checksum(fields)),
                tuple(_entry(cue, n) for n, cue in enumerate(_get(fields, "replaced", list, []), 1)),
                {name: value for name, value in fields.items() if name not in _FIELDS},
                Languages.read(fields.get("languages")),
            )
            _ = document.profile, document.frame_rate
            return document
        except (ValueError, OverflowError, RecursionError) as error:
            raise OutputError(f"{path}: is damaged ({error}); mend it or move it away") from error

    def to_bytes(self) -> bytes:
        def stored(entries: tuple[Entry, ...]) -> list[Any]:
            return [entry.line if self.edited else cue_fields(entry) for entry in entries]

        fields = {
            "version": FORMAT_VERSION,
            "source": self.source and _source_fields(self.source),
            "pack": self.pack and asdict(self.pack),
            "guide": self.guide and asdict(self.guide),
            **({} if self.languages == Languages() else {"languages": asdict(self.languages)}),
            "settings": self.settings,
            "edited": self.edited,
            **self.added,
            "cues": stored(self.entries),
            **({"replaced": stored(self.replaced)} if self.replaced else {}),
        }
        # An edited document is protected already, and a long one takes a while to sum.
        return _dump(
            {**fields, "checksum": None if self.edited else _checksum(fields), "outputs": self.outputs}
        )


def read_stored(path: Path | str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise OutputError(f"{path}: cannot be read ({error.strerror})") from error


def with_outputs(document: bytes, outputs: dict[str, Any]) -> bytes:
    """A stored document with new `outputs`, and all else as it is."""
    head, found, tail = document.rpartition(b'\n  "outputs": ')
    if found and tail.count(b"\n") == 2 and tail.endswith(b"}\n}\n"):  # as we laid it out
        return head + found + _bytes(_line(outputs)) + b"\n}\n"
    fields = _load(document)
    fields.pop("outputs", None)
    return _dump({**fields, "outputs": outputs})


def opening(document: Document) -> bytes:
    """The start of a stored document that grows: `cue_line` for each cue comes next, and then `ending`."""
    head, cues, _ = document.to_bytes().partition(b'\n  "cues": [')
    return head + cues


def cue_line(entry: Entry, is_first: bool) -> bytes:
    return _bytes(f"{'' if is_first else ','}\n    {_line(cue_fields(entry))}")


def ending(outputs: dict[str, Any]) -> bytes:
    """Without a checksum, so that what can never be recognised again is protected as an edit is."""
    return _bytes(f'\n  ],\n  "checksum": null,\n  "outputs": {_line(outputs)}\n}}\n')


def _load(stored: bytes) -> Any:
    """A live session that was cut off as it wrote may have left half of its last cue, or of the ending."""
    try:
        return json.loads(stored)
    except ValueError:
        if GROWING not in stored:
            raise
    lines = stored.split(b"\n")
    last = max(
        at for at, line in enumerate(lines) if line.startswith((b'    {"id": ', b'  "cues": [')) or not at
    )
    whole = lines[last].rstrip(b",")
    is_whole = whole.endswith((b"}]}", b'"cues": ['))
    return json.loads(b"\n".join(lines[: last + is_whole]).rstrip(b",") + ending({}))


def _checksum(fields: dict[str, Any]) -> str:
    content = {name: value for name, value in fields.items() if name not in _UNCHECKED}
    return hashlib.sha256(json.dumps(content, sort_keys=True, check_circular=False).encode()).hexdigest()


_line = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def _dump(fields: dict[str, Any]) -> bytes:
    """A line for each cue, which suits grep, diff and a text editor."""
    parts: list[bytes] = []
    for name, value in fields.items():
        parts.append(b",\n" if parts else b"{\n")
        if name in ("cues", "replaced"):
            lines = [cue if isinstance(cue, bytes) else _bytes(_line(cue)) for cue in value]
            parts += [f'  "{name}": ['.encode(), b"\n    " * bool(lines), b",\n    ".join(lines), b"\n  ]"]
        else:
            parts.append(_bytes(f"  {_line(name)}: {_line(value)}"))
    return b"".join([*parts, b"\n}\n"])


def _bytes(text: str) -> bytes:
    # A file name that is not Unicode holds lone surrogates, and Python's escape for those is also JSON's.
    return text.encode(errors="backslashreplace")


def _source_fields(source: Source) -> dict[str, Any]:
    start = source.timecode
    return vars(source) | {"timecode": start and {"start": str(start), "rate": str(start.rate)}}


def cue_fields(entry: Entry) -> dict[str, Any]:
    cue = entry.cue
    verbatim = {"verbatim_text": cue.verbatim_text, "verbatim_roman": cue.verbatim_roman}
    return {
        "id": entry.id,
        **_timed_fields(cue),
        "roman": cue.roman,
        "translation": cue.translation,
        **(verbatim if cue.verbatim_text else {}),
        **({"spoken_language": cue.spoken_language} if cue.spoken_language else {}),
        "from_guide": cue.from_guide,
        "edited": entry.edited,
        "needs_review": entry.needs_review,
        "broken_rules": cue.broken_rules,
        **entry.added,
        "characters": [_timed_fields(character) for character in cue.characters],
    }


def _timed_fields(timed: Cue | Character) -> dict[str, Any]:
    return {
        "start_ms": int(timed.start_ms),
        "end_ms": int(timed.end_ms),
        "text": timed.text,
        "confidence": round(timed.confidence * 1000) / 1000,
    }


def _get(fields: Any, name: str, kind: type[T], default: T | None = None) -> T:
    if not isinstance(fields, dict):
        raise ValueError(f'expected an object with "{name}"')
    value = fields.get(name, default)
    if type(value) is kind:
        return value
    if kind is float and type(value) is int:
        return cast(T, float(value))
    raise ValueError(f'"{name}" is missing or of the wrong type')


def _list(fields: Any, name: str, *kinds: type[T]) -> tuple[T, ...]:
    values = tuple(_get(fields, name, list, []))
    if not all(isinstance(value, kinds) for value in values):
        raise ValueError(f'"{name}" holds a value of the wrong type')
    return values


def _origin(fields: Any) -> Origin | None:
    return None if fields is None else Origin(_get(fields, "name", str), _get(fields, "sha256", str))


def _source(fields: Any) -> Source | None:
    if fields is None:
        return None
    path, start = _get(fields, "path", str), fields.get("timecode")
    region: tuple[float, ...] = (
        _list(fields, "burned_region", float, int) if fields.get("burned_region") else ()
    )
    if len(region) not in (0, 2):
        raise ValueError('"burned_region" must be a top and a bottom')
    return Source(
        path,
        _get(fields, "sha256", str),
        _get(fields, "size", int),
        _get(fields, "modified_ns", int),
        _get(fields, "duration_ms", int),
        None if fields.get("frame_rate") is None else _get(fields, "frame_rate", str),
        _get(fields, "track", int),
        _get(fields, "tracks", int),
        Timecode.parse(_get(start, "start", str), frame_rate(_get(start, "rate", str))) if start else None,
        (region[0], region[1]) if region else None,
        _list(fields, "cuts_ms", int),
    )


def _timed(fields: Any) -> Character:
    try:  # the usual case, of which a long programme has a hundred thousand
        text, start_ms, end_ms, sure = _TIMED(fields)
    except (KeyError, TypeError):
        text = start_ms = end_ms = sure = None
    if not (type(text) is str and type(start_ms) is type(end_ms) is int and type(sure) is float):
        start_ms, end_ms = _get(fields, "start_ms", int), _get(fields, "end_ms", int)
        text, sure = _get(fields, "text", str), _get(fields, "confidence", float, 1.0)
    if not 0 <= start_ms <= end_ms <= _LATEST_MS:
        raise ValueError(f"it runs from {start_ms} to {end_ms} ms")
    if not 0 <= sure <= 1:
        raise ValueError('"confidence" must be from 0 to 1')
    return Character(text, start_ms, end_ms, sure)


def _entries(cues: list[Any]) -> tuple[Entry, ...]:
    """A cue that someone copied, or wrote without an id, gets one of its own."""
    entries = [_entry(cue, number) for number, cue in enumerate(cues, 1)]
    last, seen = max((entry.id for entry in entries), default=0), set()
    for at, entry in enumerate(entries):
        if entry.id in seen or entry.id < 0:
            entries[at] = Entry(last := max(last, 0) + 1, entry.cue, entry.edited, entry.added)
        seen.add(entry.id)
    return tuple(entries)


def _entry(fields: Any, number: int) -> Entry:
    try:
        whole = _timed(fields)
        cue = Cue(
            start_ms=whole.start_ms,
            end_ms=whole.end_ms,
            text=whole.text,
            roman=_get(fields, "roman", str, ""),
            translation=_get(fields, "translation", str, ""),
            confidence=whole.confidence,
            characters=tuple(map(_timed, _get(fields, "characters", list, []))),
            from_guide=_get(fields, "from_guide", bool, False),
            broken_rules=_list(fields, "broken_rules", str),
            verbatim_text=_get(fields, "verbatim_text", str, ""),
            verbatim_roman=_get(fields, "verbatim_roman", str, ""),
            spoken_language=_get(fields, "spoken_language", str, ""),
        )
        added = (
            {} if fields.keys() <= _CUE_FIELDS else {n: v for n, v in fields.items() if n not in _CUE_FIELDS}
        )
        return Entry(_get(fields, "id", int, -1), cue, _get(fields, "edited", bool, False), added)
    except ValueError as error:
        raise ValueError(f"cue {number}: {error}") from error
