"""Each line's guide in every language: its own translations, and a translator's for the rest."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import torch

from jiboo.atomic import write_all
from jiboo_trainer.corpora.utterance import MANDARIN
from jiboo_trainer.guides.pretrained import TRANSLATOR, by_length, cache_folder, digest
from jiboo_trainer.guides.translators import Translator

_BATCH = 32
_SHARD = 256  # translations in a file: the most that an interruption loses

Line = Mapping[str, str]  # by language, as `Utterance.translations` is


class Translations:
    """With no `translator`, lines have only their own translations. One is opened only when it is needed."""

    def __init__(
        self,
        languages: Sequence[str],
        cache: Path,
        translator: str = TRANSLATOR,
        device: torch.device | str = "cpu",
    ) -> None:
        self._languages, self._name, self._device = languages, translator, device
        self._folders = {
            language: cache_folder(cache / "translations", translator, language)
            for language in languages
            if translator and language != MANDARIN
        }
        self._known: dict[str, dict[str, str]] = {language: {} for language in languages}

    @cached_property
    def _translator(self) -> Translator:
        return Translator(self._name, self._device)

    def missing(self, lines: Sequence[Line]) -> list[tuple[str, str]]:
        """The (language, Mandarin) that `guides` would translate. Refuses a language that it could not."""
        pairs = []
        for language, folder in self._folders.items():
            for path in sorted(folder.glob("*.json")):
                self._known[language] |= json.loads(path.read_bytes())
            wanted = {_mandarin(line) for line in lines if not line.get(language, "").strip()}
            if texts := wanted - self._known[language].keys() - {""}:
                self._translator.token(language)
                pairs += [(language, text) for text in sorted(texts)]
        return pairs

    def guides(self, lines: Sequence[Line], advance: Callable[[], object] = lambda: None) -> list[Line]:
        """Each line in all the languages, with "" for none. `advance` is called for each `missing` pair."""
        missing = self.missing(lines)
        for language, folder in self._folders.items():
            for shard in by_length((text for wanted, text in missing if wanted == language), _SHARD):
                done = {}
                for batch in by_length(shard, _BATCH):
                    for text, written in zip(batch, self._translator.translate(batch, language), strict=True):
                        done[text] = written
                        advance()
                write_all({folder / f"{digest(shard)}.json": json.dumps(done, ensure_ascii=False).encode()})
                self._known[language] |= done
        vars(self).pop("_translator", None)  # training needs its memory
        return [{language: self._guide(line, language) for language in self._languages} for line in lines]

    def _guide(self, line: Line, language: str) -> str:
        # A pack makes every guide from the Mandarin, so it never meets another language alone.
        if not (mandarin := _mandarin(line)):
            return ""
        return line.get(language, "").strip() or self._known[language].get(mandarin, "")


def _mandarin(line: Line) -> str:
    return line.get(MANDARIN, "").strip()
