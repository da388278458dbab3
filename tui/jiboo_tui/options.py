"""The options that can be chosen for a job or a live session. A new one is an entry in `OPTIONS`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from jiboo.formats import FORMATS
from jiboo.profile import BUILT_IN
from jiboo_tui import errands
from jiboo_tui.child import Link
from jiboo_tui.translation import later, tr
from jiboo_tui.words import located, place


@dataclass(frozen=True)
class Option:
    name: str  # in jiboo.Options
    label: str
    choices: Mapping[Any, str] = field(default_factory=dict)  # each value, and what it is called
    lister: Callable[[Link], list[str]] | None = None  # finds further choices, in a worker
    many: bool = False
    typed: str = ""  # if it may be typed: what to type
    is_path: bool = False
    unset: str = later("none")
    live: bool = True

    def read(self, typed: str, folder: Path) -> object:
        return located(typed, folder) if self.is_path else typed

    def show(self, value: object) -> str:
        if isinstance(value, tuple):
            return ", ".join(map(self.show, value)) or tr("JSON only")
        if isinstance(value, Path):
            return place(value)
        if value is None:
            return tr(self.unset)
        return tr(self.choices[value]) if value in self.choices else str(value)


_SWITCH = {False: later("no"), True: later("yes")}
_NONE = {"none": later("none")}

OPTIONS = (
    Option(
        "model",
        later("Model"),
        lister=errands.models,
        typed=later("The folder of a pack or of a Whisper model"),
        is_path=True,
    ),
    Option(
        "separate",
        later("Separate music"),
        {"auto": later("where there is music"), "on": later("always"), "off": later("never")},
    ),
    Option("formats", later("Formats"), {name: name.upper() for name in FORMATS}, many=True),
    Option(
        "profile",
        later("Profile"),
        {name: name for name in BUILT_IN},
        typed=later("A profile's TOML file"),
        is_path=True,
    ),
    Option(
        "lines",
        later("Lines"),
        {"hokkien": later("Hokkien"), "roman": later("Romanisation"), "mandarin": later("Mandarin")},
        many=True,
    ),
    Option("roman", later("Romanisation"), {"tailo": later("Tâi-lô"), "poj": later("POJ")}),
    Option(
        "guide",
        later("Guide"),
        {"auto": later("automatic"), "picture": later("from the picture"), **_NONE},
        live=False,
    ),
    Option(
        "track",
        later("Audio track"),
        {"auto": later("automatic"), "1": "1", "2": "2", "left": later("left"), "right": later("right")},
        typed=later("A track such as 3, a channel such as 2:1, or a mix such as 1+2"),
    ),
    Option("glossary", later("Glossary"), _NONE, typed=later("A file of names and terms"), is_path=True),
    Option("out", later("Write to"), typed=later("A folder"), is_path=True, unset=later("beside each file")),
    Option("split", later("A file for each line"), _SWITCH),
    Option("verbatim", later("Verbatim"), _SWITCH),
    Option("speakers", later("Label speakers"), _SWITCH, live=False),
    Option(
        "speaker_count",
        later("Number of speakers"),
        {"auto": later("automatic"), "2": "2", "3": "3", "4": "4"},
        typed=later("How many people speak"),
        unset=later("automatic"),
        live=False,
    ),
    Option("cache", later("Speech cache"), _SWITCH, live=False),
    Option("mux", later("Copy with subtitle tracks"), _SWITCH, live=False),
    Option("burn", later("Copy with burned-in subtitles"), _SWITCH, live=False),
    Option(
        "model_writes",
        later("A Whisper model writes"),
        {"hokkien": later("Hokkien"), "mandarin": later("Mandarin")},
        typed=later("Another language's code, such as en"),
        unset=later("as it was last told"),
    ),
    Option(
        "speech_translator",
        later("Speech translator"),
        _NONE,
        typed=later("The folder of a Whisper model that writes Mandarin"),
        is_path=True,
    ),
)
LIVE_OPTIONS = tuple(
    replace(each, unset=later("the folder that is open")) if each.name == "out" else each
    for each in OPTIONS
    if each.live
)


def summary(chosen: errands.Chosen) -> str:
    shown = (f"{tr(each.label)}: {each.show(chosen[each.name])}" for each in OPTIONS if each.name in chosen)
    return " · ".join(shown)
