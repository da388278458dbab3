"""A recipe's `[transfer]` table."""

from typing import Any

from pydantic import Field

from jiboo_trainer.stage import Section
from jiboo_trainer.transfer.arguments import Strategy


class Transfer(Section):
    strategy: Strategy = "target-only"
    source: str | None = None  # a speech set; not needed where there is only one in another language
    hours: float | None = Field(default=None, gt=0)  # the most of the source that joint training takes
    # What the stages ahead of the target's do otherwise than it.
    sequential: dict[str, Any] = Field(default={})
    pretraining: dict[str, Any] = Field(default={})
