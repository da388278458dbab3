"""The picture at one moment."""

from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from jiboo.container import JOINABLE, open_container, tick_seconds
from jiboo.picture.frames import decoded, picture_track, stored_packets

_EARLIER_S = 2  # MPEG has no index, so seeking lands between keyframes
_MOST_FRAMES = 1000


def still(video: Path, time_ms: int, width: int, height: int) -> NDArray[np.uint8] | None:
    """Upright RGB rows that fit in `width` by `height` square pixels; None if there is no picture then."""
    with open_container(video) as container:
        if (stream := picture_track(container)) is None or not (tick_s := tick_seconds(1, stream)):
            return None
        wanted = (stream.start_time or 0) + round((time_ms + 1) / 1000 / tick_s)
        earlier = round(_EARLIER_S / tick_s) if container.format.name in JOINABLE else 0
        container.seek(max(0, wanted - earlier), stream=stream)
        shown = None
        for _, frame in zip(
            range(_MOST_FRAMES), decoded(stream, stored_packets(container, stream)), strict=False
        ):
            if shown and (frame.pts or 0) > wanted:
                break
            shown = frame
        return _fitted(shown, float(stream.sample_aspect_ratio or 1), width, height) if shown else None


def _fitted(frame: av.VideoFrame, pixel_aspect: float, width: int, height: int) -> NDArray[np.uint8]:
    turns = round(frame.rotation / 90) % 4
    if turns % 2:
        width, height = height, width
    scale = min(width / (frame.width * pixel_aspect), height / frame.height)
    size = max(1, round(frame.width * pixel_aspect * scale)), max(1, round(frame.height * scale))
    rows = frame.reformat(*size, format="rgb24", interpolation="AREA").to_ndarray()
    return np.rot90(rows, turns).astype(np.uint8)
