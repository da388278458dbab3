import numpy as np
import pytest
import torch
from torch.testing import assert_close
from transformers import WhisperForConditionalGeneration

from jiboo import ngram
from jiboo.ctc.lexicon import Lexicon
from jiboo.pack import Pack
from jiboo_trainer.guides.embeddings import Embeddings
from jiboo_trainer.whisper import surgery
from jiboo_trainer.whisper.building import fold_sounds, open_transcriber, share_sounds
from jiboo_trainer.whisper.decoding import transcribe
from jiboo_trainer.whisper.model import Transcriber
from jiboo_trainer.whisper.pgca import Guide, Guides, Pgca
from jiboo_trainer.whisper.pointing import Queries, start_pointing
from jiboo_trainer.whisper.vocabulary import NO_TIMES, START, SharedSounds, character_tokenizer, retokenise

VARIANTS = [{}, {"gated": False}, {"sequential": True}, {"shared": True}]


@pytest.fixture
def model(tiny_whisper):
    torch.manual_seed(0)
    with torch.no_grad():
        yield open_transcriber(tiny_whisper).eval()


def guides(lengths=(5, 3), width=8):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return [Guide(torch.randn(*mask.shape, width), mask) for _ in range(2)]


def open_gates(model, **variant):
    model.add_pgca(
        Guides(**{"languages": ("zh", "es"), "bert": "", "bert_layers": None, "bert_width": 8} | variant)
    )
    for block in model.blocks:
        block.gate.uniform_(0.3, 1)


def with_characters(model, text):
    tokenizer = character_tokenizer([text])
    retokenise(model, tokenizer, [tokenizer.token_to_id(START), tokenizer.token_to_id(NO_TIMES)])


def test_it_computes_what_transformers_does(model):
    mel, tokens = torch.randn(1, 3000, 80), torch.randint(200, (1, 9))
    theirs = model.whisper(mel.transpose(1, 2), decoder_input_ids=tokens).logits
    assert_close(model.step(tokens, model.remember(model.encode(mel))).logits, theirs, atol=1e-4, rtol=1e-4)


def test_zero_gates_change_nothing(model):
    states, tokens = model.encode(torch.randn(2, 40, 80)), torch.randint(200, (2, 9))
    before = model.step(tokens, model.remember(states)).logits
    model.add_pgca(Guides(("zh", "es"), "", None, 8))
    assert torch.equal(model.step(tokens, model.remember(states, guides())).logits, before)
    model.blocks[0].gate[1] = 0.5
    assert not torch.allclose(model.step(tokens, model.remember(states, guides())).logits, before)


@pytest.mark.parametrize("variant", VARIANTS)
def test_cached_and_uncached_decoding_agree(model, variant):
    open_gates(model, **variant)
    memory, tokens = (
        model.remember(model.encode(torch.randn(2, 40, 80)), guides()),
        torch.randint(200, (2, 9)),
    )
    decoded = model.step(tokens[:, :3], memory)
    logits = [decoded.logits]
    for at in range(3, 9):
        decoded = model.step(tokens[:, at : at + 1], memory, decoded.cache)
        logits.append(decoded.logits)
    assert_close(torch.cat(logits, 1), model.step(tokens, memory).logits)


def test_a_guides_padding_is_not_read(model):
    open_gates(model)
    states, tokens, given = model.encode(torch.randn(2, 40, 80)), torch.randint(200, (2, 4)), guides()
    short = [Guide(guide.states[1:, :3], guide.mask[1:, :3]) for guide in given]
    together = model.step(tokens, model.remember(states, given)).logits
    assert_close(together[1:], model.step(tokens[1:], model.remember(states[1:], short)).logits)


@pytest.mark.parametrize("variant", VARIANTS)
@torch.no_grad()
def test_pgca_follows_its_equations(variant):
    torch.manual_seed(0)
    block, y, given = (
        Pgca(Guides(("zh", "es"), "", None, 8, **variant), 16, 2, 32),
        torch.randn(2, 4, 16),
        guides(),
    )
    block.gate.copy_(torch.tensor([0.3, -0.6, 0.9]))
    gates = torch.ones(3) if "gated" in variant else block.gate.tanh()
    assert len(block.attentions) == (1 if "shared" in variant else 2)

    mixed = y
    for gate, branch, (states, mask) in zip(gates, block.branches(), given, strict=False):
        query = branch.q_proj(branch.norm(mixed if "sequential" in variant else y))
        heads = (
            x.unflatten(2, (2, 8)).transpose(1, 2)
            for x in (query, branch.k_proj(states), branch.v_proj(states))
        )
        read = torch.nn.functional.scaled_dot_product_attention(*heads, mask[:, None, None])
        mixed = mixed + gate * branch.out_proj(read.transpose(1, 2).flatten(2))
    found, _ = block(y, block.remember(given), [guide.mask for guide in given])
    assert_close(found, mixed + gates[2] * block.feed_forward(mixed))


def test_a_changed_model_opens_as_it_was_saved_and_in_transformers(model, tmp_path):
    surgery.keep_layers(model, 1, 1)
    surgery.squeeze(model)
    with_characters(model, "愛睏就去")
    share_sounds(model, Pack.open()).table.normal_()
    open_gates(model, sequential=True)
    mel, tokens, given = torch.randn(2, 40, 80), torch.randint(200, (2, 5)), guides()
    before = model.step(tokens, model.remember(model.encode(mel), given)).logits
    fold_sounds(model)
    model.save(tmp_path)

    again = Transcriber.load(tmp_path)
    assert (again.guides, again.prompt, again.squeezed) == (model.guides, model.prompt, True)
    assert_close(again.step(tokens, again.remember(again.encode(mel), given)).logits, before)
    plain = WhisperForConditionalGeneration.from_pretrained(tmp_path)
    assert torch.equal(plain.proj_out.weight, model.whisper.model.decoder.embed_tokens.weight)


def test_a_character_is_one_token_and_any_other_still_survives(model):
    old, pieces = model.whisper.proj_out.weight.clone(), model.tokenizer.encode("𪜶").ids
    with_characters(model, "𪜶愛睏")
    [token] = model.tokenizer.encode("𪜶").ids
    assert_close(model.whisper.proj_out.weight[token], old[pieces].mean(0))
    assert model.tokenizer.decode(model.tokenizer.encode("𪜶愛 OK，𠢕").ids) == "𪜶愛 OK，𠢕"


def test_homophones_share_their_sounds():
    pack, tokenizer = Pack.open(), character_tokenizer(["公功貓"])
    language = ngram.from_arrays(np.load(pack.path("language_model")))
    traits = SharedSounds(tokenizer, 4, Lexicon(pack.path("lexicon")), language).traits[:, :-2]
    kong, kong_too, niau = (traits[tokenizer.token_to_id(character)] for character in "公功貓")
    assert torch.cosine_similarity(kong, kong_too, 0) > 0.9 > torch.cosine_similarity(kong, niau, 0)


def test_a_pointing_start_finds_the_guide_word_for_a_state_and_favours_its_translation(model, tiny_bert):
    mandarin, hokkien, embeddings = "我你他想睡吃", "我你伊愛睏食", Embeddings(tiny_bert, 0)
    with_characters(model, hokkien)
    model.add_pgca(Guides(("zh",), tiny_bert, 0, embeddings.width))
    block, tokens, states = (
        model.blocks[-1],
        torch.tensor(model.tokenizer.encode(hokkien).ids),
        torch.randn(6, 32),
    )
    orders = [torch.randperm(6)[: 1 + at % 6].tolist() for at in range(60)]
    pairs = [tuple("".join(text[at] for at in order) for text in (mandarin, hokkien)) for order in orders]
    asked = Queries(states.repeat(50, 1) + 0.3 * torch.randn(300, 32), tokens.repeat(50))
    start_pointing(block.branches()[0], model, embeddings, pairs, asked)
    assert not block.gates().any()

    guide = Guide(*embeddings.batch([mandarin]))
    block.gate[0] = 0.2
    mixed, [weights] = block(states[None], block.remember([guide]), [guide.mask])
    assert weights[0, 0, :, 1:-1].argmax(1).tolist() == list(range(6))
    gains = (mixed[0] - states) @ model.whisper.proj_out.weight[tokens].T
    assert gains.argmax(1).tolist() == list(range(6))


@pytest.mark.parametrize("beam", [1, 2])
def test_clips_decode_together_as_they_do_alone(model, tiny_bert, beam):
    model.padded = False
    with_characters(model, "愛睏就去食飯")
    model.whisper.proj_out.weight[256:262].normal_(std=0.3)
    open_gates(model, bert=tiny_bert, bert_width=32)
    clips = list(np.random.default_rng(0).normal(size=(3, 4000)).astype(np.float32))
    given = [{"zh": "我想睡", "es": "dormir"}, {}, {"zh": "吃飯"}]
    alone = [
        transcribe(model, [clip], [guide], beam=beam)[0] for clip, guide in zip(clips, given, strict=True)
    ]
    assert transcribe(model, clips, given, beam=beam) == alone
    assert len(set(alone)) > 1
