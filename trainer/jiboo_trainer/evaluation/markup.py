"""What the HTML reports share. Each is one file that needs nothing else.

Text is escaped where the tree is written.
"""

from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from jiboo import atomic
from jiboo.errors import OutputError
from jiboo.scoring import Change, Rate
from jiboo_trainer.evaluation.wording import change_text, interval_text, p_text, rate_text

Content = Element | str


def opening(command: str) -> bytes:
    """By which a command knows its earlier reports."""
    return f"<!doctype html>\n<!-- jiboo {command} -->\n".encode()


def check_free(path: Path, command: str) -> None:
    atomic.check_writable(path.parent, [path])
    if path.exists():
        with path.open("rb") as file:
            if not path.is_file() or file.read(len(opening(command))) != opening(command):
                raise OutputError(f"{path}: exists and is no earlier report; name another file with --report")


def outline(title: str, subtitle: str, parts: Mapping[str, Iterable[Element]]) -> list[Element]:
    """The headings, and a section and a link for each part that has anything in it."""
    sections = {name: content for name, part in parts.items() if (content := list(part))}
    return [
        tag("h1", title),
        tag("p", subtitle, class_="quiet"),
        tag("nav", *(tag("a", name, href=f"#{_anchor(name)}") for name in sections)),
        *(tag("section", tag("h2", name), *each, id=_anchor(name)) for name, each in sections.items()),
    ]


def page(command: str, body: Element, style: str = "", allowed: str = "") -> bytes:
    """`style` is added to the common one, and `allowed` to a policy that lets nothing load or run."""
    policy = f"default-src 'none'; font-src data:; style-src 'unsafe-inline'; {allowed}".rstrip("; ")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", body.findtext("h1", "")),
        tag("style", files(__package__).joinpath("report.css").read_text("utf-8"), style),
    )
    text = tostring(tag("html", head, body, lang="en"), "unicode", method="html")
    return opening(command) + text.encode(errors="replace")


def tag(kind: str, /, *content: Content, **attributes: str) -> Element:
    element = Element(kind, {name.rstrip("_").replace("_", "-"): value for name, value in attributes.items()})
    for part in content:
        if isinstance(part, Element):
            element.append(part)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + part
        else:
            element.text = (element.text or "") + part
    return element


def _anchor(title: str) -> str:
    return title.lower().replace(" ", "-")


def table(header: Iterable[str], rows: Iterable[Sequence[Content]], names: int = 1, **more: str) -> Element:
    """The first cells of a row are `names`, and the rest are figures: text, or a `td` of their own."""
    top = (tag("th", text, scope="col", class_="name" * (at < names)) for at, text in enumerate(header))
    body = (
        tag(
            "tr",
            *(tag("th", cell, scope="row", class_="name") for cell in row[:names]),
            *(cell if isinstance(cell, Element) else tag("td", cell) for cell in row[names:]),
        )
        for row in rows
    )
    whole = tag("table", tag("thead", tag("tr", *top)), tag("tbody", *body), **more)
    return tag("div", whole, class_="scroll", tabindex="0")


def shaded(text: str, strength: float, **more: str) -> Element:
    sign = "heat negative" if strength < 0 else "heat"
    return tag("td", text, class_=sign, style=f"--heat:{abs(strength):.2f}", **more)


def figure(found: Rate | Change | None) -> Content:
    if found is None:
        return "–"
    if isinstance(found, Rate):
        return tag("td", rate_text(found), tag("small", interval_text(found)))
    value = tag("strong" if found.is_significant else "span", change_text(found))
    return tag("td", value, tag("small", interval_text(found)), tag("small", f"p {p_text(found)}"))


def folded(title: str, content: Iterable[Element], is_open: bool) -> Element:
    return tag("details", tag("summary", title), *content, **({"open": ""} if is_open else {}))
