"""XML as a tree that is written back as it was read, to the byte, except where it was changed.

ElementTree and lxml respell escapes, empty elements and line ends, so one correction would change every line.
"""

import re
from collections.abc import Iterator, Mapping
from xml.parsers import expat
from xml.sax.saxutils import escape

_DEEPEST = 32
_TAG = re.compile(rb"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
_ATTRIBUTE = re.compile(r"""(\s+)([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_IN_TEXT = {"\r": "&#13;"}
_IN_ATTRIBUTE = _IN_TEXT | {'"': "&quot;", "\n": "&#10;", "\t": "&#9;"}


class Node:
    __slots__ = ("_before", "_end", "_inner", "_start", "attributes", "children", "tag", "text")

    def __init__(self, tag: str, attributes: dict[str, str], before: str | None, start: str) -> None:
        self.tag, self.attributes, self.text = tag, attributes, ""
        self.children: list[Node] = []
        self._before, self._start = before, start  # as written; a new node is indented like its place
        self._inner = self._end = ""  # what follows the last child, and the end tag

    @classmethod
    def new(cls, tag: str, attributes: Mapping[str, str] | None = None, *children: "Node") -> "Node":
        node = cls(tag, {}, None, f"<{tag}/>")
        for name, value in (attributes or {}).items():
            node.set(name, value)
        node.children += children
        return node

    def all(self, tag: str) -> list["Node"]:
        return [child for child in self.children if child.tag == tag]

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")

    def set(self, name: str, value: str | None) -> None:
        """None removes the attribute."""
        if self.attributes.get(name) == value:
            return
        written = {found[2]: found for found in _ATTRIBUTE.finditer(self._start)}
        end = max((found.end() for found in written.values()), default=1 + len(self.tag))
        (first, last), space = (old.span(), old[1]) if (old := written.get(name)) else ((end, end), " ")
        if value is None:
            new = self.attributes.pop(name)[:0]
        else:
            new, self.attributes[name] = f'{space}{name}="{escape(value, _IN_ATTRIBUTE)}"', value
        self._start = self._start[:first] + new + self._start[last:]

    def set_text(self, text: str) -> None:
        if text != self.text:
            self.text, self._inner = text, escape(text, _IN_TEXT)

    def _parts(self, line: str, step: str) -> Iterator[str]:
        yield line if self._before is None else self._before
        if self._end or not (self.children or self._inner):
            start, inner, end = self._start, self._inner, self._end
        else:
            start, inner, end = self._start[:-2].rstrip() + ">", self._inner, f"</{self.tag}>"
        yield start
        for child in self.children:
            yield from child._parts(line + step, step)
        yield inner or (line if self.children and not self._end else "")
        yield end


class Tree:
    def __init__(self, text: str) -> None:
        """Raises ValueError. Without a DOCTYPE there are no entities, so nothing is expanded or fetched."""
        data, parser, at = text.encode(), expat.ParserCreate("utf-8"), 0
        stack = [Node("", {}, "", "")]

        def tag() -> tuple[str, str]:
            nonlocal at
            found = _TAG.match(data, parser.CurrentByteIndex)
            assert found
            before, at = data[at : found.start()], found.end()
            return before.decode(), found[0].decode()

        def start(name: str, attributes: dict[str, str]) -> None:
            if len(stack) > _DEEPEST:
                raise ValueError(f"has elements nested over {_DEEPEST} deep")
            stack[-1].children.append(node := Node(name, attributes, *tag()))
            stack.append(node)

        def end(_: str) -> None:
            if not (node := stack.pop())._start.endswith("/>"):
                node._inner, node._end = tag()

        def characters(more: str) -> None:
            if not stack[-1].children:
                stack[-1].text += more

        def refuse(*_: object) -> None:
            raise ValueError("has a DOCTYPE, which ELAN never writes and which is not safe to read")

        parser.buffer_text, parser.buffer_size = True, 2**20
        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = characters, refuse
        try:
            parser.Parse(data, True)
        except expat.ExpatError as error:
            raise ValueError(f"is damaged XML ({error})") from error
        self.root, self._after = stack[0].children[0], data[at:].decode()

    def to_text(self) -> str:
        first = next((child._before for child in self.root.children if child._before is not None), "")
        layout = re.search(r"(\r?\n)([ \t]*)\Z", first)
        line, step = layout.groups() if layout else ("", "")
        return "".join([*self.root._parts(line, step), self._after])
