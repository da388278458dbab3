from jiboo.scoring import character_error_rate


def test_errors_are_pooled_and_punctuation_is_ignored():
    assert character_error_rate([("𪜶兜，真遠。", "𪜶兜 真遠"), ("好", "無好啦")]) == 40
