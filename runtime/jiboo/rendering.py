"""Which files to write from a document, and the options that choose them."""

import argparse
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Self

from jiboo.errors import UsageError
from jiboo.formats import DEFAULT_FORMATS, FORMATS

if TYPE_CHECKING:
    from jiboo.captions import View
    from jiboo.languages import Languages

LINES = HOKKIEN, ROMAN, MANDARIN = "hokkien", "roman", "mandarin"
FIELDS = {HOKKIEN: "text", ROMAN: "roman", MANDARIN: "translation"}  # of a cue, and each line's other name
SCHEMES = ("tailo", "poj")

_ALIASES = {"ttml": "imsc", "webvtt": "vtt", "text": "txt", "elan": "eaf", "praat": "textgrid"}


@dataclass(frozen=True)
class Rendering:
    formats: tuple[str, ...] = DEFAULT_FORMATS
    lines: tuple[str, ...] = (HOKKIEN, MANDARIN)  # from the top
    split: bool = False  # a file for each line, in place of one with all
    roman: str | None = None  # a scheme; naming one adds its line under the Hokkien
    verbatim: bool = False

    def __post_init__(self) -> None:
        formats = dict.fromkeys(_ALIASES.get(name, name) for name in self.formats if name != "json")
        object.__setattr__(self, "formats", tuple(formats))
        object.__setattr__(self, "lines", tuple(dict.fromkeys(map(line_called, self.lines))))
        for what, chosen, known in (
            ("format", self.formats, (*FORMATS, "json")),
            ("line", self.lines or ("",), dict.fromkeys([*LINES, *FIELDS.values()])),
            ("romanisation", [self.roman] if self.roman else [], SCHEMES),
        ):
            for name in chosen:
                if name not in known:
                    raise UsageError(f"there is no {what} {name!r}; choose from {', '.join(known)}")

    def with_arguments(self, args: argparse.Namespace) -> Self:
        """These choices, overridden by the options of `add_arguments` that were given."""
        given = {field.name: getattr(args, field.name) for field in fields(self)}
        return replace(self, **{name: value for name, value in given.items() if value is not None})

    @property
    def views(self) -> list["View"]:
        """In Hokkien and Mandarin."""
        from jiboo.languages import Languages

        return self.views_in(Languages())

    def views_in(self, languages: "Languages") -> list["View"]:
        """What each file of one format shows."""
        from jiboo.captions import View

        lines = list(self.lines)
        if self.roman and ROMAN not in lines:
            lines.insert(lines.index(HOKKIEN) + 1 if HOKKIEN in lines else 0, ROMAN)
        whole = View(tuple(lines), self.roman == "poj", self.verbatim).within(languages)
        return (
            [replace(whole, lines=(line,)).within(languages) for line in whole.lines]
            if self.split
            else [whole]
        )


def line_called(name: str) -> str:
    return next((line for line, field in FIELDS.items() if field == name), name)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """An option that is not given is None, so that a project's settings can fill it."""
    group = parser.add_argument_group("what to write")
    group.add_argument(
        "--format",
        dest="formats",
        metavar="LIST",
        type=_names,
        action="extend",
        help=f"any of {','.join(FORMATS)} (default: {','.join(DEFAULT_FORMATS)})",
    )
    group.add_argument(
        "--lines",
        metavar="LIST",
        type=_names,
        action="extend",
        help=f"any of {','.join(FIELDS.values())}, from the top; {HOKKIEN} and {MANDARIN} name the first and "
        "the last too (default: text,translation)",
    )
    group.add_argument("--roman", choices=SCHEMES, type=str.lower, help="add a line of Tâi-lô or POJ")
    group.add_argument(
        "--split", action=argparse.BooleanOptionalAction, help="write a file for each language"
    )
    group.add_argument(
        "--verbatim", action=argparse.BooleanOptionalAction, help="show repetitions and false starts"
    )


def is_given(args: argparse.Namespace) -> bool:
    """Whether any of those options was."""
    return any(getattr(args, field.name) is not None for field in fields(Rendering))


def _names(names: str) -> list[str]:
    return names.lower().replace(",", " ").split()
