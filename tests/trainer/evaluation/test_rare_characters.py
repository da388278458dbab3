import base64
import io
import re

from fontTools.ttLib import TTFont

from jiboo_trainer.evaluation.rare_characters import font_face


def test_only_the_characters_that_fonts_lack_are_carried():
    encoded = re.search(r"base64,([^)]+)", font_face("𪜶真𠢕"))[1]
    assert set(TTFont(io.BytesIO(base64.b64decode(encoded))).getBestCmap()) == set(map(ord, "𪜶𠢕"))
    assert font_face("真好") == ""
