from dataclasses import replace

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, decoders, models
from transformers import WhisperConfig, WhisperForConditionalGeneration

from jiboo.devices import CPU
from jiboo.errors import PackError
from jiboo.pack import Pack
from jiboo.whisper.trained import TrainedWriter
from jiboo_exporter import whisper_ct2
from jiboo_trainer.whisper.model import END, Transcriber

SOUND = np.random.default_rng(0).normal(0, 0.1, 60_000).astype(np.float32)


def export(folder, precision, padded=False, squeezed=False):
    torch.manual_seed(1)
    tokenizer = Tokenizer(
        models.BPE({name: at for at, name in enumerate("𪜶愛睏就去阮欲食飯今仔日真好毋過")}, [])
    )
    tokenizer.decoder = decoders.Fuse()
    tokenizer.add_special_tokens([END, "<|startoftranscript|>", "<|notimestamps|>"])
    each = {"layers": 1, "attention_heads": 2, "ffn_dim": 256}
    sizes = {f"{half}_{size}": each[size] for half in ("encoder", "decoder") for size in each}
    ids = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"), 16)
    whisper = WhisperForConditionalGeneration(
        WhisperConfig(vocab_size=19, d_model=64, init_std=0.3, **sizes, **ids)
    )
    Transcriber(whisper, tokenizer, [17, 18], padded, 8000, squeezed).save(folder / "stage")
    pack = Pack(folder, "test", "nan", whisper_ct2.write(folder / "stage", folder, precision))
    return pack, whisper_ct2.CheckpointWriter(folder / "stage", pack.component("recogniser").settings["beam"])


@pytest.mark.parametrize("hearing", [{}, {"padded": True}, {"squeezed": True}])
def test_the_export_writes_what_its_checkpoint_does(tmp_path, hearing):
    pack, checkpoint = export(tmp_path, "fp16", **hearing)
    writer = TrainedWriter(pack, replace(CPU, compute_type="float32"))
    # The middle two give the encoder's output as many steps as there are bands.
    clips = [SOUND[:frames] for frames in (9000, 160 * 160, 320 * 160, 60_000)]
    texts = [writer.write(clip, "").text for clip in clips]
    assert texts == [checkpoint.write(clip, "").text for clip in clips]
    assert len(set(texts)) > 1
    assert (writer.padded, writer.longest_ms) == ("padded" in hearing, 8000)


def test_int8_is_small_and_lists_all_its_files(tmp_path):
    pack, _ = export(tmp_path, "int8")
    assert (
        pack.path("recogniser").stat().st_size < 0.4 * (tmp_path / "stage/model.safetensors").stat().st_size
    )
    assert set(pack.checksums) == {f"whisper/{file.name}" for file in (tmp_path / "whisper").iterdir()}
    assert TrainedWriter(pack).write(SOUND, "").text

    pack.component("recogniser").settings["of_a_later_release"] = 1
    with pytest.raises(PackError, match="upgrade Jiboo"):
        TrainedWriter(pack)
