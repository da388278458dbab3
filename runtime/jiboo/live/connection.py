"""A source that may drop, and is then opened again."""

import time
from collections.abc import Generator
from contextlib import closing

from jiboo.clock import Piece
from jiboo.errors import MediaError
from jiboo.live.events import Notice
from jiboo.live.inflow import Inflow
from jiboo.live.source import Source
from jiboo.live.timeline import Timeline

RETRY_S = 1.0  # from the start of one attempt to the start of the next
FIRST_TRIES_S = 5.0


class Dropped(Exception):
    """The cause, in a few words."""


class Connection(Source):
    can_wait = False
    ending_s = 3.0
    slack_s = 2.0
    is_patient = False  # whether it waits for a source that has never been there

    def pieces(self, inflow: Inflow) -> Generator[Piece, None, None]:
        """Of one connection. It returns only if the source has ended for good, and else raises `Dropped`."""
        raise NotImplementedError

    def run(self, inflow: Inflow) -> None:
        with closing(self._reconnecting(inflow)) as pieces:
            Timeline(inflow, self.slack_s).follow(pieces)

    def _reconnecting(self, inflow: Inflow) -> Generator[Piece, None, None]:
        first_s, was_heard, is_missed = time.monotonic(), False, False
        while True:
            tried_s = time.monotonic()
            try:
                with closing(self.pieces(inflow)) as pieces:
                    for piece in pieces:
                        if is_missed:
                            inflow.tell(Notice("resumed", f"{self.name}: audio is arriving"))
                        was_heard, is_missed = True, False
                        yield piece
                return
            except Dropped as cause:
                inflow.sleep(0)
                if not (was_heard or self.is_patient) and time.monotonic() - first_s >= FIRST_TRIES_S:
                    raise MediaError(f"{self.name}: {cause}; --wait would keep trying") from cause
                if not is_missed and was_heard:
                    inflow.tell(Notice("lost", f"{self.name}: {cause}; trying again"))
                elif not is_missed:
                    inflow.tell(Notice("waiting", f"{self.name}: {cause}; waiting for it"))
                is_missed = True
            inflow.sleep(max(0, tried_s + RETRY_S - time.monotonic()))
