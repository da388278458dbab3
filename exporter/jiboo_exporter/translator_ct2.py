"""M2M100, NLLB or SeamlessM4T's text half as int8 CTranslate2. All three are the same Transformer."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ctranslate2.converters.transformers import M2M100Loader

from jiboo.pack import Component
from jiboo.pgca.translator import KIND, ROLE, SENTENCEPIECE
from jiboo.recogniser import MANDARIN
from jiboo.whisper.engine import TOKENIZER, WEIGHTS
from jiboo_trainer.guides.translators import Translator


class _Loader(M2M100Loader):  # type: ignore[misc]
    def set_position_encodings(self, spec: Any, module: Any) -> None:
        # Positions count on from the padding token, which is 0 in SeamlessM4T and 1 in the others.
        spec.encodings = module.weights[module.padding_idx + 1 :]

    def get_vocabulary(self, model: Any, tokenizer: Any) -> list[str]:
        """One name for each row of the embeddings, which have more rows than the tokenizer has tokens."""
        names = tokenizer.convert_ids_to_tokens(list(range(model.config.vocab_size)))
        return [
            name if name and tokenizer.convert_tokens_to_ids(name) == row else f"<unused_{row}>"
            for row, name in enumerate(names)
        ]


def write(translator: Translator, languages: Sequence[str], pack: Path, licence: str) -> Component:
    model, tokenizer, folder = translator.model, translator.tokenizer, pack / ROLE
    spec = _Loader()(model if model.config.model_type == "m2m_100" else _as_m2m100(model), tokenizer)
    spec.validate()
    spec.optimize(quantization="int8")
    folder.mkdir()
    spec.save(str(folder))
    if hasattr(tokenizer, "sp_model"):
        (folder / SENTENCEPIECE).write_bytes(tokenizer.sp_model.serialized_model_proto())
    else:
        tokenizer.backend_tokenizer.save(str(folder / TOKENIZER), pretty=False)
    settings = {
        "mandarin_token": translator.token(MANDARIN),
        "languages": list(languages),
        "tokens": list(map(translator.token, languages)),
    }
    files = [f"{ROLE}/{path.name}" for path in folder.iterdir()]
    return Component.of(pack, f"{ROLE}/{WEIGHTS}", KIND, licence, settings, files)


def _as_m2m100(seamless: Any) -> SimpleNamespace:
    """Gives its parts M2M100's names too."""
    encoder, decoder = seamless.text_encoder, seamless.text_decoder
    for layer in (*encoder.layers, *decoder.layers):
        layer.fc1, layer.fc2, layer.final_layer_norm = layer.ffn.fc1, layer.ffn.fc2, layer.ffn_layer_norm
    for layer in decoder.layers:
        layer.encoder_attn, layer.encoder_attn_layer_norm = (
            layer.cross_attention,
            layer.cross_attention_layer_norm,
        )
    seamless.config.d_model = seamless.config.hidden_size
    halves = SimpleNamespace(encoder=encoder, decoder=decoder)
    return SimpleNamespace(config=seamless.config, model=halves, lm_head=seamless.lm_head)
