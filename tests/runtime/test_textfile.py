from jiboo.textfile import decode


def test_text_after_a_long_embedded_font_is_read():
    assert decode(("A" * 80 + "\n").encode() * 6000 + "𪜶愛睏".encode()).endswith("𪜶愛睏")
