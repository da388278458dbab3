"""NAME.jiboo.json: the cues and where they came from. Every other format is rendered from it."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from jiboo.cue import Cue
from jiboo.errors import OutputError
from jiboo.recogniser import Character

FORMAT_VERSION = 1

T = TypeVar("T")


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


@dataclass(frozen=True)
class Document:
    entries: tuple[Entry, ...]
    source: Source | None = None
    pack: Origin | None = None
    guide: Origin | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)  # by format, the hash of the file as written
    edited: bool = False  # whether anything differs from what recognition gave

    @property
    def cues(self) -> list[Cue]:
        return [entry.cue for entry in self.entries]

    @classmethod
    def open(cls, path: Path | str) -> Self:
        try:
            fields = json.loads(Path(path).read_bytes())
            if _get(fields, "version", int) > FORMAT_VERSION:
                raise OutputError(
                    f"{path}: is in format version {fields['version']}, from a newer release; upgrade Jiboo"
                )
            entries = tuple(_entry(cue, n) for n, cue in enumerate(_get(fields, "cues", list), 1))
            return cls(
                entries,
                _record(Source, fields.get("source")),
                _record(Origin, fields.get("pack")),
                _record(Origin, fields.get("guide")),
                _get(fields, "settings", dict, {}),
                _get(fields, "outputs", dict, {}),
                _get(fields, "edited", bool, False)
                or any(entry.edited for entry in entries)
                or fields.get("checksum") != _checksum(fields),
            )
        except OSError as error:
            raise OutputError(f"{path}: cannot be read ({error.strerror})") from error
        except (ValueError, RecursionError) as error:
            raise OutputError(f"{path}: is damaged ({error}); mend it or move it away") from error

    def to_bytes(self) -> bytes:
        origins = {"source": self.source, "pack": self.pack, "guide": self.guide}
        fields = {
            "version": FORMAT_VERSION,
            **{name: origin and asdict(origin) for name, origin in origins.items()},
            "settings": self.settings,
            "outputs": self.outputs,
            "edited": self.edited,
            "cues": [_cue_fields(entry) for entry in self.entries],
        }
        return _dump({**fields, "checksum": _checksum(fields)})


def with_outputs(document: bytes, outputs: dict[str, str]) -> bytes:
    """A stored document with new `outputs`, and all else kept, even fields that someone added."""
    return _dump({**json.loads(document), "outputs": outputs})


def _checksum(fields: dict[str, Any]) -> str:
    content = {name: value for name, value in fields.items() if name not in ("checksum", "outputs")}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _dump(fields: dict[str, Any]) -> bytes:
    """A line for each cue, which suits grep, diff and a text editor."""
    line = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    head = "".join(f"  {line(name)}: {line(value)},\n" for name, value in fields.items() if name != "cues")
    cues = ",".join(f"\n    {line(cue)}" for cue in fields["cues"])
    # A file name that is not Unicode holds lone surrogates, and Python's escape for those is also JSON's.
    return f'{{\n{head}  "cues": [{cues}\n  ]\n}}\n'.encode(errors="backslashreplace")


def _cue_fields(entry: Entry) -> dict[str, Any]:
    cue = entry.cue
    return {
        "id": entry.id,
        **_timed_fields(cue),
        "roman": cue.roman,
        "translation": cue.translation,
        "from_guide": cue.from_guide,
        "edited": entry.edited,
        "needs_review": cue.needs_review,
        "broken_rules": cue.broken_rules,
        "characters": [_timed_fields(character) for character in cue.characters],
    }


def _timed_fields(timed: Cue | Character) -> dict[str, Any]:
    return {
        "start_ms": int(timed.start_ms),
        "end_ms": int(timed.end_ms),
        "text": timed.text,
        "confidence": round(float(timed.confidence), 3),
    }


def _get(fields: Any, name: str, kind: type[T], default: T | None = None) -> T:
    if not isinstance(fields, dict):
        raise ValueError(f'expected an object with "{name}"')
    value = fields.get(name, default)
    if kind is float and isinstance(value, int):
        value = float(value)
    if not isinstance(value, kind):
        raise ValueError(f'"{name}" is missing or of the wrong type')
    return value


def _record(kind: type[T], fields: Any) -> T | None:
    if fields is None:
        return None
    return kind(**{name: _get(fields, name, type_) for name, type_ in kind.__annotations__.items()})


def _timed(fields: Any) -> Character:
    start_ms, end_ms = _get(fields, "start_ms", int), _get(fields, "end_ms", int)
    if not 0 <= start_ms <= end_ms:
        raise ValueError(f"it runs from {start_ms} to {end_ms} ms")
    return Character(_get(fields, "text", str), start_ms, end_ms, _get(fields, "confidence", float, 1.0))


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
            broken_rules=tuple(_get(fields, "broken_rules", list, [])),
        )
        return Entry(_get(fields, "id", int, number), cue, _get(fields, "edited", bool, False))
    except ValueError as error:
        raise ValueError(f"cue {number}: {error}") from error
