"""Values as JSON and back, by their annotations. What others can write to must not be a pickle."""

import json
import os
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from jiboo.errors import JibooError


def dump(value: object) -> str:
    return json.dumps(value, default=_simpler, separators=(",", ":"))


def load(kind: Any, text: str | bytes) -> Any:
    """Raises `ValueError` if the text does not describe that kind of value."""
    try:
        return _reader(kind)(json.loads(text))
    except (TypeError, RecursionError) as error:
        raise ValueError(str(error)) from error


def _simpler(value: Any) -> object:
    if is_dataclass(value):
        return [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, Path):
        return os.fspath(value)
    if isinstance(value, JibooError):
        return [type(value).__name__, str(value)]
    return value.item()  # a NumPy number


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        (present,) = (_reader(part) for part in parts if part is not NoneType)
        return lambda value: None if value is None else present(value)
    if origin is list or (origin is tuple and parts[-1] is ...):
        item = _reader(parts[0])
        return lambda values: origin(map(item, values))
    if origin is tuple:
        readers = list(map(_reader, parts))
        return lambda values: tuple(read(value) for read, value in zip(readers, values, strict=True))
    if origin is Literal:
        return lambda value: parts[parts.index(value)]
    if is_dataclass(kind) or hasattr(kind, "_fields"):
        hints = get_type_hints(kind)
        names = getattr(kind, "_fields", None) or [field.name for field in fields(kind)]
        members = _reader(tuple[*(hints[name] for name in names)])  # type: ignore[misc]
        make: Any = kind
        return lambda values: make(*members(values))
    if issubclass(kind, JibooError):
        return lambda value: _error(kind, *value)
    if kind is Path:
        return Path

    def checked(value: object) -> object:
        if type(value) is kind or (kind is float and type(value) is int):
            return value
        raise ValueError(f"{value!r} is no {kind.__name__}")

    return checked


def _error(base: type[JibooError], name: str, message: str) -> JibooError:
    kinds = [base]
    for kind in kinds:
        kinds += kind.__subclasses__()
    kind = next((kind for kind in kinds if kind.__name__ == name), base)
    return kind.__new__(kind, message)  # some take other arguments than their message
