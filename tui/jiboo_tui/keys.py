"""The keys, read from the bindings. The help screen, the palette and docs/keys.md all come from here."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from textual.dom import DOMNode
from textual.keys import format_key
from textual.screen import Screen

_NAMES = {"pageup": "PgUp", "pagedown": "PgDn", "escape": "Esc", "delete": "Del"}
_NAMES |= {name: name.title() for name in ("enter", "backspace", "space", "tab", "home", "end", "insert")}


class Command(NamedTuple):
    title: str  # of its group; like the description, in English
    keys: tuple[str, ...]
    description: str
    action: str


def key_name(key: str) -> str:
    *modifiers, last = key.split("+") if len(key) > 1 else [key]
    name = _NAMES.get(last) or format_key(last)
    if (modifiers and len(last) == 1) or (last[0] == "f" and last[1:].isdecimal()):
        name = name.upper()
    return "+".join([*map(str.title, modifiers), name])


def declared(kind: type) -> Iterator[Command]:
    """Those of this class itself, under its `KEYS_TITLE` or in its `KEY_GROUPS`.

    A binding's tooltip says at length what its hint says in a word.
    """
    own = vars(kind) if kind.__module__.startswith("jiboo_tui") else {}
    for title, bindings in own.get(
        "KEY_GROUPS", {own.get("KEYS_TITLE", ""): own.get("BINDINGS", ())}
    ).items():
        for binding in bindings:
            if binding.description:
                names = tuple(key_name(key) for key in binding.key.split(","))
                yield Command(title, names, binding.tooltip or binding.description, binding.action)


def commands(screen: Screen[Any]) -> Iterator[tuple[DOMNode, type, Command]]:
    """Every command of a screen but those that it has `omitted`, with the node that runs it.

    The focused widget's come first.
    """
    omitted = getattr(screen, "omitted", ())
    widgets = sorted(screen.query("*"), key=lambda each: each is not screen.focused)
    nodes = [*(each for each in widgets if each.region), screen, screen.app]
    kinds: dict[type, DOMNode] = {type(node): node for node in nodes}
    for node in nodes:
        kinds |= {kind: node for kind in type(node).__mro__ if kind not in kinds}
    for kind, node in kinds.items():
        own = (command for command in declared(kind) if command.action.partition("(")[0] not in omitted)
        yield from ((node, kind, command) for command in own)
