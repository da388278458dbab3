"""Praat's TextGrid, long or short. praatio trims labels and adds intervals, so the text is changed in place.

Both forms are the same run of numbers and quoted texts. The long one has names between them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, Self

from jiboo.annotations.tiers import LATEST_MS, Annotation, AnnotationFile, Kind, Tier, Timeline, lanes

_TOKEN = re.compile(
    r"""![^\n]*+|\[[^\]\n]{0,20}\]|(?P<text>"(?:[^"]++|"")*+")|(?P<flag><\w{1,9}>)"""
    r"|(?<![^\s=])(?P<number>[-+.\d]\S*+)"
)
_NUMBERED = re.compile(r"(?<=\[)\d+(?=\])")
_CLASSES = {"IntervalTier": Kind.FREE, "TextTier": Kind.POINTS}
_BLANK = """File type = "ooTextFile"
Object class = "TextGrid"

xmin = 0
xmax = {end}
tiers? <exists>
size = 0
item []:
"""
# What goes before each value of a new tier, and of a new interval or point, in the long form.
_TIER = "\n    item [1]:\n        class = ", *(f"\n        {name} = " for name in ("name", "xmin", "xmax"))
_ITEMS = {Kind.FREE: ("intervals", "xmin", "xmax", "text"), Kind.POINTS: ("points", "number", "mark")}


class _Value(NamedTuple):
    before: str
    written: str


_Item = Sequence[_Value]  # its times, and then its label


@dataclass
class _Row:
    """A tier as it is written."""

    head: list[_Value]  # class, name, start, end and size
    items: list[_Item] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)


class TextGrid(AnnotationFile):
    """An interval without a label is a gap, and no annotation."""

    format, has_hierarchy = "textgrid", False

    def __init__(self, text: str) -> None:
        """Raises ValueError."""
        super().__init__()
        self._text, self._at = text, 0
        self._tokens = (found for found in _TOKEN.finditer(text) if found.lastgroup)
        self._newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
        self._head = [self._next("text")]
        if "chronological" in self._head[0].written:
            raise ValueError("is a chronological text file; in Praat, use Save as text file")
        self._head.append(self._next("text"))
        if not self._head[1].written.startswith('"TextGrid'):
            raise ValueError(f"is a Praat {self._head[1].written[:30]}, not a TextGrid")
        self._head += [self._next("number"), self._next("number"), self._next("flag")]
        if self._head[-1].written != "<exists>":
            raise ValueError("has no tiers")
        self._head.append(self._next("number"))
        self._is_long = "=" in self._head[3].before
        self._rows: dict[Tier, _Row] = {}
        self._items: dict[Annotation, _Item] = {}
        for number in range(1, self._size(self._head[-1]) + 1):
            self._read_tier(number)
        if surplus := next(self._tokens, None):
            raise ValueError(f"line {self._line(surplus.start())}: has more than its sizes say")

    @classmethod
    def blank(cls, duration_ms: int) -> Self:
        return cls(_BLANK.format(end=_seconds(max(duration_ms, 1))))

    def _line(self, offset: int) -> int:
        return self._text.count(self._newline[-1], 0, offset) + 1

    def _next(self, kind: str) -> _Value:
        if not (found := next(self._tokens, None)):
            raise ValueError("ends too soon; it was cut off, or one of its sizes is wrong")
        if found.lastgroup != kind or (kind == "number" and not _is_number(found[0])):
            wanted = "a text in quotes" if kind == "text" else f"a {kind}"
            raise ValueError(f"line {self._line(found.start())}: expected {wanted}, not {found[0][:30]}")
        before, self._at = self._text[self._at : found.start()], found.end()
        return _Value(before, found[0])

    def _size(self, value: _Value) -> int:
        if not value.written.isdecimal():
            raise ValueError(f"line {self._line(self._at)}: {value.written} is not a size")
        return int(value.written)

    def _read_tier(self, number: int) -> None:
        row = _Row([self._next(kind) for kind in ("text", "text", "number", "number", "number")])
        if not (kind := _CLASSES.get(_unquoted(row.head[0]))):
            raise ValueError(f"line {self._line(self._at)}: has a tier of the class {row.head[0].written}")
        self.tiers.append(tier := Tier(_unquoted(row.head[1]), kind=kind))
        for at in range(1, self._size(row.head[-1]) + 1):
            row.items.append(item := [*(self._next("number") for _ in _ITEMS[kind][2:]), self._next("text")])
            start_ms, end_ms = _times(item)
            if end_ms < start_ms:
                raise ValueError(f"line {self._line(self._at)}: an interval ends before it starts")
            if (text := _unquoted(item[-1])) or kind is Kind.POINTS:
                tier.annotations.append(new := Annotation(tier, start_ms, end_ms, text, f"{number}.{at}"))
                self._items[new] = item
        row.annotations, self._rows[tier] = list(tier.annotations), row

    def to_text(self) -> str:
        head, after = list(self._head), self._text[self._at :]
        last_ms = max((each.end_ms for tier in self.tiers for each in tier.annotations), default=0)
        read_ms = max((_times(item)[1] for item in self._items.values()), default=0)
        if last_ms > max(_ms(head[3]), read_ms):
            head[3] = head[3]._replace(written=_seconds(last_ms))
        rows = [row for tier in list(self.tiers) for row in self._write(tier, head[2:4])]
        if len(rows) != len(self._rows):
            head[-1] = head[-1]._replace(written=str(len(rows)))
            for number, row in enumerate(rows, 1):
                row.head[0] = _numbered(row.head[0], number)
        if rows and not self._rows:  # what followed the size comes before the first tier
            head.append(_Value("", after.rstrip()))
            after = self._newline
        values = (*head, *(value for row in rows for item in (row.head, *row.items) for value in item))
        return "".join([*(part for value in values for part in value), after])

    def _write(self, tier: Tier, span: Sequence[_Value]) -> Iterator[_Row]:
        shown = [each for each in tier.annotations if each.text or tier.kind is Kind.POINTS]
        row = self._rows.get(tier)
        if row and shown == row.annotations and all(map(self._is_in_place, shown)):
            labels = {id(self._items[each]): each.text for each in shown}
            items = [self._labelled(item, labels.get(id(item), "")) for item in row.items]
            yield _Row(list(row.head), items)
        elif tier.kind is Kind.POINTS:
            points = [([_seconds(each.start_ms)], each.text) for each in shown]
            yield self._filled(row or self._new_row(tier, span), Kind.POINTS, points)
        else:
            lasting = [each for each in shown if each.end_ms > each.start_ms or self._is_in_place(each)]
            for number, lane in enumerate(lanes(lasting)):  # Praat allows no overlap within a tier
                its = self._new_row(self.add(Tier(tier.name)), span) if number else row
                its = its or self._new_row(tier, span)
                yield self._filled(its, Kind.FREE, list(self._intervals(its, lane)))

    def _is_in_place(self, each: Annotation) -> bool:
        return each in self._items and _times(self._items[each]) == (each.start_ms, each.end_ms)

    def _intervals(self, row: _Row, lane: Sequence[Annotation]) -> Iterator[tuple[list[str], str]]:
        """Without gaps. A boundary that has not moved keeps all its digits, even one between two blanks."""
        exact = {_ms(value): value.written for item in row.items for value in item[:2]}
        ends = [row.items[0][0], row.items[-1][1]] if row.items else row.head[2:4]
        blanks = [b[0] for a, b in pairwise(row.items) if not (_unquoted(a[-1]) or _unquoted(b[-1]))]
        labelled, edges, labels = Timeline(lane), {}, {}
        for value in (*ends, *blanks):
            if not labelled.during(_ms(value), _ms(value)):
                edges[float(value.written)] = value.written
        for each in lane:
            own = {_ms(value): value.written for value in self._items.get(each, ())[:2]}
            start, end = (own.get(ms) or exact.get(ms) or _seconds(ms) for ms in (each.start_ms, each.end_ms))
            if self._is_in_place(each):
                start, end = (value.written for value in self._items[each][:2])
            edges |= {float(start): start, float(end): end}
            labels[float(start)] = each.text
        for first, last in pairwise(sorted(edges)):
            yield [edges[first], edges[last]], labels.get(first, "")

    def _filled(self, row: _Row, kind: Kind, items: Sequence[tuple[list[str], str]]) -> _Row:
        """Laid out like the tier's first item."""
        plural, first, *rest = _ITEMS[kind]
        names = [f"\n        {plural} [1]:\n            {first} = ", *(f"\n            {n} = " for n in rest)]
        befores = [value.before for value in row.items[0]] if row.items else list(map(self._laid_out, names))
        new = _Row([*row.head[:4], row.head[4]._replace(written=str(len(items)))])
        for number, (times, label) in enumerate(items, 1):
            item = list(map(_Value, befores, [*times, self._quoted(label)]))
            new.items.append([_numbered(item[0], number), *item[1:]])
        if items:
            new.head[2] = new.head[2]._replace(written=min(new.head[2].written, items[0][0][0], key=float))
            new.head[3] = new.head[3]._replace(written=max(new.head[3].written, items[-1][0][-1], key=float))
        return new

    def _new_row(self, tier: Tier, span: Sequence[_Value]) -> _Row:
        kind = Kind.POINTS if tier.kind is Kind.POINTS else Kind.FREE
        befores = map(self._laid_out, (*_TIER, f"\n        {_ITEMS[kind][0]}: size = "))
        name = next(name for name, its in _CLASSES.items() if its is kind)
        values = self._quoted(name), self._quoted(tier.name), span[0].written, span[1].written, "0"
        return _Row(list(map(_Value, befores, values)))

    def _laid_out(self, long_form: str) -> str:
        return long_form.replace("\n", self._newline) if self._is_long else self._newline

    def _labelled(self, item: _Item, text: str) -> _Item:
        same = text == _unquoted(item[-1])
        return item if same else [*item[:-1], item[-1]._replace(written=self._quoted(text))]

    def _quoted(self, text: str) -> str:
        return '"' + text.replace('"', '""').replace("\n", self._newline) + '"'


def _unquoted(value: _Value) -> str:
    return value.written[1:-1].replace('""', '"').replace("\r\n", "\n")


def _is_number(written: str) -> bool:
    try:
        return abs(float(written)) * 1000 < LATEST_MS
    except ValueError:
        return False


def _ms(value: _Value) -> int:
    return round(float(value.written) * 1000)


def _times(item: _Item) -> tuple[int, int]:
    return _ms(item[0]), _ms(item[-2])


def _seconds(ms: int) -> str:
    return f"{ms / 1000:.3f}".rstrip("0").rstrip(".")


def _numbered(value: _Value, number: int) -> _Value:
    return value._replace(before=_NUMBERED.sub(str(number), value.before))
