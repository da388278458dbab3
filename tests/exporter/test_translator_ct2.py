import pytest
from ctranslate2.specs.model_spec import LayerSpec

from jiboo.pack import Pack
from jiboo.pgca.translator import ROLE, GuideTranslator
from jiboo_exporter import translator_ct2
from jiboo_trainer.guides.translators import Translator

MANDARIN = ["想睡就去睡", "你好 ok", "他們今天很想去吃飯", "𪜶"]


@pytest.mark.parametrize("kind", ["m2m100", "nllb", "seamless", "seamless-v2"])
def test_a_pack_translates_as_training_did(tiny_translator, tmp_path, monkeypatch, kind):
    # A random model is never sure of a token, so int8's rounding would hide a real difference.
    optimize = LayerSpec.optimize
    monkeypatch.setattr(LayerSpec, "optimize", lambda spec, quantization: optimize(spec, "float32"))
    translator = Translator(tiny_translator(kind))
    expected = {language: translator.translate(MANDARIN, language) for language in ("es", "fr")}
    component = translator_ct2.write(translator, ["es", "fr"], tmp_path, "MIT")
    packed = GuideTranslator(Pack(tmp_path, "test", "nan", {ROLE: component}))
    translated = list(map(packed.translate, MANDARIN))
    assert {language: [each[language] for each in translated] for language in expected} == expected
    assert expected["es"] != expected["fr"]
