import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from jiboo.pgca.explanation import characters, gated


def byte_fallback():
    names = [*(f"<0x{byte:02X}>" for byte in range(256)), "愛", "a", " ", "aa"]
    vocabulary = {name: at for at, name in enumerate(names)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [("a", "a")], byte_fallback=True))
    tokenizer.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse()])
    return tokenizer


def byte_level():
    names = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "aa"]
    tokenizer = Tokenizer(models.BPE({name: at for at, name in enumerate(names)}, [("a", "a")]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


@pytest.mark.parametrize("tokenizer", [byte_fallback(), byte_level()])
@given(text=st.text("𪜶愛睏a ", max_size=8))
def test_each_character_is_shared_among_the_tokens_that_wrote_it(tokenizer, text):
    encoding = tokenizer.encode(text)
    shown, shares = characters(tokenizer, encoding.ids)
    places = [at for at, character in enumerate(text) if character != " "]
    assert shown == [text[at] for at in places]
    assert (shares > 0).tolist() == [[start <= at < end for start, end in encoding.offsets] for at in places]
    np.testing.assert_allclose(shares.sum(1), 1, atol=1e-6)


def test_a_shut_gate_draws_on_nothing():
    attention = np.float32([[1, 0], [0, 1]])
    assert gated(attention, [0, -0.3]).tolist() == [0, 1]
    assert gated(attention, [0, 0]).tolist() == [0, 0]
