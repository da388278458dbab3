"""A pack's text models, updated from their own arrays and an archive. The text that made them is not needed.

Subtitles say what the actors talk about, so their Mandarin is translated back into Hokkien for the language
model. Labels say how they really put it.
"""

import shutil
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np

from jiboo import ngram
from jiboo.ctc.speller import Speller
from jiboo.hokkien import HAN, join_roman
from jiboo.pack import Pack
from jiboo.recogniser import Character
from jiboo.translator import LONGEST_PHRASE, Translator
from jiboo_trainer import kneser_ney, lexicon
from jiboo_trainer.adapting.names import find_names
from jiboo_trainer.adapting.new_words import add_characters, add_words
from jiboo_trainer.corpora import Utterance
from jiboo_trainer.guide_table import update_guide_table
from jiboo_trainer.phrases import Phrase, PhraseTable, learn_phrases, usable
from jiboo_trainer.tables import read_tables
from jiboo_trainer.text_models import FILES, as_pack

DIALOGUE = "jiboo:dialogue.tsv"
EXPECTING = "expecting.npz"

# The archive's share of each model.
LANGUAGE_SHARES = (0.3, 0.15)  # from subtitles, and from labels
EXPECTING_SHARE = 0.7  # for labelling, where the language model may know what each line is about to say
MANDARIN_SHARE = 0.6
GUIDE_SHARE = 0.5
LABEL_DOUBT = 1.0  # taken from the score of a phrase that was learnt from a model's labels
REVIEWED_WEIGHT = 3.0  # of a line that a person has checked, beside 1 for a model's label

_NAME_SCORE = 1.5  # for each character of a name that translates as itself
_ORDER, _MOST_NEW_NGRAMS = 4, 400_000

Clause = tuple[int, ...]


def copy_texts(pack: Pack, folder: Path) -> None:
    for role, file in FILES.items():
        shutil.copyfile(pack.path(role), folder / file)


class Texts:
    def __init__(self, base: Pack, subtitles: Iterable[str], reviewed: Sequence[Utterance]) -> None:
        """None of the lines may be held out."""
        self._base, self._subtitles, self._reviewed = base, list(dict.fromkeys(subtitles)), reviewed

    @cached_property
    def _phrases(self) -> PhraseTable:
        return PhraseTable.load(self._base.path("translator"))

    @cached_property
    def names(self) -> dict[str, int]:
        return find_names(self._subtitles, self._phrases)

    def extend(self, folder: Path) -> None:
        """Write the base's models, with the names and with the characters that they and reviewers use."""
        copy_texts(self._base, folder)
        written = [*self.names, *("".join(HAN.findall(line.text)) for line in self._reviewed)]
        add_characters(self._base.path("lexicon"), written, folder / FILES["lexicon"])
        self._write_language(folder, Spelling(folder).vocabulary, [([], 1e-3)])
        spelling = Spelling(folder)
        add_words(folder / FILES["lexicon"], (word for name in self.names for word in spelling.read(name)))

    def back_translations(
        self, spelling: "Spelling", labels: Sequence[Utterance], scratch: Path
    ) -> list[Clause]:
        """The subtitles as they might have been said."""
        dialogue = [
            (row["text"], row["translation"]) for row in read_tables(Path(), DIALOGUE, "text", "translation")
        ]
        corpora = [(dialogue, 1.0), *self._pairs(labels, 0.5)]
        table = learn_phrases([([pair[::-1] for pair in pairs], weight) for pairs, weight in corpora])
        table = table.knowing([*self._phrases.alphabet, *"".join(self.names)]).adding(
            (phrase, score - LABEL_DOUBT) for phrase, score in self._phrases.inverted()
        )
        self._with_names(table._replace(questions=set()), 2).save(scratch)
        translator = Translator(scratch)
        scratch.unlink()
        return [clause for line in self._subtitles for clause in spelling.read(translator.translate(line))]

    def update(self, extended: Path, labels: Sequence[Utterance], folder: Path) -> None:
        """Write the models for a pack, and the language model that `expecting` names."""
        spelling = Spelling(extended)
        copy_texts(as_pack(extended), folder)
        guessed = self.back_translations(spelling, labels, folder / "backwards.npz")
        heard = [clause for line in labels for clause in spelling.tokens(line.text, line.roman)]
        checked = [clause for line in self._reviewed for clause in spelling.of(line)]
        said = [*dict.fromkeys(heard), *checked * round(REVIEWED_WEIGHT)]
        guessed = list(dict.fromkeys(guessed))
        corpora = [(guessed, LANGUAGE_SHARES[0]), (said, LANGUAGE_SHARES[1] * len(said) / (len(said) + 200))]
        self._write_language(folder, spelling.vocabulary, corpora)
        self._write_language(folder, spelling.vocabulary, [(guessed, EXPECTING_SHARE)], EXPECTING)
        pairs, guide = self._pairs(labels, 1), FILES["guide_table"]
        update_guide_table(extended / guide, pairs, spelling.characters, GUIDE_SHARE, folder / guide)
        self._translator(pairs).save(folder / FILES["translator"])

    def _pairs(self, labels: Sequence[Utterance], weight: float) -> list[tuple[list[Phrase], float]]:
        weighted = (labels, weight), (self._reviewed, weight * REVIEWED_WEIGHT)
        corpora = [([(e.text, e.translation) for e in lines if e.translation], w) for lines, w in weighted]
        return [(pairs, weight) for pairs, weight in corpora if pairs]

    def _translator(self, pairs: Sequence[tuple[list[Phrase], float]]) -> PhraseTable:
        table = self._phrases.learning(self._subtitles, MANDARIN_SHARE)
        if any(usable(each) for each, _ in pairs):
            learnt = learn_phrases(pairs)
            table = table.knowing(learnt.alphabet)
            table = table.adding((phrase, score - LABEL_DOUBT) for phrase, score in learnt.scores.items())
        return self._with_names(table, 1)

    def _with_names(self, table: PhraseTable, emphasis: float) -> PhraseTable:
        known = set(table.alphabet)
        names = (name for name in self.names if len(name) <= LONGEST_PHRASE and known.issuperset(name))
        return table.adding(((name, name), emphasis * _NAME_SCORE * (len(name) - 1)) for name in names)

    def _write_language(
        self,
        folder: Path,
        vocabulary: int,
        corpora: Sequence[tuple[Sequence[Clause], float]],
        file: str = FILES["language_model"],
    ) -> None:
        with np.load(self._base.path("language_model")) as arrays:
            base = ngram.from_arrays(arrays)
        share = sum(weight for _, weight in corpora)
        own = kneser_ney.estimate(corpora, vocabulary, _ORDER, _MOST_NEW_NGRAMS)
        mixed = kneser_ney.interpolated([(base, 1 - share), (own, share)], len(base.token) + _MOST_NEW_NGRAMS)
        np.savez_compressed(folder / file, allow_pickle=False, **ngram.to_arrays(mixed))


class Spelling:
    """From Hokkien text to the tokens of a folder of text models."""

    def __init__(self, folder: Path) -> None:
        self._speller = Speller(as_pack(folder))
        known = self._speller.lexicon
        self.characters, self.vocabulary = known.characters, int(known.entries.token.max()) + 1
        self._token = {
            (known.characters[character], roman): token
            for character, roman, token in zip(
                known.entries.character.tolist(),
                known.romans.tolist(),
                known.entries.token.tolist(),
                strict=True,
            )
        }

    def read(self, text: str) -> list[Clause]:
        """In its likeliest reading. A clause ends at anything that the lexicon lacks."""
        clauses = []
        for is_known, run in groupby(text, self._speller.lexicon.index.__contains__):
            if is_known and (characters := [Character(each, 0, 0, 1) for each in run]):
                words = self._speller.words(characters, [None] * len(characters))
                clauses += self.tokens("".join(w.text for w in words), join_roman(w.roman for w in words))
        return clauses

    def tokens(self, text: str, roman: str) -> list[Clause]:
        found = (
            tuple(self._token.get((each.character, each.syllable.marked), 0) for each in clause)
            for clause in lexicon.clauses(text, roman)
        )
        return [clause for clause in found if all(clause)]

    def of(self, line: Utterance) -> list[Clause]:
        return self.tokens(line.text, line.roman) or self.read(line.text)
