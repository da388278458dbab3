"""transformers' Whisper, run layer by layer: on audio of any length, and with PGCA if it has any."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple, Self, cast

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional
from transformers import WhisperForConditionalGeneration, logging
from transformers.models.whisper.modeling_whisper import WhisperDecoderLayer

from jiboo import features
from jiboo.pgca.search import TOKENS_PER_SECOND
from jiboo.recogniser import Floats
from jiboo_trainer.whisper.attention import KeysValues, attend, project
from jiboo_trainer.whisper.pgca import Guide, Guides, Pgca

END = "<|endoftext|>"
WINDOW_FRAMES = 3000  # what Whisper was pretrained on


class Memory(NamedTuple):
    """What the decoder reads at every step."""

    audio: list[KeysValues]  # for each layer
    guides: list[list[KeysValues]]  # for each layer that has PGCA, and each language
    masks: list[Tensor]  # for each language


class Decoded(NamedTuple):
    logits: Tensor  # [rows, tokens, vocabulary]
    cache: list[KeysValues]  # each layer's, of all the tokens so far
    hidden: list[Tensor]  # each layer's output; the last is normalised
    audio_weights: list[Tensor]  # for each layer: [rows, heads, tokens, steps]
    guide_weights: list[list[Tensor]]  # for each layer and language: [rows, heads, tokens, guide tokens]


def token_ids(tokenizer: Tokenizer, *names: str) -> list[int]:
    found = [token for name in names if (token := tokenizer.token_to_id(name)) is not None]
    if len(found) < len(names):
        raise ValueError("its tokenizer is missing, or is not a multilingual Whisper's")
    return found


def read_whisper(name: str | Path) -> WhisperForConditionalGeneration:
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    return WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.float32)


class Transcriber(nn.Module):
    def __init__(
        self,
        whisper: WhisperForConditionalGeneration,
        tokenizer: Tokenizer,
        prompt: Sequence[int],
        padded: bool,
        longest_ms: int,
        squeezed: bool = False,
    ) -> None:
        super().__init__()
        self.whisper, self.tokenizer, self.prompt = whisper, tokenizer, list(prompt)
        self.padded, self.longest_ms, self.squeezed = padded, longest_ms, squeezed
        self.tokens_per_second = TOKENS_PER_SECOND  # the most that it may write
        self.bands: int = whisper.config.num_mel_bins
        self.width: int = whisper.config.d_model
        self.guides: Guides | None = None
        self.pgca: nn.ModuleList | None = None  # a `Pgca` for each decoder layer

    def add_pgca(self, guides: Guides) -> None:
        config = self.whisper.config
        self.guides = guides
        self.pgca = nn.ModuleList(
            Pgca(guides, self.width, config.decoder_attention_heads, config.decoder_ffn_dim)
            for _ in self.layers
        )

    @property
    def end(self) -> int:
        return token_ids(self.tokenizer, END)[0]

    @property
    def layers(self) -> list[WhisperDecoderLayer]:
        return cast(list[WhisperDecoderLayer], list(self.whisper.model.decoder.layers))

    @property
    def blocks(self) -> list[Pgca]:
        return cast(list[Pgca], list(self.pgca or ()))

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = json.loads((folder / "model.json").read_text("utf-8"))
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        hearing = (settings[key] for key in ("padded", "longest_ms", "squeezed"))
        model = cls(read_whisper(folder), tokenizer, settings["prompt"], *hearing)
        model.tokens_per_second = settings.get("tokens_per_second", TOKENS_PER_SECOND)
        if guides := settings["guides"]:
            model.add_pgca(Guides(**guides | {"languages": tuple(guides["languages"])}))
            assert model.pgca
            model.pgca.load_state_dict(load_file(folder / "pgca.safetensors"))
        return model.eval()

    def save(self, folder: Path) -> None:
        self.whisper.save_pretrained(folder)
        self.tokenizer.save(str(folder / "tokenizer.json"))
        if self.pgca:
            save_file(self.pgca.state_dict(), folder / "pgca.safetensors")
        settings = {
            "version": 1,
            "kind": "pgca" if self.guides else "whisper",
            "prompt": self.prompt,
            "padded": self.padded,
            "longest_ms": self.longest_ms,
            "squeezed": self.squeezed,
            "tokens_per_second": self.tokens_per_second,
            "guides": self.guides and asdict(self.guides),
        }
        (folder / "model.json").write_text(json.dumps(settings, indent=2), "utf-8")

    def encode(self, mel: Tensor) -> Tensor:
        """[rows, frames, bands] to [rows, steps, width]. The class's own `forward` insists on 30 s."""
        encoder = self.whisper.model.encoder
        mel = features.squeeze(mel) if self.squeezed else mel  # which needs an even number of frames
        hidden = functional.gelu(encoder.conv2(functional.gelu(encoder.conv1(mel.transpose(1, 2)))))
        hidden = hidden.transpose(1, 2) + encoder.embed_positions.weight[: hidden.shape[2]]
        for layer in encoder.layers:
            hidden = layer(hidden, None)
        return cast(Tensor, encoder.layer_norm(hidden))

    def remember(self, states: Tensor, guides: Sequence[Guide] = ()) -> Memory:
        """From the encoder's output and, with PGCA, a guide in each of its languages."""
        return Memory(
            [project(layer.encoder_attn, states) for layer in self.layers],
            [block.remember(guides) for block in self.blocks],
            [guide.mask for guide in guides],
        )

    def step(self, tokens: Tensor, memory: Memory, cache: Sequence[KeysValues] = ()) -> Decoded:
        """Read [rows, tokens], which follow those of `cache`. Training reads a whole text in one step."""
        decoder, blocks = self.whisper.model.decoder, self.blocks
        known = cache[0].keys.shape[2] if cache else 0
        places = torch.arange(known + tokens.shape[1], device=tokens.device)
        earlier = places <= places[known:, None]
        hidden = decoder.embed_tokens(tokens) + functional.embedding(
            places[known:], decoder.embed_positions.weight
        )
        out = Decoded(hidden, [], [], [], [])
        for number, layer in enumerate(self.layers):
            if blocks:
                hidden, guide_weights = blocks[number](hidden, memory.guides[number], memory.masks)
                out.guide_weights.append(guide_weights)
            normal = layer.self_attn_layer_norm(hidden)
            own = project(layer.self_attn, normal)
            if cache:
                own = KeysValues(*(torch.cat(pair, 2) for pair in zip(cache[number], own, strict=True)))
            hidden = hidden + self._drop(attend(layer.self_attn, normal, own, earlier)[0], layer)
            heard, weights = attend(
                layer.encoder_attn, layer.encoder_attn_layer_norm(hidden), memory.audio[number]
            )
            hidden = hidden + self._drop(heard, layer)
            inner = layer.activation_fn(layer.fc1(layer.final_layer_norm(hidden)))
            hidden = hidden + self._drop(layer.fc2(inner), layer)
            out.cache.append(own)
            out.hidden.append(hidden)
            out.audio_weights.append(weights)
        out.hidden[-1] = decoder.layer_norm(hidden)
        logits = functional.linear(out.hidden[-1], decoder.embed_tokens.weight, self.whisper.proj_out.bias)
        return out._replace(logits=logits)

    def _drop(self, hidden: Tensor, layer: WhisperDecoderLayer) -> Tensor:
        return functional.dropout(hidden, layer.dropout, self.training)

    def transcribe(self, clips: Sequence[Floats], guides: Sequence[Mapping[str, str]] = ()) -> list[str]:
        """Free decoding. Each clip's guide maps a language to a translation; any may be missing."""
        from jiboo_trainer.whisper.decoding import transcribe

        return transcribe(self, clips, guides)
