"""Frozen BERT's states for guide texts, computed once and kept on disk as float16."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoTokenizer, BertConfig, BertModel

from jiboo.atomic import staged
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.guides.pretrained import BERT, by_length, cache_folder, digest, opening

_BATCH = 32
_SHARD = 1024  # texts in a file: the most that an interruption loses


class Embeddings:
    """The states after `layers` of BERT's layers, or after all. The empty text stands for no guide."""

    def __init__(
        self,
        bert: str = BERT,
        layers: int | None = None,
        cache: Path | None = None,
        device: torch.device | str = "cpu",
    ) -> None:
        with opening(bert, "a BERT model"):
            config = AutoConfig.from_pretrained(bert)
            if not isinstance(config, BertConfig):
                raise ValueError(f"it is a {config.model_type} model")
            self.tokenizer: Tokenizer = AutoTokenizer.from_pretrained(bert).backend_tokenizer
        if layers is not None:
            if not 0 <= layers <= config.num_hidden_layers:
                raise TrainingError(f"{bert}: has {config.num_hidden_layers} layers, so cannot use {layers}")
            config.num_hidden_layers = layers
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(config.max_position_embeddings)
        self.width: int = config.hidden_size
        self._bert, self._config, self._device = bert, config, device
        self._folder = cache and cache_folder(cache / "embeddings", bert, config.num_hidden_layers)
        self._places: dict[str, tuple[Path, int, int]] = {}
        self._maps: dict[Path, Any] = {}

    @cached_property
    def model(self) -> BertModel:
        with opening(self._bert, "a BERT model"):
            model = BertModel.from_pretrained(
                self._bert, config=self._config, add_pooling_layer=False, dtype=torch.float32
            )
        model.to(self._device).requires_grad_(False)
        return model

    def ids(self, text: str) -> list[int]:
        """One for each state, [CLS] and [SEP] included. A text that BERT has no room for loses its end."""
        return list(self.tokenizer.encode(text).ids)

    def missing(self, texts: Iterable[str]) -> set[str]:
        """Those that `prepare` would compute."""
        for path in sorted(self._folder.glob("*.safetensors")) if self._folder else ():
            if path not in self._maps:
                self._index(path)
        return {"", *texts} - self._places.keys()

    def prepare(self, texts: Iterable[str], advance: Callable[[], object] = lambda: None) -> None:
        """Put the texts in the cache. `advance` is called once for each that was `missing`."""
        assert self._folder, "there is no cache"
        self._folder.mkdir(parents=True, exist_ok=True)
        for shard in by_length(self.missing(texts), _SHARD):
            states = self._compute(shard, advance)
            index = {"texts": list(states), "lengths": [len(rows) for rows in states.values()]}
            path = self._folder / f"{digest(shard)}.safetensors"
            with staged(path) as temporary:
                tensors = {"states": torch.cat(list(states.values()))}
                save_file(tensors, temporary, {key: json.dumps(value) for key, value in index.items()})
            self._index(path)
        vars(self).pop("model", None)  # training needs its memory

    def batch(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Float32 [rows, tokens, width], and a mask that is false for padding, both on the processor.

        Texts that were not prepared are computed now, and not kept.
        """
        fresh = self._compute(set(texts) - self._places.keys())
        rows = [fresh[text] if text in fresh else self._read(text) for text in texts]
        return _padded(rows, torch.float32)

    def _index(self, path: Path) -> None:
        index = {key: json.loads(value) for key, value in self._map(path).metadata().items()}
        for text, ends in zip(index["texts"], pairwise(accumulate(index["lengths"], initial=0)), strict=True):
            self._places[text] = (path, *ends)

    def _map(self, path: Path) -> Any:
        if path not in self._maps:
            self._maps[path] = safe_open(path, "numpy")
        return self._maps[path]

    def _read(self, text: str) -> Tensor:
        path, start, end = self._places[text]
        return torch.from_numpy(self._map(path).get_slice("states")[start:end])

    def _compute(
        self, texts: Iterable[str], advance: Callable[[], object] = lambda: None
    ) -> dict[str, Tensor]:
        states = {}
        for group in by_length(texts, _BATCH):
            ids, mask = _padded([torch.tensor(self.ids(text)) for text in group], torch.int64)
            with torch.no_grad():
                hidden = self.model(ids.to(self._device), mask.to(self._device)).last_hidden_state
            for text, row, real in zip(group, hidden.half().cpu(), mask, strict=True):
                states[text] = row[real]
                advance()
        return states

    def __getstate__(self) -> dict[str, Any]:
        """A loader's worker process maps the files for itself."""
        return {name: value for name, value in vars(self).items() if name != "model"} | {"_maps": {}}


def _padded(rows: list[Tensor], dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    padded = pad_sequence(rows, batch_first=True).to(dtype)
    return padded, torch.arange(padded.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
