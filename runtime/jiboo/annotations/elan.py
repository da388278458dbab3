"""ELAN's EAF. pympi drops links, vocabulary references and languages, so the XML is changed in place."""

import mimetypes
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from typing import NamedTuple, Self

from jiboo.annotations.markup import Node, Tree
from jiboo.annotations.slots import Slots
from jiboo.annotations.tiers import LATEST_MS, Annotation, AnnotationFile, Kind, Tier, Timeline, shares

_BLANK = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" DATE="{date}" FORMAT="3.0" VERSION="3.0"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
    <HEADER TIME_UNITS="milliseconds">
        <PROPERTY NAME="lastUsedAnnotationId">0</PROPERTY>
    </HEADER>
    <TIME_ORDER/>
</ANNOTATION_DOCUMENT>
"""
_ORDER = ("LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LOCALE", "LANGUAGE", "CONSTRAINT")
_TIMED, _REFERRING, _VALUE = "ALIGNABLE_ANNOTATION", "REF_ANNOTATION", "ANNOTATION_VALUE"
_EDGES = "TIME_SLOT_REF1", "TIME_SLOT_REF2"
_DEPENDENT = {kind.value: kind for kind in (Kind.INCLUDED, Kind.TILED, Kind.ASSOCIATED, Kind.LISTED)}
_DEEPEST = 50  # tiers on tiers
_NOT_IN_URL = re.compile(r"[%#?\[\]:\x00-\x1f]")  # ELAN itself leaves spaces and letters as they are


class _Read(NamedTuple):
    """An annotation as the file has it."""

    wrapper: Node
    node: Node
    times: tuple[int, int] = (-1, -1)
    parent: Annotation | None = None


class Elan(AnnotationFile):
    format, has_hierarchy = "eaf", True

    def __init__(self, text: str) -> None:
        """Raises ValueError."""
        super().__init__()
        self._tree = Tree(text)
        self._root = root = self._tree.root
        if root.tag != "ANNOTATION_DOCUMENT" or not (root.all("HEADER") and root.all("TIME_ORDER")):
            raise ValueError("is XML, but not an ELAN file")
        self._header = root.all("HEADER")[0]
        if (units := self._header.get("TIME_UNITS")) not in ("", "milliseconds"):
            raise ValueError(f"counts time in {units}; open it in ELAN and save it again")
        self.links = list(self._links())
        self._slots = Slots(root.all("TIME_ORDER")[0])
        self._nodes: dict[Tier, Node] = {}
        self._read: dict[Annotation, _Read] = {}
        self._ids: dict[str, Annotation] = {}
        self._lists: dict[tuple[Tier, Annotation], list[Annotation]] = {}
        self._read_tiers()

    @classmethod
    def blank(cls, recording: str | None, modified_s: int) -> Self:
        """`recording` is a path from the file's folder."""
        date = datetime.fromtimestamp(min(max(modified_s, 0), 2**33), UTC).isoformat()
        file = cls(_BLANK.format(date=date))
        if recording:
            url = _NOT_IN_URL.sub(lambda found: f"%{ord(found[0]):02X}", recording)
            url = url if url.startswith(("../", "/")) else f"./{url}"
            kind = mimetypes.MimeTypes().guess_type(url)[0] or "audio/*"
            link = {"MEDIA_URL": url, "MIME_TYPE": kind, "RELATIVE_MEDIA_URL": url}
            file._header.children.insert(0, Node.new("MEDIA_DESCRIPTOR", link))
        return file

    def _links(self) -> Iterator[tuple[str, int]]:
        for media in self._header.all("MEDIA_DESCRIPTOR"):
            origin = media.get("TIME_ORIGIN").strip() or "0"
            if not re.fullmatch(r"[-+]?\d{1,10}", origin) or abs(int(origin)) > LATEST_MS:
                raise ValueError(f"gives its recording the offset '{origin[:20]}'")
            for url in filter(None, (media.get("RELATIVE_MEDIA_URL"), media.get("MEDIA_URL"))):
                yield url, int(origin)

    def _read_tiers(self) -> None:
        types = {node.get("LINGUISTIC_TYPE_ID"): node for node in self._root.all("LINGUISTIC_TYPE")}
        for node in self._root.all("TIER"):
            self.tiers.append(tier := Tier(node.get("TIER_ID"), node.get("PARTICIPANT").strip()))
            self._nodes[tier] = node
        named = {tier.name: tier for tier in self.tiers}
        for tier, node in self._nodes.items():
            tier.parent = named.get(node.get("PARENT_REF")) if node.get("PARENT_REF") else None
        for tier in sorted(self.tiers, key=_depth):
            node = self._nodes[tier]
            found = [(each, each.children[0]) for each in node.all("ANNOTATION") if each.children]
            stated = its.get("CONSTRAINTS") if (its := types.get(node.get("LINGUISTIC_TYPE_REF"))) else ""
            tier.kind = _DEPENDENT.get(stated, Kind.INCLUDED) if tier.parent else Kind.FREE
            if len(tags := {inner.tag for _, inner in found}) > 1 or tags - {_TIMED, _REFERRING}:
                raise ValueError(f"mixes kinds of annotation on the tier '{tier.name}'")
            if tags and tier.kind.is_timed != (tags == {_TIMED}):  # scripts write such files
                tier.kind = Kind.INCLUDED if tags == {_TIMED} else Kind.LISTED
            for wrapper, inner in found:
                text = next((value.text for value in inner.all(_VALUE)), "")
                tier.annotations.append(new := Annotation(tier, 0, 0, text, inner.get("ANNOTATION_ID")))
                if self._ids.setdefault(new.id, new) is not new or not new.id:
                    raise ValueError(f"has two annotations with the id '{new.id}', or one without an id")
                self._read[new] = _Read(wrapper, inner)
            (self._time if tier.kind.is_timed else self._refer)(tier)
            for each in tier.annotations:
                self._read[each] = _Read(*self._read[each][:2], (each.start_ms, each.end_ms), each.parent)

    def _time(self, tier: Tier) -> None:
        edges = [self._edges(each) for each in tier.annotations]
        parents = Timeline(tier.parent.annotations if tier.parent else ())
        for each, times in zip(tier.annotations, self._slots.times(edges), strict=True):
            each.start_ms, each.end_ms = times
            if each.end_ms < each.start_ms:
                raise ValueError(f"annotation {each.id} on the tier '{tier.name}' ends before it starts")
            each.attach(parents.at(each.middle_ms))

    def _edges(self, annotation: Annotation) -> tuple[str, str]:
        node = self._read[annotation].node
        return node.get(_EDGES[0]), node.get(_EDGES[1])

    def _refer(self, tier: Tier) -> None:
        """One whose parent is missing stays in the file, and nowhere in time."""
        siblings = defaultdict(list)
        for each in tier.annotations:
            parent = self._ids.get(self._read[each].node.get("ANNOTATION_REF"))
            if parent and parent.tier is tier.parent:
                siblings[parent].append(each)
        for parent, children in siblings.items():
            if len(children) > 1:
                after = {self._read[each].node.get("PREVIOUS_ANNOTATION"): each for each in children}
                chain: list[Annotation] = []
                while following := after.pop(chain[-1].id if chain else "", None):
                    chain.append(following)
                children = chain if len(chain) == len(children) else children
            self._lists[tier, parent], edges = children, shares(parent.start_ms, parent.end_ms, len(children))
            for at, each in enumerate(children):
                each.start_ms, each.end_ms = edges[at : at + 2]
                each.attach(parent)

    def to_text(self) -> str:
        every = [each for tier in self.tiers for each in tier.annotations]
        was_used = {slot for each in self._read for slot in self._edges(each)}
        self._name([each for each in every if each not in self._read])
        for root in dict.fromkeys(map(_root, filter(self._has_moved, every))):
            self._place(root)
        for tier in self.tiers:
            self._write(tier)
        self._slots.write(was_used - {slot for each in every for slot in self._edges(each)})
        self._relink(self._ids.keys() - {each.id for each in every})
        return self._tree.to_text()

    def _name(self, new: list[Annotation]) -> None:
        counters = [
            node for node in self._header.all("PROPERTY") if node.get("NAME") == "lastUsedAnnotationId"
        ]
        used = (*(name[1:] for name in self._ids), *(node.text.strip() for node in counters))
        last = max((int(number) for number in used if number.isdecimal() and len(number) < 16), default=0)
        for number, each in enumerate(new, last + 1):
            each.id = f"a{number}"
            node = Node.new(_TIMED if each.tier.kind.is_timed else _REFERRING, {"ANNOTATION_ID": each.id})
            self._read[each] = _Read(Node.new("ANNOTATION", {}, node), node)
        for counter in counters if new else ():
            counter.set_text(str(last + len(new)))

    def _has_moved(self, each: Annotation) -> bool:
        return each.tier.kind.is_timed and self._read[each][2:] != ((each.start_ms, each.end_ms), each.parent)

    def _place(self, root: Annotation) -> None:
        """Slots are shared between neighbours and speakers, so an edge that moves gets a new one.

        ELAN knows a subdivision by the slots that it shares with its parent and its siblings.
        """
        shared: dict[int, str] = {}
        for each in (each for each in root.family() if each.tier.kind.is_timed):
            _, node, times, _ = self._read[each]
            for name, ms, was_ms in zip(_EDGES, (each.start_ms, each.end_ms), times, strict=True):
                own = node.get(name)
                if not (own and (ms == was_ms or (each.parent and self._slots.is_unaligned(own)))):
                    own = ""
                if not own or each.tier.kind is Kind.TILED:
                    own = shared.get(ms) or own or self._slots.add(ms, is_start=name == _EDGES[0])
                shared.setdefault(ms, own)
                node.set(name, own)

    def _write(self, tier: Tier) -> None:
        for each in tier.annotations:
            node = self._read[each].node
            if each.parent and not tier.kind.is_timed:
                node.set("ANNOTATION_REF", each.parent.id)
            if not node.all(_VALUE) and (each.text or each.id not in self._ids):
                node.children.append(Node.new(_VALUE))
            for value in (value for value in node.all(_VALUE)[:1] if value.text != each.text):
                value.set_text(each.text)
                node.set("CVE_REF", None)  # ELAN would put the vocabulary's entry back
        for parent in {each.parent for each in tier.annotations if each.parent and tier.kind is Kind.LISTED}:
            if (children := parent.on(tier)) != self._lists.get((tier, parent)):
                for before, each in zip([None, *children], children, strict=False):
                    self._read[each].node.set("PREVIOUS_ANNOTATION", before.id if before else None)
        node = self._nodes.get(tier) or self._new_tier(tier)
        wrappers = [self._read[each].wrapper for each in tier.annotations]
        known = [child for child in node.all("ANNOTATION") if child.children]
        if wrappers != known:
            node.children = wrappers + [c for c in node.children if c.tag != "ANNOTATION" or not c.children]

    def _new_tier(self, tier: Tier) -> Node:
        like = self._nodes.get(tier.like) if tier.like and tier.like.kind is tier.kind else None
        node = Node.new("TIER", like.attributes if like else {"LINGUISTIC_TYPE_REF": self._type(tier.kind)})
        node.set("PARENT_REF", tier.parent.name if tier.parent else None)
        node.set("PARTICIPANT", tier.speaker or None)
        node.set("TIER_ID", tier.name)
        if re.fullmatch(r"[a-z]{2,3}(-\w+)*", tier.language, re.A) and self._root.get("VERSION") >= "2.8":
            node.set("LANG_REF", self._declare("LANGUAGE", {"LANG_ID": tier.language}))
        self._nodes[tier] = self._insert(node)
        return node

    def _type(self, kind: Kind) -> str:
        attributes = {"LINGUISTIC_TYPE_ID": f"jiboo-{kind.name.lower()}", "GRAPHIC_REFERENCES": "false"}
        if kind.value in _DEPENDENT:
            attributes["CONSTRAINTS"] = self._declare("CONSTRAINT", {"STEREOTYPE": kind.value})
        return self._declare("LINGUISTIC_TYPE", attributes | {"TIME_ALIGNABLE": str(kind.is_timed).lower()})

    def _declare(self, tag: str, attributes: dict[str, str]) -> str:
        """Unless it is there. The first attribute is its name, which is returned."""
        key, name = next(iter(attributes.items()))
        if all(node.get(key) != name for node in self._root.all(tag)):
            self._insert(Node.new(tag, attributes))
        return name

    def _insert(self, node: Node) -> Node:
        earlier, children = _ORDER[: _ORDER.index(node.tag) + 1], self._root.children
        children.insert(max(at for at, child in enumerate(children, 1) if child.tag in earlier), node)
        return node

    def _relink(self, gone: set[str]) -> None:
        """A link follows an annotation that was merged, and goes with one that was deleted."""
        groups = self._root.all("REF_LINK_SET")
        while gone:
            dropped = set()
            for group, link in [(each, link) for each in groups for link in each.children]:
                for name in ("REF1", "REF2", "REFS"):
                    if gone.intersection(ids := link.get(name).split()):
                        now = (heir.id if (heir := self.heirs.get(each)) else each for each in ids)
                        link.set(name, " ".join(dict.fromkeys(each for each in now if each not in gone)))
                if "" in (link.attributes.get(name) for name in ("REF1", "REF2", "REFS")):
                    group.children.remove(link)
                    dropped.add(link.get("REF_LINK_ID"))
            gone = dropped


def _depth(tier: Tier) -> int:
    above: Tier | None = tier
    for depth in count():
        if not above:
            return depth
        if depth > _DEEPEST:
            break
        above = above.parent
    raise ValueError(f"the tier '{tier.name}' depends on itself")


def _root(annotation: Annotation) -> Annotation:
    return _root(annotation.parent) if annotation.parent else annotation
