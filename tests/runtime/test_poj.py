from itertools import product

import pytest

from jiboo.hokkien import FINALS, INITIALS, parse_syllable, to_poj


@pytest.mark.parametrize(
    ("tailo", "poj"),
    [
        ("Guá tsia̍h-pá--ah, to-siā!", "Góa chia̍h-pá--ah, to-siā!"),
        ("Tâi-uân-uē kuài ua̍h khuànn", "Tâi-oân-ōe koài oa̍h khòaⁿ"),
        ("Tshiú tsuí tsîng sik hiannh n̂g", "Chhiú chúi chêng sek hiahⁿ n̂g"),
        ("Ōo-á honnh", "Ō͘-á hohⁿ"),
        ("OK, iPhone 15 king4 TSU Google", "OK, iPhone 15 king4 TSU Google"),
    ],
)
def test_spelling(tailo, poj):
    assert to_poj(tailo) == poj


def test_every_syllable_reads_back():
    for initial, final, tone in product(INITIALS, FINALS, "1234578"):
        if syllable := parse_syllable(initial + final, tone):
            assert parse_syllable(to_poj(syllable.marked)) == syllable
