"""transformers' Whisper in CTranslate2's form. As a program, it converts what only transformers can read."""

import sys
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoTokenizer, WhisperForConditionalGeneration

from jiboo.whisper.conversion import write


def convert(
    whisper: WhisperForConditionalGeneration, tokenizer: Tokenizer, folder: Path, precision: str
) -> None:
    """`folder` must not exist yet."""
    weights = {name: value.numpy() for name, value in whisper.state_dict().items()}
    write(
        weights, whisper.config.to_dict(), whisper.generation_config.to_dict(), tokenizer, folder, precision
    )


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
