import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from jiboo.whisper.conversion import convert_safetensors
from jiboo_exporter.conversion import convert_published


def changed(published, folder, change):
    shutil.copytree(published, folder)
    save_file(
        change(load_file(published / "model.safetensors")), folder / "model.safetensors", {"format": "pt"}
    )
    return folder


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_without_torch_the_weights_are_those_that_transformers_reads(published, tmp_path, dtype):
    source = changed(published, tmp_path / "in", lambda all: {name: all[name].to(dtype) for name in all})
    convert_safetensors(source, tmp_path / "plain")
    convert_published(source, tmp_path / "torch")
    for file in ("model.bin", "vocabulary.json"):
        assert (tmp_path / "plain" / file).read_bytes() == (tmp_path / "torch" / file).read_bytes()


def test_a_missing_weight_is_named(published, tmp_path):
    source = changed(
        published, tmp_path / "in", lambda all: {n: all[n] for n in all if "conv2.bias" not in n}
    )
    with pytest.raises(ValueError, match=r"lack model\.encoder\.conv2\.bias"):
        convert_safetensors(source, tmp_path / "out")
