"""Lines of cells, measured in columns. Their text is never read as markup."""

from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.widget import Widget

from jiboo_tui.words import fence, plain

Tone = Literal["", "strong", "quiet", "accent", "good", "warning", "bad", "partial"]
REST = -1  # as a width: an equal share of what the other cells leave


class Cell(NamedTuple):
    text: str
    tone: Tone = ""
    width: int = 0  # that of its text, unless given
    align: Literal["left", "right", "tail"] = "left"  # a "tail" is cut at its start, as suits a path


class Painter(Widget):
    COMPONENT_CLASSES: ClassVar[set[str]] = {
        f"tone--{tone}"
        for tone in ("strong", "quiet", "accent", "good", "warning", "bad", "partial", "cursor")
    }

    def paint(self, cells: Sequence[Cell], width: int, over: Style | None = None) -> Strip:
        """With a space before each cell, and after the last."""
        base, segments = self.visual_style.rich_style + over, []
        for cell, (_, room) in zip(cells, spans(cells, width), strict=True):
            is_toned = cell.tone and not (over and over.color)
            style = self.get_component_rich_style(f"tone--{cell.tone}") if is_toned else base
            style += Style(bgcolor=base.bgcolor)
            text, mark = fitted(plain(cell.text), room, cell.align), fence(cell.text)
            segments += [Segment(f" {mark}", base), Segment(text + mark, style)]
        return Strip(segments).adjust_cell_length(width, base)


def spans(cells: Sequence[Cell], width: int) -> list[tuple[int, int]]:
    """Each cell's first column and width."""
    widths = [cell.width or cell_len(plain(cell.text)) for cell in cells]
    spare = width - len(cells) - 1 - sum(each for each in widths if each != REST)
    found, column, sharers = [], 1, widths.count(REST)
    for each in widths:
        if each == REST:
            each = max(0, spare // sharers)
            spare, sharers = spare - each, sharers - 1
        found.append((column, each))
        column += each + 1
    return found


def fitted(text: str, width: int, align: str = "left") -> str:
    if cell_len(text) > width:
        if width < 1:
            return ""
        if align == "tail":
            text = text[-2 * width :]
            while cell_len(text) >= width:
                text = text[1:]
            text = f"…{text}"
        else:
            text = f"{set_cell_size(text, width - 1).rstrip()}…"
    padding = " " * (width - cell_len(text))
    return padding + text if align == "right" else text + padding


def bar(share: float, width: int, tone: Tone) -> Cell:
    halves = round(2 * width * min(1, max(0, share)))
    return Cell(("━" * (halves // 2) + "╸" * (halves % 2)).ljust(width, "·"), tone)
