import numpy as np
import pytest
import torch

from jiboo.ctc.emissions import AcousticModel
from jiboo.pack import Pack
from jiboo_exporter.ctc_onnx import write
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.ctc_teachers import PackedModel

SOUND = (np.random.default_rng(0).standard_normal(16_000) * np.sin(np.arange(16_000) / 900)).astype("f4")
CASES = [("w2v-bert", "int8"), ("wav2vec2", "fp16"), ("whisper", "fp16")]


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def exported(request, tiny_encoder, tmp_path_factory):
    kind, precision = request.param
    stage, folder = tmp_path_factory.mktemp("stage"), tmp_path_factory.mktemp("pack")
    torch.manual_seed(0)
    model = CtcModel.from_pretrained(tiny_encoder(kind, 1), None, 0).eval()
    model.save(stage)
    return model, Pack(folder, kind, "nan", write(stage, folder, precision))


def test_the_runtime_hears_what_the_checkpoint_hears(exported):
    model, pack = exported
    runtime, clips = AcousticModel(pack.path("recogniser")), [SOUND, SOUND[:5000] / 300, SOUND[:300]]
    for clip, expected in zip(clips, model.listen(clips), strict=True):
        for found, wanted in zip(runtime.listen(clip), expected, strict=True):
            assert found.dtype == np.float32 and found.shape == wanted.shape
            assert np.abs(found - wanted).mean() < 0.05
    assert np.isfinite(runtime.listen(0 * SOUND).units).all()
    assert b"site-packages" not in pack.path("recogniser").read_bytes()


def test_the_pack_gives_back_its_weights_but_for_their_rounding(exported):
    model, pack = exported
    rebuilt = CtcModel.from_pack(pack).state_dict()
    for name, weights in model.state_dict().items():
        assert (rebuilt[name] - weights).abs().max() <= weights.abs().max() / 100, name
    if pack.component("recogniser").precision == "int8":  # which a student imitates as it is
        rows = torch.from_numpy(SOUND[:12_800]).reshape(2, -1)
        assert torch.cosine_similarity(PackedModel(pack)(rows).hidden, model(rows).hidden, 2).min() > 0.98
