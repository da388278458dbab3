"""A plain transcript, without times. A speaker is named where they take over."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jiboo.captions import View
    from jiboo.document import Document


def render(document: "Document", view: "View") -> str:
    between, parts, last = "\n" if len(view.lines) > 1 else "", [], ""
    for caption in view.captions(document):
        parts.append(f"{caption.speaker}: " * (caption.speaker not in ("", last)) + f"{caption.text}\n")
        last = caption.speaker
    return between.join(parts)
