import pickle
import shutil

import pytest
import torch
from transformers import BertModel

from jiboo_trainer.errors import TrainingError
from jiboo_trainer.guides import embeddings as module
from jiboo_trainer.guides.embeddings import Embeddings

TEXTS = ["我們想睡", "", "hola amigo", "你", "我們想睡", '𪜶\n"很好"']


def without_model(embeddings):
    embeddings.model = None  # any use of it would raise
    return embeddings


@pytest.mark.parametrize("layers", [0, 1, None])
def test_states_are_berts_own_for_each_text_alone(tiny_bert, tmp_path, layers):
    embeddings, bert = Embeddings(tiny_bert, layers, tmp_path), BertModel.from_pretrained(tiny_bert)
    embeddings.prepare(TEXTS)
    for text, states, mask in zip(TEXTS, *without_model(embeddings).batch(TEXTS), strict=True):
        every = bert(torch.tensor([embeddings.ids(text)]), output_hidden_states=True).hidden_states
        torch.testing.assert_close(
            states[mask], every[-1 if layers is None else layers][0], atol=4e-3, rtol=0
        )


def test_an_interruption_keeps_what_was_done(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_SHARD", 2)
    with pytest.raises(StopIteration):
        Embeddings(tiny_bert, cache=tmp_path).prepare(TEXTS, iter(range(3)).__next__)
    again, done = Embeddings(tiny_bert, cache=tmp_path), []
    assert again.missing(TEXTS) == set(TEXTS) - {"", "你"}
    again.prepare(TEXTS, lambda: done.append(1))
    assert len(done) == 3
    later = without_model(Embeddings(tiny_bert, cache=tmp_path))
    later.prepare(TEXTS)
    torch.testing.assert_close(later.batch(TEXTS), Embeddings(tiny_bert).batch(TEXTS), atol=4e-3, rtol=0)


def test_other_layers_or_weights_are_not_served_from_the_cache(tiny_bert, tmp_path):
    bert = str(shutil.copytree(tiny_bert, tmp_path / "bert"))
    Embeddings(bert, cache=tmp_path).prepare(TEXTS)
    assert not Embeddings(bert, 2, tmp_path).missing(TEXTS)
    assert Embeddings(bert, 1, tmp_path).missing(TEXTS) == set(TEXTS)
    BertModel(BertModel.from_pretrained(bert).config).save_pretrained(bert)
    assert Embeddings(bert, cache=tmp_path).missing(TEXTS) == set(TEXTS)


def test_a_worker_process_reads_the_same_cache(tiny_bert, tmp_path):
    embeddings = Embeddings(tiny_bert, cache=tmp_path)
    embeddings.prepare(TEXTS)
    sent = without_model(pickle.loads(pickle.dumps(embeddings)))
    torch.testing.assert_close(sent.batch(TEXTS), embeddings.batch(TEXTS))


def test_an_over_long_text_loses_its_end(tiny_bert):
    embeddings = Embeddings(tiny_bert)
    states, _ = embeddings.batch(["我" * 62, "我" * 62 + "你" * 1000])
    torch.testing.assert_close(states[0], states[1])


def test_a_wrong_model_or_depth_is_named(tiny_bert, tiny_translator, tmp_path):
    with pytest.raises(TrainingError, match="has 2 layers, so cannot use 3"):
        Embeddings(tiny_bert, 3)
    with pytest.raises(TrainingError, match="it is a m2m_100 model"):
        Embeddings(tiny_translator("nllb"))
    with pytest.raises(TrainingError, match="cannot be opened as a BERT model"):
        Embeddings(str(tmp_path))
