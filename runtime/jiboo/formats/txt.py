"""A plain transcript, without times."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jiboo.captions import View
    from jiboo.document import Document


def render(document: "Document", view: "View") -> str:
    between = "\n" if len(view.lines) > 1 else ""
    return between.join(f"{caption.text}\n" for caption in view.captions(document))
