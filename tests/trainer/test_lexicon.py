from jiboo.ctc.lexicon import Lexicon, Spelt
from jiboo.recogniser import Character
from jiboo_trainer.lexicon import Vocabulary, clauses, write_lexicon
from jiboo_trainer.recipe import Text


def corpus(*lines, **settings):
    rows = [dict(zip(("text", "roman"), line.split("\t"), strict=True)) for line in lines]
    return Text(files="text.tsv", credit="", licence="", **settings), rows


def tokens(vocabulary, text, roman):
    return vocabulary.tokens(next(clauses(text, roman)))


def test_senses_are_tokens_and_regional_readings_are_not():
    dictionary = corpus("行路\tkiânn-lōo", "銀行\tgîn-hâng/gûn-hâng", dictionary=True)
    vocabulary = Vocabulary([dictionary, corpus("銀 行\tgin5 hang7", "𪜶\tin1")])
    assert tokens(vocabulary, "行", "kiânn") != tokens(vocabulary, "行", "hâng")
    assert tokens(vocabulary, "銀行", "gûn-hāng") == tokens(vocabulary, "銀行", "gîn-hâng")
    assert vocabulary.characters == sorted("行路銀𪜶")


def test_a_bad_clause_is_left_out_alone():
    kept = clauses("我們好，食飽", "guá-bûn hó, tsia̍h-pá")
    assert ["".join(each.character for each in clause) for clause in kept] == ["食飽"]
    assert not list(clauses("看 video", "khuànn video"))


def test_words_and_neutral_tones_come_back_as_the_dictionary_wrote_them(tmp_path):
    write_lexicon(Vocabulary([corpus("伊食飽矣\tI tsia̍h-pá--ah", dictionary=True)]), tmp_path / "lexicon.npz")
    lexicon = Lexicon(tmp_path / "lexicon.npz")
    entries = lexicon.entries
    spelt = {
        text: Spelt(Character(text, 0, 1, 1), token, roman)
        for index, token, roman in zip(entries.character, entries.token, lexicon.romans, strict=True)
        for text in lexicon.characters[index]
    }
    words = lexicon.words([spelt[text] for text in "伊食飽矣"])
    assert [(word.text, word.roman) for word in words] == [("伊", "i"), ("食飽", "tsia̍h-pá"), ("矣", "--ah")]
