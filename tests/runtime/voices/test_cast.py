import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage

from jiboo.voices.cast import Cast, _merges, people


def grouped(speakers, count=0, speech_ms=2000):
    voices = np.eye(64)[[ord(each) % 64 for each in speakers]]
    voices += np.random.default_rng(0).normal(0, 0.04, voices.shape)
    found = people(voices.astype(np.float32), np.resize(speech_ms, len(speakers)), count).tolist()
    return "".join(speakers[found.index(each)] for each in found)


@pytest.mark.parametrize("speakers", ["a", "aaaaaa", "ab", "abacabcca", "abcdefghij" * 30])
def test_people_are_counted_and_known_again(speakers):
    assert grouped(speakers) == speakers


def test_a_count_is_obeyed_as_far_as_there_are_cues():
    assert [len(set(grouped("abcabcabc", count))) for count in (1, 2, 3)] == [1, 2, 3]
    assert grouped("ab", 5) == "ab"


def test_one_short_line_is_somebody_new_but_does_not_use_up_the_count_and_a_brief_sound_is_nobody():
    assert grouped("abababz", 0, [2000] * 6 + [1100]) == "abababz"
    for count, last_ms in ((0, 400), (2, 1100)):
        assert grouped("abababz", count, [2000] * 6 + [last_ms]) in ("abababa", "abababb")


def test_the_merges_are_those_of_average_linkage():
    voices = np.random.default_rng(0).normal(size=(60, 8)).astype(np.float32)
    voices /= np.linalg.norm(voices, axis=1, keepdims=True)
    distances = sorted(1 - merge[0] for merge in _merges(voices, np.ones(60)))
    assert np.allclose(distances, linkage(voices, "average", "cosine")[:, 2], atol=1e-5)


def test_without_speech_nobody_is_named():
    assert Cast().names([]) == []
