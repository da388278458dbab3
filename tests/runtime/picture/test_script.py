from jiboo.picture.script import is_simplified, traditional

RIGHT = [
    "台北到這裡還有三公里",
    "皇后只吃了一碗麵，才說不干她的事",
    "這群人在床上，周先生在裏面",
    "𪜶 OK 123",
]


def test_traditional_wording_is_unaltered():
    assert traditional(RIGHT) == RIGHT
    assert not is_simplified("".join(RIGHT))


def test_strays_among_traditional_are_mended():
    assert traditional([*RIGHT * 3, "你说什么", "他説的頭发"])[-2:] == ["你說什麼", "他說的頭髮"]


def test_simplified_subtitles_are_converted_whole():
    assert traditional(["我们这就出发", "后面"]) == ["我們這就出發", "後面"]
