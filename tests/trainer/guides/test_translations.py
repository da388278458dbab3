import pytest

from jiboo_trainer.errors import TrainingError
from jiboo_trainer.guides import translations as module
from jiboo_trainer.guides.translations import Translations
from jiboo_trainer.guides.translators import Translator

MANDARIN = ["想睡就去睡", "你好", "他們今天很想去吃飯"]
LINES = [{"zh": text} for text in MANDARIN]


@pytest.mark.parametrize(
    ("kind", "source", "target", "own_code"),
    [
        ("m2m100", "zh", "es", "tl"),
        ("nllb", "zho_Hant", "spa_Latn", "tgl_Latn"),
        ("seamless", "cmn_Hant", "spa", "tgl"),
        ("seamless-v2", "cmn_Hant", "spa", "tgl"),
    ],
)
def test_a_batch_is_translated_as_transformers_translates_each_line(
    tiny_translator, kind, source, target, own_code
):
    translator = Translator(tiny_translator(kind))
    tokenizer, translated = translator.tokenizer, translator.translate(MANDARIN, "es")
    tokenizer.src_lang = source
    first = tokenizer.convert_tokens_to_ids(target if kind == "nllb" else f"__{target}__")
    for text, translation in zip(MANDARIN, translated, strict=True):
        read = tokenizer(text, return_tensors="pt")
        most = 2 * read.input_ids.shape[1] + 9
        [written] = translator.model.generate(**read, forced_bos_token_id=first, max_new_tokens=most)
        assert translation.split() == tokenizer.decode(written[2:], skip_special_tokens=True).split()
    assert len(set(translated) - {""}) == len(MANDARIN)
    assert translator.knows(own_code)


def test_own_translations_come_first_and_no_mandarin_means_no_guide(tiny_translator, tmp_path):
    lines = [{"zh": "你好", "es": "hola"}, {"zh": " 你好 ", "es": " "}, {"es": "hola"}, {}]
    name = tiny_translator("m2m100")
    [made] = Translator(name).translate(["你好"], "es")
    assert Translations(["zh", "es"], tmp_path, name).guides(lines) == [
        {"zh": "你好", "es": "hola"},
        {"zh": "你好", "es": made},
        {"zh": "", "es": ""},
        {"zh": "", "es": ""},
    ]


def test_no_translator_is_opened_unless_one_is_needed(tmp_path):
    lines = [{"zh": "你好", "hak": "ngi ho"}]
    assert Translations(["zh", "hak"], tmp_path, str(tmp_path / "absent")).guides(lines) == lines
    assert Translations(["hak"], tmp_path, "").guides([*lines, *LINES[:1]]) == [
        {"hak": "ngi ho"},
        {"hak": ""},
    ]


def test_each_line_is_translated_once_despite_an_interruption(tiny_translator, tmp_path, monkeypatch):
    def translations(cache=tmp_path):
        return Translations(["es", "fr"], cache, tiny_translator("m2m100"))

    monkeypatch.setattr(module, "_SHARD", 2)
    expected = translations(tmp_path / "elsewhere").guides(LINES * 2)
    with pytest.raises(StopIteration):
        translations().guides(LINES * 2, iter(range(4)).__next__)
    assert translations().missing(LINES) == [("fr", text) for text in sorted(MANDARIN)]
    assert translations().guides(LINES * 2) == expected
    monkeypatch.setattr(module, "Translator", None)
    assert translations().guides(LINES * 2) == expected


def test_an_unknown_language_or_model_is_refused_before_any_work(tiny_translator, tiny_bert, tmp_path):
    with pytest.raises(TrainingError, match=r"knows no language 'tgl' \(its nearest codes: .*tgl_Latn"):
        Translations(["es", "tgl"], tmp_path, tiny_translator("nllb")).guides(LINES)
    with pytest.raises(TrainingError, match="it is a bert model"):
        Translations(["es"], tmp_path, tiny_bert).guides(LINES)
    assert not list(tmp_path.iterdir())
