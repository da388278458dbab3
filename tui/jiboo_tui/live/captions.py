"""The last cue, as large as there is room for, and the words that are still changing."""

from rich.cells import cell_len, chop_cells
from rich.text import Text
from textual.geometry import Region
from textual.strip import Strip

from jiboo_tui.news import Line
from jiboo_tui.widgets.cells import REST, Cell, Painter, Tone
from jiboo_tui.words import plain

# Each size in dots, and the columns that it needs. With fewer dots, a character such as 颱 cannot be read.
_SIZES = {32: 260, 24: 140}

Row = tuple[str, Tone]
_BLANK: Row = ("", "")


class Captions(Painter):
    def __init__(self) -> None:
        super().__init__()
        self.is_large = True
        self._final: Line | None = None
        self._partial: Line | None = None
        self._rows: list[Row] = []

    @property
    def has_room(self) -> bool:
        return self.app.size.width >= min(_SIZES.values())

    def show(self, final: Line | None, partial: Line | None) -> None:
        self._final, self._partial = final, partial
        self.lay_out()

    def on_resize(self) -> None:
        self.lay_out()

    def lay_out(self) -> None:
        """Only the rows that differ are sent again, which matters over a slow connection."""
        partial, height = self._partial, self.size.height
        below: list[Row] = (
            [(f"… {text}" if text else "", "partial") for text in (partial.text, partial.translation)]
            if partial
            else []
        )
        room = max(0, height - 2)
        above = (self._final and (self._large(self._final, room) or self._small(self._final, room))) or []
        rows = [_BLANK] * ((room - len(above)) // 2) + above
        rows = [*rows, *[_BLANK] * room][:room] + below
        before, self._rows = self._rows, rows
        for y in range(height):
            if before[y : y + 1] != rows[y : y + 1]:
                self.refresh(Region(0, y, self.size.width, 1))

    def render_line(self, y: int) -> Strip:
        text, tone = self._rows[y] if y < len(self._rows) else _BLANK
        margin = max(0, self.size.width - 2 - cell_len(text)) // 2
        return self.paint([Cell(" " * margin + text, tone, REST, "tail")], self.size.width)

    def _small(self, line: Line, room: int) -> list[Row]:
        parts: list[Row] = [(line.text, "strong"), (line.roman, "quiet"), (line.translation, "accent")]
        width = max(2, self.size.width - 2)
        blocks = [[(piece, tone) for piece in self._wrapped(plain(text), width)] for text, tone in parts]
        gap = [_BLANK] * (sum(map(len, blocks)) < room)
        return [*blocks[0], *blocks[1], *gap, *blocks[2]]

    def _wrapped(self, text: str, width: int) -> list[str]:
        if not text or _is_wide(text):
            return chop_cells(text, width)
        return [row.plain.rstrip() for row in Text(text).wrap(self.app.console, width)]

    def _large(self, line: Line, room: int) -> list[Row] | None:
        if not (line.roman or _is_wide(line.text)):  # the font is for Han characters
            return None
        width = self.size.width - 2
        sizes = [dots for dots, needed in _SIZES.items() if self.is_large and self.size.width >= needed]
        for dots in sizes:
            from jiboo_tui.live.lettering import lettered

            rows: list[Row] = []
            parts: list[Row] = [(line.text, "strong"), (line.translation, "accent")]
            for text, tone in parts:
                for piece in _broken(plain(text), width // (dots // 2)):
                    if (drawn := lettered(piece, dots)) is None:
                        return None
                    rows += [(row, tone) for row in drawn]
                rows += [(line.roman, "quiet"), _BLANK] * (tone == "strong")
            if len(rows) <= room and all(len(text) <= width for text, tone in rows if tone != "quiet"):
                return rows
        return None


def _is_wide(text: str) -> bool:
    return cell_len(text) > len(text)


def _broken(text: str, most: int) -> list[str]:
    """In as few lines as will do, of even length."""
    each = -(-len(text) // -(-len(text) // most)) if text else 1
    return [text[at : at + each] for at in range(0, len(text), each)]
