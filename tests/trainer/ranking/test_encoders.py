import json
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers as hf

from jiboo_trainer.errors import TrainingError
from jiboo_trainer.ranking.encoders import Encoder, WhisperIdentifier

SOUND = np.random.default_rng(0).normal(0, 0.1, 16_050).astype(np.float32)


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2", "xls-r", "mms", "hubert", "w2v-bert"])
def test_every_layer_of_every_encoder_is_embedded_whatever_the_level(tiny_encoder, kind):
    encoder = Encoder(tiny_encoder(kind), "cpu")
    found = encoder.embed(SOUND)
    assert found.shape == (3, 32)
    assert len(np.unique(found, axis=0)) == 3
    assert encoder.embed(SOUND / 8) == pytest.approx(found, abs=0.01)


def test_the_layers_of_xls_r_are_those_that_transformers_gives(tiny_encoder):
    samples = SOUND[:16_000]
    padded = np.pad((samples - samples.mean()) / samples.std(), (200, 40))
    with torch.no_grad():
        heard = hf.AutoModel.from_pretrained(tiny_encoder("xls-r"))(
            torch.tensor(padded[None]), output_hidden_states=True
        )
    wanted = torch.cat([*heard.hidden_states[:-1], heard.last_hidden_state]).mean(1).numpy()
    assert Encoder(tiny_encoder("xls-r"), "cpu").embed(samples) == pytest.approx(wanted, abs=0.01)


def test_a_clips_length_does_not_show_in_what_enters_whisper(tiny_encoder):
    encoder = Encoder(tiny_encoder("whisper"), "cpu")
    assert encoder.embed(np.tile(SOUND, 9))[0] == pytest.approx(encoder.embed(SOUND)[0], abs=0.01)


def test_whisper_identifies_as_transformers_does(identifier, tiny_whisper, tiny_encoder):
    found = WhisperIdentifier(identifier, "cpu").identify(SOUND)
    mel = hf.WhisperFeatureExtractor()(SOUND, sampling_rate=16_000, return_tensors="pt").input_features
    token = hf.WhisperForConditionalGeneration.from_pretrained(identifier).detect_language(mel).item()
    assert max(found, key=found.get) == list(found)[token]
    assert sum(found.values()) == pytest.approx(1)
    for other, cause in ((tiny_whisper, "no language tokens"), (tiny_encoder("hubert"), "a hubert model")):
        with pytest.raises(TrainingError, match=cause):
            WhisperIdentifier(other, "cpu")


ECAPA = """
pretrained_path: speechbrain/lang-id-voxlingua107-ecapa
compute_features: !new:speechbrain.lobes.features.Fbank {n_mels: 12}
mean_var_norm: !new:speechbrain.processing.features.InputNormalization {norm_type: sentence, std_norm: false}
embedding_model: !new:speechbrain.lobes.models.ECAPA_TDNN.ECAPA_TDNN
    {input_size: 12, channels: [8, 8, 8, 8, 24], attention_channels: 4, se_channels: 4, lin_neurons: 6}
classifier: !new:speechbrain.lobes.models.Xvector.Classifier
    input_shape: [null, null, 6]
    activation: !name:torch.nn.LeakyReLU
    lin_neurons: 8
    out_neurons: 3
label_encoder: !new:speechbrain.dataio.encoder.CategoricalEncoder
modules:
    compute_features: !ref <compute_features>
    mean_var_norm: !ref <mean_var_norm>
    embedding_model: !ref <embedding_model>
    classifier: !ref <classifier>
pretrainer: !new:speechbrain.utils.parameter_transfer.Pretrainer
    loadables:
        embedding_model: !ref <embedding_model>
        classifier: !ref <classifier>
        label_encoder: !ref <label_encoder>
    paths:
        embedding_model: !ref <pretrained_path>/embedding_model.ckpt
        classifier: !ref <pretrained_path>/classifier.ckpt
        label_encoder: !ref <pretrained_path>/label_encoder.txt
"""
LABELS = "'si: Sinhala' => 1\n'hi: Hindi' => 0\n'iw: Hebrew' => 2\n================\n'starting_index' => 0\n"
SCRIPT = """
import sys, torch
from hyperpyyaml import load_hyperpyyaml
from jiboo.cli import main
from jiboo_trainer.ranking.ecapa import _without_torchaudio

with _without_torchaudio():
    parts = load_hyperpyyaml(open("model/hyperparams.yaml").read())
parts["classifier"].out.w.bias.data[1] = 20
for name in ("embedding_model", "classifier"):
    torch.save(parts[name].state_dict(), f"model/{name}.ckpt")
sys.exit(main([*sys.argv[1:], "--identifier", "model"]) or main([*sys.argv[1:], "--identifier", "other"]))
"""


def test_ecapa_identifies_and_embeds_and_may_run_nothing_else(speech, tmp_path):
    """In a process of its own, since SpeechBrain leaves modules that fail when they are looked at."""
    for name, more in (("model", ""), ("other", "made: !apply:os.mkdir [made]")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "hyperparams.yaml").write_text(ECAPA + more)
    (tmp_path / "model" / "label_encoder.txt").write_text(LABELS)
    words = ["rank", "dv", "hi", "--data", speech, "--encoder", "model", "--json"]
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *words], cwd=tmp_path, capture_output=True, text=True
    )
    assert "would run !apply:os.mkdir" in done.stderr
    assert not (tmp_path / "made").exists()
    found = json.loads(done.stdout)
    assert (found["shortlist"][0]["name"], round(found["shortlist"][0]["posterior"], 3)) == ("Sinhala", 1)
    assert set(found["sources"][0]["measures"]) == {"identifier", "acoustic"}
