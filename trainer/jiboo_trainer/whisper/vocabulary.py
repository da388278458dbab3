"""One token for each character, in place of Whisper's own, which break most Hokkien characters into bytes."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models
from torch import Tensor, nn

from jiboo.ctc.lexicon import Lexicon
from jiboo.hokkien import TONES, UNITS
from jiboo.ngram import Ngram
from jiboo_trainer.whisper.model import END, Transcriber

START, NO_TIMES = "<|startoftranscript|>", "<|notimestamps|>"
_SPECIAL = (
    END,
    START,
    "<|zh|>",
    "<|translate|>",
    "<|transcribe|>",
    "<|startofprev|>",
    "<|nospeech|>",
    NO_TIMES,
)


def character_tokenizer(texts: Iterable[str]) -> Tokenizer:
    """A character that the texts lack can still be written, as bytes."""
    characters = sorted({character for text in texts for character in text})
    names = [*(f"<0x{byte:02X}>" for byte in range(256)), *characters]
    tokenizer = Tokenizer(models.BPE({name: at for at, name in enumerate(names)}, [], byte_fallback=True))
    tokenizer.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse()])
    tokenizer.add_special_tokens(list(_SPECIAL))
    return tokenizer


def retokenise(model: Transcriber, tokenizer: Tokenizer, prompt: Sequence[int]) -> None:
    """A token keeps its embedding, and a new one starts as the mean of those that used to spell it."""
    whisper, known = model.whisper, model.tokenizer.get_vocab()
    table = whisper.model.decoder.embed_tokens.weight.detach()
    rows = torch.zeros(tokenizer.get_vocab_size(), model.width)
    for name, token in tokenizer.get_vocab().items():
        pieces = (
            [known[name]] if name in known else model.tokenizer.encode(name, add_special_tokens=False).ids
        )
        rows[token] = table[pieces].mean(0)
    whisper.model.decoder.embed_tokens = nn.Embedding(len(rows), model.width, _weight=rows)
    whisper.proj_out.weight = whisper.model.decoder.embed_tokens.weight
    model.tokenizer, model.prompt = tokenizer, list(prompt)

    ids = {f"{role}_token_id": model.end for role in ("bos", "eos", "pad")} | {
        "decoder_start_token_id": prompt[0]
    }
    whisper.config.update(
        {"vocab_size": len(rows), "suppress_tokens": None, "begin_suppress_tokens": None, **ids}
    )
    whisper.generation_config = type(whisper.generation_config)(**ids)


class SharedSounds(nn.Module):
    """Adds to each character's embedding one for its initial, its final, its tone and how common it is.

    What is learnt from one character then serves all that sound like it. The sum is an ordinary table.
    """

    traits: Tensor

    def __init__(self, tokenizer: Tokenizer, width: int, lexicon: Lexicon, language: Ngram) -> None:
        super().__init__()
        traits = np.zeros((tokenizer.get_vocab_size(), UNITS + TONES + 2), np.float32)
        for name, token in tokenizer.get_vocab().items():
            if entries := list(lexicon.entries_of(name)):
                chances = lexicon.entries.tones[entries]
                chances = chances * np.exp(language.log_prob[lexicon.entries.token[entries] + 1])[:, None]
                total = chances.sum()
                for entry, tones in zip(entries, chances / total, strict=True):
                    traits[token, list(divmod(lexicon.sound(entry), UNITS))] += tones.sum()
                    traits[token, UNITS:-2] += tones
                traits[token, -2:] = 1, (np.log(total) + 10) / 3
        self.register_buffer("traits", torch.from_numpy(traits), persistent=False)
        self.table = nn.Parameter(torch.zeros(traits.shape[1], width))

    def forward(self, embeddings: Tensor) -> Tensor:
        return embeddings + self.traits @ self.table
