from itertools import pairwise

import pytest
from lxml import etree

from jiboo.annotations import files
from jiboo.annotations.tiers import Kind


def _timed(name, start, end, text, more=""):
    return (
        f'  <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{name}" TIME_SLOT_REF1="ts{start}" '
        f'TIME_SLOT_REF2="ts{end}"{more}><ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>'
        "</ALIGNABLE_ANNOTATION></ANNOTATION>"
    )


def _ref(name, parent, text, more=""):
    return (
        f'  <ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{name}" ANNOTATION_REF="{parent}"{more}>'
        f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
    )


def _tier(name, kind, parent, *annotations):
    more = f' PARENT_REF="{parent}"' * bool(parent) + f' PARTICIPANT="{name[-3:]}"' * ("@" in name)
    return "\n".join(
        [f' <TIER TIER_ID="{name}" LINGUISTIC_TYPE_REF="{kind}"{more}>', *annotations, " </TIER>"]
    )


_TIMES = [1000, None, None, 2500, 3000, 3600, 4400, 5000, 6000, 7000]
_KINDS = {"one": "Symbolic_Association", "list": "Symbolic_Subdivision", "tiled": "Time_Subdivision"}
# Two speakers who overlap and share a slot, with unaligned words, a pause, a vocabulary and links.
STORY = "\n".join(
    [
        "<?xml version='1.0' encoding='UTF-8'?>\n<!-- saved by a script -->",
        '<ANNOTATION_DOCUMENT AUTHOR="" DATE="2020-01-01T00:00:00Z"\n  FORMAT="3.0" VERSION="3.0">',
        ' <HEADER><MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/Field/take%201.wav" MIME_TYPE="audio/x-wav"/>',
        '  <PROPERTY NAME="lastUsedAnnotationId">40</PROPERTY></HEADER>\n <TIME_ORDER>',
        *(
            f'  <TIME_SLOT TIME_SLOT_ID="ts{n}"' + f' TIME_VALUE="{ms}"' * bool(ms) + " />"
            for n, ms in enumerate(_TIMES, 1)
        ),
        " </TIME_ORDER>",
        _tier(
            *("ref@Ann", "free", ""),
            *(_timed("a1", 1, 4, "001"), _timed("a2", 4, 5, "&lt;p:>")),
            *(_timed("a3", 5, 7, "002"), _timed("a4", 9, 10, "003")),
        ),
        _tier(
            *("tx@Ann", "one", "ref@Ann"),
            *(_ref("a5", "a1", "ǃa\u0301i na na", ' LANG_REF="und"'), _ref("a6", "a2", "&lt;p:>")),
            *(_ref("a7", "a3", "ǁu &#x2BC;ke"), _ref("a8", "a4", "<![CDATA[ha & si]]>")),
        ),
        _tier("ft@Ann", "one", "ref@Ann", _ref("a9", "a1", "I, I go"), _ref("a10", "a3", "it rains")),
        _tier(
            *("wd@Ann", "tiled", "ref@Ann"),
            *(_timed("a11", 1, 2, "ǃa\u0301i"), _timed("a12", 2, 3, "na"), _timed("a13", 3, 4, "na")),
            *(_timed("a14", 5, 6, "ǁu"), _timed("a15", 6, 7, "ʼke")),
        ),
        _tier("ps@Ann", "one", "wd@Ann", _ref("a16", "a11", "v", ' CVE_REF="v"'), _ref("a17", "a15", "n")),
        _tier(
            *("mb@Ann", "list", "tx@Ann"),
            *(_ref("a18", "a7", "ǁu"), _ref("a19", "a7", "ʼk", ' PREVIOUS_ANNOTATION="a18"')),
            *(_ref("a20", "a7", "-e", ' PREVIOUS_ANNOTATION="a19"'), _ref("a21", "a8", "hasi")),
        ),
        _tier("tx@Bob", "free", "", _timed("a22", 6, 8, "ee ee", ' CVE_REF="v"')),
        _tier("gesture", "free", "", _timed("a23", 1, 7, "points &apos;up&apos;")),
        ' <LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="free" TIME_ALIGNABLE="true"/>',
        *(
            f' <LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="{name}" CONSTRAINTS="{kind}"/>'
            for name, kind in _KINDS.items()
        ),
        ' <LANGUAGE LANG_ID="und"/>',
        *(f' <CONSTRAINT STEREOTYPE="{kind}"/>' for kind in _KINDS.values()),
        ' <CONTROLLED_VOCABULARY CV_ID="ps"><CV_ENTRY_ML CVE_ID="v"><CVE_VALUE LANG_REF="und">v</CVE_VALUE>',
        "  </CV_ENTRY_ML></CONTROLLED_VOCABULARY>",
        ' <REF_LINK_SET LINK_SET_ID="links"><CROSS_REF_LINK REF_LINK_ID="l1" REF1="a7" REF2="a22"/>',
        '  <GROUP_REF_LINK REF_LINK_ID="l2" REFS="l1 a5"/></REF_LINK_SET>',
        "</ANNOTATION_DOCUMENT>\n",
    ]
).replace("\n", "\r\n")


def _grid(long):
    def line(name, value):
        return f"{name} = {value} " if long else str(value)

    tiers = {
        "Ann": [(0, 0.51234, ""), (0.51234, 1.5, 'ǂo ""hi"" na'), (1.5, 2, ""), (2, 3, ""), (3, 4, " ka ")],
        "Bob": [(0, 1.2, ""), (1.2, 2.4, "ee\nxmin = 3"), (2.4, 4, "")],
        "tones": [(0.7, "H*"), (3.1, "")],
    }
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", line("xmin", 0), line("xmax", 4)]
    lines += ["tiers? <exists> " if long else "<exists>", line("size", 3), *["item []: "] * long]
    for number, (name, items) in enumerate(tiers.items(), 1):
        kind, plural, *names = (
            ("IntervalTier", "intervals", "xmin", "xmax", "text")
            if name != "tones"
            else ("TextTier", "points", "number", "mark")
        )
        lines += [*[f"    item [{number}]:"] * long, line("class", f'"{kind}"'), line("name", f'"{name}"')]
        lines += [line("xmin", 0), line("xmax", 4), line(f"{plural}: size", len(items))]
        for at, (*times, label) in enumerate(items, 1):
            lines += [*[f"{plural} [{at}]:"] * long, *map(line, names, [*times, f'"{label}"'])]
    return "\n".join([*lines, ""])


@pytest.fixture(scope="session")
def samples():
    return {"story.eaf": STORY, "long.TextGrid": _grid(True), "short.TextGrid": _grid(False)}


@pytest.fixture
def story(tmp_path):
    (path := tmp_path / "story.eaf").write_bytes(STORY.encode())
    return path


@pytest.fixture(scope="session")
def real(data):
    return data / "formats" / "annotations"


@pytest.fixture(scope="session")
def schema(real):
    return etree.XMLSchema(etree.parse(real / "EAFv3.0.xsd"))


@pytest.fixture(scope="session")
def sound_tiers():
    """Checks the rules of ELAN that its schema cannot state, and returns each tier's texts."""

    def check(content):
        file = files.parse(content, "written").file
        nodes = (
            {n.get("ANNOTATION_ID"): n for n in etree.fromstring(content).iter()}
            if file.has_hierarchy
            else {}
        )
        for tier in file.tiers:
            ordered = sorted(tier.annotations, key=lambda each: each.start_ms)
            assert all(a.end_ms <= b.start_ms for a, b in pairwise(ordered)), tier.name
            for each in tier.annotations if tier.parent else ():
                assert each.parent.start_ms <= each.start_ms <= each.end_ms <= each.parent.end_ms
                assert tier.kind is not Kind.ASSOCIATED or each.parent.on(tier) == [each]
                family = [nodes[sibling.id] for sibling in each.parent.on(tier)]
                if tier.kind is Kind.TILED:
                    starts, ends = ([node.get(f"TIME_SLOT_REF{n}") for node in family] for n in (1, 2))
                    parent = nodes[each.parent.id]
                    assert [parent.get("TIME_SLOT_REF1"), *ends] == [*starts, parent.get("TIME_SLOT_REF2")]
                if tier.kind is Kind.LISTED:
                    before = [node.get("PREVIOUS_ANNOTATION") for node in family]
                    assert before == [None, *(node.get("ANNOTATION_ID") for node in family[:-1])]
        return {tier.name: [each.text for each in tier.annotations] for tier in file.tiers}

    return check
