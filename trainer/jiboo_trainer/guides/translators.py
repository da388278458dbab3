"""M2M100, NLLB and SeamlessM4T, translating from Mandarin through transformers' own classes."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import takewhile
from typing import Any

import torch
import transformers

from jiboo.pgca import subwords
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.guides.pretrained import opening

# NLLB is an M2M100 with another tokenizer. SeamlessM4T's speech parts are left unloaded.
_CLASSES = {
    "m2m_100": "M2M100ForConditionalGeneration",
    "seamless_m4t": "SeamlessM4TForTextToText",
    "seamless_m4t_v2": "SeamlessM4Tv2ForTextToText",
}
_LANGUAGE_TOKEN = re.compile(r"__(\w+)__|([a-z]{3}_[A-Z][a-z]{3})")
# NLLB's and SeamlessM4T's names, so that a recipe can change its translator and keep its languages.
_OTHER_CODES = {
    "zh": ("zho_Hant", "cmn_Hant", "cmn"),
    "en": ("eng_Latn", "eng"),
    "es": ("spa_Latn", "spa"),
    "fr": ("fra_Latn", "fra"),
    "hi": ("hin_Deva", "hin"),
    "de": ("deu_Latn", "deu"),
    "id": ("ind_Latn", "ind"),
    "ja": ("jpn_Jpan", "jpn"),
    "ko": ("kor_Hang", "kor"),
    "th": ("tha_Thai", "tha"),
    "vi": ("vie_Latn", "vie"),
}


class Translator:
    """Opening one reads only its tokenizer, so a language can be checked before the weights download."""

    def __init__(self, name: str, device: torch.device | str = "cpu") -> None:
        self.name, self._device = name, device
        with opening(name, "an M2M100, NLLB or SeamlessM4T translator"):
            self.config = transformers.AutoConfig.from_pretrained(name)
            if self.config.model_type not in _CLASSES:
                raise ValueError(f"it is a {self.config.model_type} model")
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
        tokens = [*self.tokenizer.get_vocab(), *getattr(self.tokenizer, "lang_token_to_id", ())]
        matches = filter(None, map(_LANGUAGE_TOKEN.fullmatch, tokens))
        self._tokens = {match[1] or match[2]: match[0] for match in matches}
        for code, others in _OTHER_CODES.items():
            if known := [self._tokens[other] for other in others if other in self._tokens]:
                self._tokens.setdefault(code, known[0])

    def knows(self, language: str) -> bool:
        return language in self._tokens

    def token(self, language: str) -> str:
        if not self.knows(language):
            near = ", ".join(get_close_matches(language, self._tokens, 5, 0.5))
            raise TrainingError(
                f"{self.name}: knows no language '{language}'{near and f' (its nearest codes: {near})'}; "
                "correct the code, or give every line its own translation"
            )
        return self._tokens[language]

    @cached_property
    def model(self) -> Any:
        with opening(self.name, "a translator"):
            model_class = getattr(transformers, _CLASSES[self.config.model_type])
            model = model_class.from_pretrained(self.name, dtype=torch.float32)
        # Greedy, as a pack is, whatever the publisher's settings say.
        model.generation_config = transformers.GenerationConfig(  # type: ignore[no-untyped-call]
            decoder_start_token_id=self.config.decoder_start_token_id,
            eos_token_id=self.tokenizer.eos_token_id,
            pad_token_id=self.tokenizer.pad_token_id,
        )
        return model.to(self._device)

    def translate(self, mandarin: Sequence[str], language: str) -> list[str]:
        tokenizer = self.tokenizer
        prompt = [self.config.decoder_start_token_id, tokenizer.convert_tokens_to_ids(self.token(language))]
        sources = [subwords.source(self.token("zh"), tokenizer.tokenize(text)) for text in mandarin]
        limits = [subwords.most_written(source) for source in sources]
        ids = {"input_ids": [tokenizer.convert_tokens_to_ids(source) for source in sources]}
        written = self.model.generate(
            **tokenizer.pad(ids, return_tensors="pt").to(self._device),
            decoder_input_ids=torch.tensor([prompt] * len(sources), device=self._device),
            max_new_tokens=max(limits),
        )
        # The rest of a batch must not decide where a loop is cut.
        rows = (row[len(prompt) :][:limit] for row, limit in zip(written.tolist(), limits, strict=True))
        return [
            subwords.joined(
                takewhile(subwords.END.__ne__, filter(None, tokenizer.convert_ids_to_tokens(row)))
            )
            for row in rows
        ]
