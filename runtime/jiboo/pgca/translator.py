"""A pack's translator, which gives the Mandarin guide in the model's other languages."""

from collections.abc import Callable
from pathlib import Path

from tokenizers import Tokenizer

from jiboo.pack import Pack
from jiboo.pgca import subwords
from jiboo.whisper import engine

KIND = "translator-ct2"
ROLE = "guide_translator"
SENTENCEPIECE = "sentencepiece.model"  # M2M100's; the others have a tokenizer.json


class GuideTranslator:
    def __init__(self, pack: Pack) -> None:
        import ctranslate2

        component, folder = pack.component(ROLE), pack.path(ROLE).parent
        workers, cores = engine.threads()
        with engine.loading(pack.folder, "guide translator"):
            settings = component.settings
            self._mandarin: str = settings["mandarin_token"]
            self._tokens = dict(zip(settings["languages"], settings["tokens"], strict=True))
            self._split = _splitter(folder, f"{folder.name}/{SENTENCEPIECE}" in component.files)
            # On the processor: a GPU that works for ONNX Runtime may lack a library that CTranslate2 needs.
            self._model = ctranslate2.Translator(str(folder), inter_threads=workers, intra_threads=cores)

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


def _splitter(folder: Path, is_sentencepiece: bool) -> Callable[[str], list[str]]:
    if is_sentencepiece:
        from sentencepiece import SentencePieceProcessor

        processor = SentencePieceProcessor(model_proto=(folder / SENTENCEPIECE).read_bytes())
        return lambda text: list(processor.encode(text, out_type=str))
    tokenizer = Tokenizer.from_buffer((folder / engine.TOKENIZER).read_bytes())
    return lambda text: list(tokenizer.encode(text, add_special_tokens=False).tokens)
