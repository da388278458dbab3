"""transformers' Whisper in CTranslate2's form. As a program, it converts the models that `--model` names."""

import sys
from pathlib import Path
from typing import Any

import torch
from ctranslate2.converters import Converter
from ctranslate2.converters.transformers import WhisperLoader
from tokenizers import Tokenizer
from transformers import AutoTokenizer, WhisperForConditionalGeneration

from jiboo.whisper.engine import TOKENIZER

# The few weights that int8 leaves alone are stored in half precision, and widened for a processor.
_QUANTISATION = {"int8": "int8_float16", "fp16": "float16"}


class _Converter(Converter):  # type: ignore[misc]
    """The library's own reads a folder, and takes the vocabulary and its settings for Whisper's."""

    def __init__(self, whisper: WhisperForConditionalGeneration, tokenizer: Tokenizer) -> None:
        self._whisper, self._tokenizer = whisper, tokenizer

    @torch.no_grad()
    def _load(self) -> Any:
        spec, generation = WhisperLoader().get_model_spec(self._whisper), self._whisper.generation_config
        ids = range(self._whisper.config.vocab_size)
        spec.register_vocabulary([_token(self._tokenizer, number) for number in ids])
        spec.config.suppress_ids = generation.suppress_tokens or []
        spec.config.suppress_ids_begin = generation.begin_suppress_tokens or []
        if languages := getattr(generation, "lang_to_id", None):
            spec.config.lang_ids = sorted(languages.values())
        # These time the words of a language that has no aligner. Layers may have been dropped since.
        size = self._whisper.config
        heads = getattr(generation, "alignment_heads", None) or []
        if heads and all(
            layer < size.decoder_layers and head < size.decoder_attention_heads for layer, head in heads
        ):
            spec.config.alignment_heads = heads
        return spec


def _token(tokenizer: Tokenizer, number: int) -> str:
    """Older tokenizers leave out the timestamps. One of Whisper's tokens is the empty text."""
    token = tokenizer.id_to_token(number)
    return f"<|{number}|>" if token is None else str(token)


def convert(
    whisper: WhisperForConditionalGeneration, tokenizer: Tokenizer, folder: Path, precision: str
) -> None:
    """`folder` must not exist yet."""
    _Converter(whisper, tokenizer).convert(str(folder), quantization=_QUANTISATION[precision])
    tokenizer.save(str(folder / TOKENIZER))


def convert_published(source: Path, folder: Path) -> None:
    # Half precision, since a large model in float32 would not fit a laptop's memory.
    loaded: Any = WhisperForConditionalGeneration.from_pretrained(
        source, dtype=torch.float16, local_files_only=True, output_loading_info=True
    )
    whisper, found = loaded
    if found["missing_keys"]:
        raise ValueError(f"its weights lack {min(found['missing_keys'])}")
    convert(
        whisper,
        AutoTokenizer.from_pretrained(source, local_files_only=True).backend_tokenizer,
        folder,
        "int8",
    )


if __name__ == "__main__":
    convert_published(*map(Path, sys.argv[1:]))
