"""Whisper's weights in CTranslate2's form. As a program, it converts safetensors without torch."""

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from numpy.typing import NDArray
from tokenizers import Tokenizer

from jiboo.whisper.engine import CONFIG, TOKENIZER

Weights = Mapping[str, NDArray[Any]]  # by transformers' names
Settings = Mapping[str, Any]

# The few weights that int8 leaves alone are stored in half precision, and widened for a processor.
_QUANTISATION = {"int8": "int8_float16", "fp16": "float16"}


def write(
    weights: Weights, size: Settings, generation: Settings, tokenizer: Tokenizer, folder: Path, precision: str
) -> None:
    """`size` and `generation` are transformers' two configurations. `folder` must not exist yet."""
    parts = ("encoder_layers", "encoder_attention_heads", "decoder_layers", "decoder_attention_heads")
    spec = WhisperSpec(*(size[part] for part in parts))
    try:
        _fill(spec, weights)
    except KeyError as error:
        raise ValueError(f"its weights lack {error.args[0]}") from error
    spec.register_vocabulary([_token(tokenizer, number) for number in range(size["vocab_size"])])
    spec.config.suppress_ids = generation.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    if languages := generation.get("lang_to_id"):
        spec.config.lang_ids = sorted(languages.values())
    # These time the words of a language that has no aligner. Layers may have been dropped since.
    heads = generation.get("alignment_heads") or []
    if heads and all(
        layer < size["decoder_layers"] and head < size["decoder_attention_heads"] for layer, head in heads
    ):
        spec.config.alignment_heads = heads
    spec.validate()
    spec.optimize(quantization=_QUANTISATION[precision])
    folder.mkdir(parents=True)
    spec.save(str(folder))
    tokenizer.save(str(folder / TOKENIZER))


def _fill(spec: Any, weights: Weights) -> None:
    def linear(part: Any, *names: str) -> None:
        """Several are fused into one. Keys have no bias."""
        matrices = [weights[f"{name}.weight"] for name in names]
        part.weight = np.concatenate(matrices) if names[1:] else matrices[0]
        biases = (
            np.zeros(len(matrix), matrix.dtype) if name.endswith("k_proj") else weights[f"{name}.bias"]
            for name, matrix in zip(names, matrices, strict=True)
        )
        part.bias = np.concatenate(list(biases))

    def norm(part: Any, name: str) -> None:
        part.gamma, part.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def attention(part: Any, name: str, *fused: str) -> None:
        norm(part.layer_norm, f"{name}_layer_norm")
        for product, together in zip(part.linear, (*fused, "out"), strict=True):
            linear(product, *(f"{name}.{each}_proj" for each in together.split()))

    for stack, name in ((spec.encoder, "model.encoder"), (spec.decoder, "model.decoder")):
        stack.position_encodings.encodings = weights[f"{name}.embed_positions.weight"]
        norm(stack.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(stack.layer):
            place = f"{name}.layers.{number}"
            attention(layer.self_attention, f"{place}.self_attn", "q k v")
            if stack is spec.decoder:
                attention(layer.attention, f"{place}.encoder_attn", "q", "k v")
            norm(layer.ffn.layer_norm, f"{place}.final_layer_norm")
            linear(layer.ffn.linear_0, f"{place}.fc1")
            linear(layer.ffn.linear_1, f"{place}.fc2")
    linear(spec.encoder.conv1, "model.encoder.conv1")
    linear(spec.encoder.conv2, "model.encoder.conv2")
    spec.decoder.embeddings.weight = embeddings = weights["model.decoder.embed_tokens.weight"]
    spec.decoder.projection.weight = weights.get("proj_out.weight", embeddings)
    if "proj_out.bias" in weights:
        spec.decoder.projection.bias = weights["proj_out.bias"]


def _token(tokenizer: Tokenizer, number: int) -> str:
    """Older tokenizers leave out the timestamps. One of Whisper's tokens is the empty text."""
    token = tokenizer.id_to_token(number)
    return f"<|{number}|>" if token is None else str(token)


def _read(path: Path) -> Iterator[tuple[str, NDArray[np.float16]]]:
    """In half precision, or a large model would not fit a laptop. The format's library has no bfloat16."""
    stored = np.memmap(path, np.uint8, "r").view(np.ndarray)
    start = 8 + int.from_bytes(stored[:8].tobytes(), "little")
    header = json.loads(stored[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        raw, kind = stored[start:][slice(*entry["data_offsets"])], entry["dtype"]
        if kind == "BF16":
            raw, kind = raw.view("<u2").astype("<u4") << 16, "F32"
        values = raw.view({"F16": "<f2", "F32": "<f4"}[kind]).astype(np.float16, copy=False)
        yield name, values.reshape(entry["shape"])


def convert_safetensors(source: Path, folder: Path) -> None:
    weights = {name: each for path in source.glob("model*.safetensors") for name, each in _read(path)}
    size, generation = json.loads((source / CONFIG).read_bytes()), source / "generation_config.json"
    settings = json.loads(generation.read_bytes()) if generation.exists() else size
    write(weights, size, settings, Tokenizer.from_file(str(source / TOKENIZER)), folder, "int8")


if __name__ == "__main__":
    convert_safetensors(*map(Path, sys.argv[1:]))
