"""Write docs/keys.md from the application's bindings.

python tools/make_keys.py
"""

import inspect
import pkgutil
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import jiboo_tui
from jiboo_tui.keys import Command, declared

PAGE = Path(__file__).resolve().parents[1] / "docs" / "keys.md"
FIRST = ("Everywhere", "Queue and live", "Lists", "Queue", "Files", "Jobs", "Live")
INTRODUCTION = """\
<!-- Written by tools/make_keys.py. -->
# Keys

In the [application](tui.md), `?` lists the keys of the screen, and `Ctrl+P` finds any command by its name. A
dialog shows its own keys. Capitals are typed with Shift, except after `Ctrl`.
"""


def commands() -> Iterator[tuple[type, Command]]:
    for found in pkgutil.walk_packages(jiboo_tui.__path__, "jiboo_tui."):
        for kind in vars(import_module(found.name)).values():
            if inspect.isclass(kind) and kind.__module__ == found.name:
                yield from ((kind, command) for command in declared(kind))


def page() -> str:
    groups: dict[str, list[Command]] = {title: [] for title in FIRST}
    # The editor's own keys come before those of its parts.
    for _, command in sorted(commands(), key=lambda each: "KEY_GROUPS" not in vars(each[0])):
        if command.title:
            groups.setdefault(command.title, []).append(command)
    lines = [INTRODUCTION]
    for title, group in groups.items():
        rows = (f"| {' '.join(f'`{key}`' for key in each.keys)} | {each.description} |" for each in group)
        lines += [f"## {title}\n", "| Keys | Command |", "|---|---|", *rows, ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
