"""The lines at the top and the bottom of a screen. A click on an entry does what its key does."""

from collections.abc import Callable, Sequence

from rich.cells import cell_len
from textual import events
from textual.strip import Strip

from jiboo_tui.keys import key_name
from jiboo_tui.translation import tr
from jiboo_tui.widgets.cells import REST, Cell, Painter, spans

Entry = tuple[Cell, str]  # with the key that a click presses

_RANKS = {"help": -2, "accept": -1, "app.quit": 1, "command_palette": 2}


class Bar(Painter):
    DEFAULT_CSS = "Bar { height: 1; background: $panel; }"

    def entries(self) -> Sequence[Entry]:
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        return self.paint([cell for cell, _ in self.entries()], self.size.width)

    def on_click(self, event: events.Click) -> None:
        entries = self.entries()
        places = spans([cell for cell, _ in entries], self.size.width)
        for (_, key), (column, width) in zip(entries, places, strict=True):
            if key and column <= event.x <= column + width:
                self.app.simulate_key(key)


class Tabs(Bar):
    """The screens, and what is going on in each."""

    def __init__(self, current: str, status: Callable[[], Sequence[Cell]]) -> None:
        super().__init__()
        self._current, self._status = current, status

    def entries(self) -> Sequence[Entry]:
        entries = [(Cell("Jiboo ", "accent"), "")]
        for key, name in ("1", tr("Queue")), ("2", tr("Live")):
            is_here = key == self._current
            entries += [
                (Cell(f"[{key} {name}]", "strong") if is_here else Cell(f" {key} {name} ", "quiet"), key)
            ]
        return [*entries, (Cell("", width=REST), ""), *((cell, "") for cell in self._status())]


class Hints(Bar):
    """The keys that work now, as many as fit. The help key always does, and leads to the rest."""

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def entries(self) -> Sequence[Entry]:
        shown = {}
        for key, (node, binding, enabled, _) in self.screen.active_bindings.items():
            if binding.show and enabled and (node, binding.action) not in shown:
                hint = [(Cell(key_name(key), "accent"), key), (Cell(f"{binding.description} "), key)]
                shown[node, binding.action] = hint
        left: list[Entry] = []
        right: list[Entry] = []
        for (node, _), hint in sorted(shown.items(), key=lambda each: _RANKS.get(each[0][1], 0)):
            if sum(cell_len(cell.text) + 1 for cell, _ in (*left, *hint, *right)) < self.size.width:
                (right if node is self.app else left).extend(hint)
        return [*left, (Cell("", width=REST), ""), *right]
