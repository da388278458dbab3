from unittest.mock import Mock

import numpy as np
import pytest

from jiboo import hearing
from jiboo.hearing import Hearing
from jiboo.pack import Pack
from jiboo.speech import SpeechDetector


@pytest.mark.parametrize(("room", "decodings"), [("ample", 1), ("too little", 3), ("no temporary folder", 3)])
def test_hearing_again_gives_the_same_spans_without_detecting_again(sentences, monkeypatch, room, decodings):
    if room == "too little":
        monkeypatch.setattr(hearing, "MOST_SPOOLED_BYTES", 200_000)
    elif room == "no temporary folder":
        monkeypatch.setattr(hearing, "TemporaryFile", Mock(side_effect=FileNotFoundError))
    detector = SpeechDetector(Pack.open().path("speech_detector"))
    decode = Mock(side_effect=lambda: (block for block in np.array_split(sentences[0], 37)))
    load = Mock(return_value=detector)
    heard = Hearing(decode, load)
    first, second = (
        [np.concatenate(each) for each in zip(*heard.listen(iter), strict=True)] for _ in range(2)
    )
    assert all(map(np.array_equal, first, second)) and np.array_equal(first[0], sentences[0])
    replayed, direct = (
        [(span.start_ms, span.samples.tobytes()) for span in spans]
        for spans in (heard.spans(heard.audio()), detector.spans([sentences[0]]))
    )
    heard.close()
    assert replayed == direct and len(direct) >= 6
    assert (decode.call_count, load.call_count) == (decodings, 1)
