"""Writes down a piece of speech while reading its guide."""

from collections.abc import Mapping

import numpy as np
from tokenizers import Tokenizer

from jiboo.ctc.emissions import frames_for, model_input
from jiboo.pack import Pack
from jiboo.pgca import explanation, translator
from jiboo.pgca.explanation import FEED_FORWARD, Explanation
from jiboo.pgca.networks import FRAMES, READER_TOKENIZER, TOKENIZER, Arrays, Networks, Settings
from jiboo.pgca.search import Found, Ints, most_tokens, search
from jiboo.recogniser import MANDARIN, Floats
from jiboo.whisper import engine
from jiboo.whisper.writer import Writing

_MOST_CHARACTERS = 4096  # of a guide; far more than BERT has room for, and quick to divide


class PgcaWriter:
    takes_guide = True

    def __init__(self, pack: Pack, networks: Networks) -> None:
        self._settings, self._networks = Settings.of(pack), networks
        self.longest_ms, self.padded = self._settings.longest_ms, self._settings.padded
        with engine.loading(pack.folder, "tokenizer"):
            self._tokenizer = Tokenizer.from_buffer((pack.folder / TOKENIZER).read_bytes())
            self._guide_tokenizer = Tokenizer.from_buffer((pack.folder / READER_TOKENIZER).read_bytes())
        self._banned = np.array(
            list(self._tokenizer.get_added_tokens_decoder().keys() - {self._settings.end})
        )
        self._translator = translator.GuideTranslator(pack) if translator.ROLE in pack.components else None
        self._unguided = self._read("")

    def guides(self, mandarin: str) -> dict[str, str]:
        """In each of the model's languages, with "" for none."""
        mandarin = " ".join(mandarin[:_MOST_CHARACTERS].split())
        texts = self._translator.translate(mandarin) if self._translator and mandarin else {}
        return {
            language: {**texts, MANDARIN: mandarin}.get(language, "") for language in self._settings.languages
        }

    def write(self, samples: Floats, guide: str) -> Writing:
        found = self._search(samples, self.remember(samples, self.guides(guide)))
        return Writing(self._tokenizer.decode(list(found.tokens)).strip(), found.score)

    def explain(self, samples: Floats, guide: str) -> Explanation:
        settings, guides = self._settings, self.guides(guide)
        memory = self.remember(samples, guides)
        tokens = list(self._search(samples, memory).tokens)
        steps = Steps(settings, self._networks, memory)
        steps(np.array([settings.prompt + tokens], np.int64), np.zeros(1, np.int64))
        choosing = slice(len(settings.prompt) - 1, -1)  # a token is chosen one place before it is read

        names = [*settings.languages, FEED_FORWARD]
        gates = dict(zip(names, map(list, zip(*settings.gates, strict=True)), strict=True))
        characters, shares = explanation.characters(self._tokenizer, tokens)
        told = Explanation(self._tokenizer.decode(tokens).strip(), gates, characters, {}, {})
        for (language, text), attention in zip(
            guides.items(), zip(*steps.attention, strict=True), strict=True
        ):
            if text:
                told.tokens[language], joined = explanation.words(text, self._guide_tokenizer.encode(text))
                weights = explanation.gated(np.stack(attention, 2)[0, :, choosing], gates[language])
                told.weights[language] = (shares @ weights @ joined).tolist()
        return told

    def remember(self, samples: Floats, guides: Mapping[str, str]) -> Arrays:
        """The keys and values of the audio and the guides, which every step reads."""
        frames = FRAMES[-1] if self.padded else frames_for(len(samples))
        mel = model_input(samples, self._settings.bands, frames)
        states = [self._read(text) if text else self._unguided for text in guides.values()]
        return self._networks.encoder([mel[None].astype(self._unguided.dtype), *states])

    def _read(self, text: str) -> Floats:
        return self._networks.reader([np.array([self._guide_tokenizer.encode(text).ids], np.int64)])[0]

    def _search(self, samples: Floats, memory: Arrays) -> Found:
        settings = self._settings
        limit = most_tokens(len(samples), settings.positions - len(settings.prompt))
        steps = Steps(settings, self._networks, memory)
        return search(steps, settings.prompt, settings.end, [limit], settings.beam, self._banned)[0]


class Steps:
    """The decoder and its key-value cache, for one piece. The beam's rows all share one memory."""

    def __init__(self, settings: Settings, networks: Networks, memory: Arrays) -> None:
        self._decoder, self._memory = networks.decoder, networks.settle(memory)
        empty = np.zeros((1, settings.heads, 0, settings.head_width), memory[0].dtype)
        self._cache = [empty] * (2 * len(settings.gates))
        self.attention: list[Arrays] = []  # for each token that was read, and each language

    def __call__(self, tokens: Ints, parents: Ints) -> Floats:
        cache = [kept[parents] for kept in self._cache]
        # One at a time, since int8 takes its scale from all that it is given, and a first token is extreme.
        for column in tokens.T:
            logits, *rest = self._decoder([np.ascontiguousarray(column[:, None]), *cache, *self._memory])
            cache = rest[: len(cache)]
            self.attention.append(rest[len(cache) :])
        self._cache = cache
        return logits
