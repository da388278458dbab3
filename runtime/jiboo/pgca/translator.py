"""A pack's translator, which gives the Mandarin guide in the model's other languages."""

from collections.abc import Callable

from jiboo.pack import Pack
from jiboo.pgca import subwords
from jiboo.workers import MOST_WORKERS, usable_cores

KIND = "translator-ct2"
ROLE = "guide_translator"
SENTENCEPIECE = "sentencepiece.model"  # M2M100's; the others have a TOKENIZER
TOKENIZER = "tokenizer.json"


class GuideTranslator:
    def __init__(self, pack: Pack) -> None:
        import ctranslate2

        component, folder = pack.component(ROLE), pack.path(ROLE).parent
        self._mandarin: str = component.settings["mandarin_token"]
        self._tokens = dict(zip(component.settings["languages"], component.settings["tokens"], strict=True))
        # On the processor: a GPU that works for ONNX Runtime may lack a library that CTranslate2 needs.
        threads = min(usable_cores(), MOST_WORKERS)
        self._model = ctranslate2.Translator(str(folder), inter_threads=threads, intra_threads=1)
        self._split: Callable[[str], list[str]]
        if f"{folder.name}/{SENTENCEPIECE}" in component.files:
            from sentencepiece import SentencePieceProcessor

            self._split = SentencePieceProcessor(
                model_proto=(folder / SENTENCEPIECE).read_bytes(), out_type=str
            ).encode
        else:
            from tokenizers import Tokenizer

            tokenizer = Tokenizer.from_buffer((folder / TOKENIZER).read_bytes())
            self._split = lambda text: tokenizer.encode(text, add_special_tokens=False).tokens

    def translate(self, mandarin: str) -> dict[str, str]:
        """By language."""
        source = subwords.source(self._mandarin, self._split(mandarin))
        results = self._model.translate_batch(
            [source] * len(self._tokens),
            [[token] for token in self._tokens.values()],
            beam_size=1,
            max_decoding_length=1 + subwords.most_written(source),
        )
        return {
            language: subwords.joined(result.hypotheses[0])
            for language, result in zip(self._tokens, results, strict=True)
        }
