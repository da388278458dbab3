import json

import numpy as np
import pytest
import torch
from transformers import AutoModel, SeamlessM4TFeatureExtractor, Wav2Vec2FeatureExtractor

from jiboo.ctc.emissions import AcousticModel
from jiboo.pack import Pack
from jiboo_trainer.ctc_lesson import save_blended, starting_model
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.ctc_stage import CtcStage
from jiboo_trainer.errors import TrainingError

KINDS = ["wav2vec2", "xls-r", "mms", "hubert", "w2v-bert"]
NOISE = np.random.default_rng(0).standard_normal(6400).astype(np.float32)
NOISE = (NOISE - NOISE.mean()) / NOISE.std()


def start(base, **settings):
    common = {"name": "x", "steps": 1, "learning_rate": 1, "batch_seconds": 4, "shares": {"words": 1}}
    return starting_model(CtcStage(base=str(base), **common, **settings), str(base)).eval()


@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_an_encoder_gives_what_transformers_own_gives(tiny_encoder, kind):
    family = start(tiny_encoder(kind)).family
    hidden = family.embed(torch.from_numpy(NOISE / 50)[None])
    for layer in family.layers:
        hidden = layer(hidden, None)

    extractor = (
        SeamlessM4TFeatureExtractor() if kind == "w2v-bert" else Wav2Vec2FeatureExtractor(do_normalize=False)
    )
    inputs = extractor(np.pad(NOISE, (200, 40)), sampling_rate=16_000, return_tensors="pt")
    theirs = AutoModel.from_pretrained(tiny_encoder(kind)).eval()(**inputs).last_hidden_state
    assert hidden.shape == (1, 20, 32)
    torch.testing.assert_close(family.finish(hidden), theirs, atol=5e-3, rtol=0)


@pytest.mark.parametrize("kind", [*KINDS, "whisper"])
def test_a_saved_model_hears_the_same_at_any_length(tiny_encoder, kind, tmp_path):
    model = start(tiny_encoder(kind), merge_after=1)
    model.save(tmp_path)
    clips = [NOISE[:0], NOISE[:641], NOISE, 0 * NOISE]
    heard = model.listen(clips)
    assert [(len(each.units), len(each.speech)) for each in heard] == [(1, 4), (2, 8), (10, 40), (10, 40)]
    assert all(np.isfinite(each.units).all() for each in heard)
    torch.testing.assert_close(CtcModel.load(tmp_path).listen(clips), heard)


def test_a_stage_of_the_first_release_still_loads(tiny_encoder, tmp_path):
    model = start(tiny_encoder("whisper"), merge_after=1)
    model.save(tmp_path)
    settings = {"version": 1, "merge_after": 1, "whisper": model.settings["encoder"]}
    (tmp_path / "model.json").write_text(json.dumps(settings))
    torch.testing.assert_close(start(tmp_path).listen([NOISE]), model.listen([NOISE]))


@pytest.mark.parametrize("kind", ["wav2vec2", "xls-r", "w2v-bert"])
def test_nothing_below_a_frozen_layer_learns_and_all_above_it_does(tiny_encoder, kind):
    model = start(tiny_encoder(kind))
    model.prepare(frozen_layers=1, dropout=0.1)
    model.train()(torch.from_numpy(NOISE)[None]).units.sum().backward()
    learning = {name for name, weights in model.encoder.named_parameters() if weights.requires_grad}
    above = ("encoder.layers.1.", *["encoder.layer_norm."] * (kind == "xls-r"))
    assert learning == {name for name, _ in model.encoder.named_parameters() if name.startswith(above)}
    assert all(weights.grad is not None for weights in model.parameters() if weights.requires_grad)


@pytest.mark.parametrize(
    ("trained", "layers", "kept", "merge_after"),
    [
        (False, 2, [0, 1], 2),
        (False, [2, 4], [1, 3], 2),
        (True, 4, [0, 2, 3, 5], 1),
        (True, [3, 6], [2, 5], 0),
    ],
)
def test_a_student_keeps_the_chosen_layers(tiny_encoder, tmp_path, trained, layers, kept, merge_after):
    whole = start(tiny_encoder("whisper", 6), merge_after=1)
    whole.save(tmp_path)
    start(tmp_path if trained else tiny_encoder("whisper", 6), layers=layers).save(tmp_path)
    student = CtcModel.load(tmp_path)
    assert student.merge_after == merge_after
    for layer, number in zip(student.family.layers, kept, strict=True):
        assert torch.equal(layer.fc1.weight, whole.family.layers[number].fc1.weight)
    for local, number in zip(student.local, kept[merge_after:], strict=True):
        assert torch.equal(local.filter.weight, whole.local[number - 1].filter.weight)


def test_a_base_that_cannot_be_used_is_refused_by_name(tiny_encoder, tiny_bert):
    with pytest.raises(TrainingError, match="it is a 'bert' model"):
        start(tiny_bert)
    with pytest.raises(TrainingError, match="has no layer 3, only 2"):
        start(tiny_encoder("hubert"), layers=[1, 3])
    with pytest.raises(ValueError, match="rising numbers"):
        start(tiny_encoder("hubert"), layers=[2, 1])


def test_the_model_rebuilt_from_the_starter_hears_what_the_starter_hears(read_aloud):
    speech, _ = read_aloud(slice(0, 2))
    (rebuilt,) = start("starter").listen([speech])
    packed = AcousticModel(Pack.open().path("recogniser")).listen(speech)
    assert (packed.units.argmax(1) > 0).sum() > 10
    assert np.abs(np.exp(rebuilt.units) - np.exp(packed.units)).sum(1).mean() < 0.02
    assert ((rebuilt.speech > 0) == (packed.speech > 0)).mean() > 0.98


def test_a_stage_can_end_as_the_mean_of_itself_and_earlier_ones(tiny_encoder, tmp_path):
    model, folders = start(tiny_encoder("whisper", 1)), [tmp_path / name for name in ("a", "b", "mean")]
    for folder, bias in zip(folders, (1, 2, 6), strict=True):
        folder.mkdir()
        model.heads.bias.data.fill_(bias)
        model.save(folder)
    save_blended(model, dict.fromkeys(folders[:2], 1 / 3), folders[2])
    assert CtcModel.load(folders[2]).heads.bias.eq(3).all()
