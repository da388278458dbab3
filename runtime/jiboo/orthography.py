"""How a language is written: what counts as a letter, a word and a phoneme."""

import json
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import regex

from jiboo import syllabary
from jiboo.errors import JibooError, no_such

if TYPE_CHECKING:
    from jiboo.pack import Pack

FORMAT_VERSION = 1
ROLE, KIND = "orthography", "orthography-toml"  # in a pack's manifest
LARGEST_BYTES = 2**20
CLICK_LETTERS = "ʘǀǃǁǂ"
CLICK, CONSONANT, VOWEL, OTHER = "click", "consonant", "vowel", "other"

_FOLDER = Path(__file__).parent / "orthographies"
_BUILT_IN = {"dv": "dv", "div": "dv", "ngh": "ngh"}
_CODE = regex.compile(r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8})*")
# Languages, and in title case the scripts that a code such as pa-Arab may name.
_HAN = "zh zho cmn nan hak yue wuu gan hsn cdo cjy lzh Hani Hans Hant"
_UNSPACED = f"{_HAN} ja jpn th tha lo lao km khm my mya shn bo bod dz dzo Jpan Thai Laoo Khmr Mymr Tibt"
_RIGHT_TO_LEFT = (
    "ar ara arb ary arz apc acm he heb yi yid fa fas pes prs ur urd ps pus sd snd ug uig ks kas ckb pnb skr "
    "bal brh dv div syr aii nqo rhg Arab Hebr Thaa Syrc Nkoo Adlm Rohg"
)
_DOTLESS_I = "tr tur az aze"

_LETTER = r"\p{L}\p{M}\p{N}"
_JOINERS = "\u200c\u200d"
_OTHER_WIDTH = regex.compile(r"[\uff01-\uff9f]+")
_UNSEEN = regex.compile(rf"(?V1)[[\p{{Cf}}\p{{Variation_Selector}}\u0640]--[{_JOINERS}\u200b]]")
# A joiner changes the spelling between two letters of a script that joins them, and after a virama.
_IDLE_JOINER = regex.compile(
    rf"(?V1)(?<=\p{{ccc=9}})[{_JOINERS}](*SKIP)(*FAIL)"
    rf"|(?<=[[\p{{L}}\p{{M}}]--\p{{Latin}}])[{_JOINERS}](?=[\p{{L}}\p{{M}}])(*SKIP)(*FAIL)|[{_JOINERS}]"
)
_SOLID = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Tibetan}\p{Line_Break=SA}ー]"  # scripts without spaces
_NEEDLESS_SPACE = regex.compile(rf"(?<={_SOLID}\p{{M}}*) | (?={_SOLID})")
# In such a script, the least that can stand on its own: a letter with the signs that lean on it.
_CLUSTER = regex.compile(
    r"(?V1)[\p{Ps}\p{Pi}]*+(?:\p{Logical_Order_Exception}*"
    rf"(?={_SOLID})\X(?:(?<=\p{{InSC=Invisible_Stacker}})\X|[\p{{Line_Break=CJ}}々ะาๅๆະາໆ\p{{M}}]|\p{{L}}[ิุ]?์)*"
    rf"|[\S--{_SOLID}--\p{{Ps}}]+|\S)[\p{{P}}--\p{{Ps}}--\p{{Pi}}]*"
    r"|\S"
)
_VOWEL = regex.compile(
    r"[aeiouæøœɐɑɒɔəɘɛɜɞɤɨɪɯɵɶʉʊʌʏıαεηιουωаеиоуыэюяіє\u07a6-\u07af\u064b-\u0650"
    r"\p{InSC=Vowel}\p{InSC=Vowel_Dependent}\p{InSC=Vowel_Independent}]",
    regex.IGNORECASE,
)
_SYLLABIC = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Ethiopic}\p{Lm}\P{L}]")


class OrthographyError(JibooError):
    """A language's profile cannot be read."""


@dataclass(frozen=True)
class Orthography:
    code: str
    name: str
    spaced: bool = True  # words are parted by spaces
    right_to_left: bool = False
    han: bool = False
    lower_case: bool = True
    letters: str = ""  # signs that are letters here, though Unicode calls them punctuation or symbols
    within_words: str = "'-"  # signs that are kept between two letters
    drop: tuple[str, ...] = ()  # tone marks, brackets and tags, which go without leaving a gap
    stand_ins: Mapping[str, str] = field(default_factory=dict, hash=False)  # as typed, and as meant
    classes: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)  # and their phonemes
    syllables: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)  # for a lexicon

    @classmethod
    def read(cls, name: Path | str) -> Self:
        """A profile's file, or a language's code."""
        if isinstance(name, str) and _CODE.fullmatch(name):
            return cls.for_code(name)
        try:
            with Path(name).open("rb") as file:
                content = file.read(LARGEST_BYTES + 1)
            if len(content) > LARGEST_BYTES:
                raise ValueError("is over 1 MB, which is too large for an orthography")
            found = cls.from_settings(tomllib.loads(content.decode("utf-8-sig")))
            if not regex.fullmatch(r"(?a)[\w-]+", found.code):
                raise ValueError(f"{found.code[:40]!r} is no code for a language")
            return found
        except OSError as error:
            raise OrthographyError(
                f"{name}: {error.strerror}; give an orthography's file, or a language's code such as dv"
            ) from error
        except UnicodeDecodeError as error:
            raise OrthographyError(f"{name}: an orthography must be saved as UTF-8") from error
        except (ValueError, RecursionError) as error:
            raise OrthographyError(f"{name}: {error}") from error

    @classmethod
    def for_code(cls, code: str) -> Self:
        """The built-in profile, or else what the code tells of the writing."""
        language, script = _subtags(code)
        if language in _BUILT_IN and not script:
            return replace(cls.read(_FOLDER / f"{_BUILT_IN[language]}.toml"), code=code)
        return cls.from_settings({"code": code})

    @classmethod
    def of(cls, pack: "Pack") -> Self:
        return cls.read(pack.path(ROLE)) if ROLE in pack.components else cls.for_code(pack.language)

    @classmethod
    def from_settings(cls, own: Mapping[str, Any]) -> Self:
        """Raises ValueError with the cause."""
        settings, known = dict(own), [each.name for each in fields(cls)]
        if settings.pop("version", FORMAT_VERSION) != FORMAT_VERSION:
            raise ValueError(f"this release reads only orthographies with version = {FORMAT_VERSION}")
        if unknown := sorted(settings.keys() - known):
            raise ValueError(no_such("setting", unknown[0], known))
        if not isinstance(settings.get("code"), str) or not settings["code"]:
            raise ValueError('it needs the language\'s code, such as code = "dv"')
        settings = _defaults(settings["code"]) | settings
        settings["name"] = settings["name"] or settings["code"]
        return cls(**{name: _checked(name, value) for name, value in settings.items()})

    def settings(self) -> dict[str, Any]:
        """All of it as plain data, from which `from_settings` makes it again."""
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        plain: dict[str, Any] = json.loads(json.dumps({"version": FORMAT_VERSION, **own}))
        return plain

    def toml(self) -> str:
        """The text of a profile's file."""
        lines = []
        for name, value in self.settings().items():
            if isinstance(value, dict):
                lines += ["", f"[{name}]", *(f"{_toml(key)} = {_toml(each)}" for key, each in value.items())]
            else:
                lines.append(f"{name} = {_toml(value)}")
        return "\n".join(lines) + "\n"

    def normalise(self, text: str) -> str:
        """What is trained on and scored: letters alone, in NFC, with one space between words."""
        text = " ".join(self._word.findall(self._respelt(text)))
        return text if self.spaced else _NEEDLESS_SPACE.sub("", text)

    def _respelt(self, text: str) -> str:
        text = _OTHER_WIDTH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), _UNSEEN.sub("", text))
        apostrophe = "’" if "’" in self.letters + self.within_words else "'"
        text = text if "’" in "".join(self.stand_ins) else text.replace("’", apostrophe)  # which may stand in
        text = self._typed.sub(lambda found: self.stand_ins[found[0]], unicodedata.normalize("NFC", text))
        text = text.replace("’", apostrophe)
        text = self._dropped.sub("", unicodedata.normalize("NFD", text.lower() if self.lower_case else text))
        return unicodedata.normalize("NFC", _IDLE_JOINER.sub("", text))

    def words(self, text: str) -> list[str]:
        """As they are written. Without spaces, the smallest pieces between which a line may break."""
        return text.split() if self.spaced else _CLUSTER.findall(text)

    def join(self, words: Iterable[str]) -> str:
        text = " ".join(words)
        return text if self.spaced else _NEEDLESS_SPACE.sub("", text)

    def phonemes(self, text: str) -> list[str]:
        """From left to right, the longest that the profile lists, or else one letter with its marks."""
        return [found for word in self.normalise(text).split() for found in self._phoneme.findall(word)]

    def phoneme_class(self, phoneme: str) -> str:
        base = unicodedata.normalize("NFD", phoneme)
        bare = base[:1] + regex.sub(r"\p{M}", "", base[1:])
        if listed := self._class_of.get(phoneme) or self._class_of.get(bare):
            return listed
        if any(letter in CLICK_LETTERS for letter in base):
            return CLICK
        return VOWEL if _VOWEL.match(base) else OTHER if _SYLLABIC.match(base) else CONSONANT

    @cached_property
    def _class_of(self) -> dict[str, str]:
        return {each.removesuffix("$"): name for each, name in self._listed.items()}

    @cached_property
    def _typed(self) -> "regex.Pattern[str]":
        """No word ends in a click, so the ! after one is an exclamation mark."""
        letter = rf"(?=[\p{{L}}'’{regex.escape(self.letters)}])"
        return regex.compile(
            _any_of(
                {
                    typed: regex.escape(typed) + letter * meant.endswith(tuple(CLICK_LETTERS))
                    for typed, meant in self.stand_ins.items()
                }
            )
        )

    @cached_property
    def _dropped(self) -> "regex.Pattern[str]":
        drop = (unicodedata.normalize("NFD", each.lower() if self.lower_case else each) for each in self.drop)
        return regex.compile(_any_of({each: regex.escape(each) for each in drop}))

    @cached_property
    def _word(self) -> "regex.Pattern[str]":
        own = regex.escape(self.letters)
        part = rf"[\p{{L}}\p{{N}}{own}][{_LETTER}{_JOINERS}{own}]*"
        between = _any_of({sign: regex.escape(sign) for sign in self.within_words})
        return regex.compile(f"{part}(?:(?:{between}){part})*")

    @cached_property
    def _phoneme(self) -> "regex.Pattern[str]":
        listed = {
            each: regex.escape(each.removesuffix("$")) + "$" * each.endswith("$") for each in self._listed
        }
        signs = regex.escape("".join(each[0] for each in listed))
        # A vowel sign is a phoneme, though Unicode calls it a mark.
        marks = rf"(?:(?!{_VOWEL.pattern}{f'|[{signs}]' * bool(signs)})[\p{{M}}ʰʷʲˀˤː])*"
        return regex.compile(rf"(?:{_any_of(listed)}|[{_LETTER}{regex.escape(self.letters)}]){marks}")

    @cached_property
    def _listed(self) -> dict[str, str]:
        """Each phoneme as normalised text has it, with its class. A letter after it makes ! a click."""
        return {
            phoneme + "$" * each.endswith("$"): name
            for name, listed in self.classes.items()
            for each in listed
            if (phoneme := self._respelt(each.removesuffix("$") + "ʔ")[:-1])
        }


def _any_of(patterns: Mapping[str, str]) -> str:
    """The pattern of the longest text comes first."""
    return "|".join(patterns[text] for text in sorted(patterns, key=len, reverse=True)) or "(*FAIL)"


def _subtags(code: str) -> tuple[str, str]:
    """The language, and the script if it names one."""
    language, *rest = regex.split("[-_]", code)
    return language.lower(), next((part.title() for part in rest if len(part) == 4 and part.isalpha()), "")


def _defaults(code: str) -> dict[str, Any]:
    language, script = _subtags(code)
    writing = script or language
    return {
        "name": "",
        "spaced": writing not in _UNSPACED.split(),
        "right_to_left": writing in _RIGHT_TO_LEFT.split(),
        "han": writing in _HAN.split(),
        "stand_ins": {"I": "ı", "İ": "i"} if language in _DOTLESS_I.split() else {},
    }


def _checked(name: str, value: Any) -> Any:
    if name in ("spaced", "right_to_left", "han", "lower_case"):
        if not isinstance(value, bool):
            raise ValueError(f"{name} must be true or false")
        return value
    if name == "drop":
        return _texts(name, value)
    if name not in ("stand_ins", "classes", "syllables"):
        return _text(name, value)
    if not isinstance(value, dict) or "" in value:
        raise ValueError(f"{name} must be a table under [{name}], with a name before each =")
    if misplaced := value.keys() & {each.name for each in fields(Orthography)}:
        raise ValueError(f"{min(misplaced)} must stand above [{name}]")
    if name == "stand_ins":
        return {_text(name, typed): _text(f"the stand-in {typed}", meant) for typed, meant in value.items()}
    if name == "syllables":
        parts = {each: _texts(each, listed) for each, listed in value.items()}
        if parts:
            syllabary.romanisation(parts)
        return parts
    classes = {each: _texts(f"the class {each}", listed) for each, listed in value.items()}
    seen: dict[str, str] = {}
    for each, listed in classes.items():
        for phoneme in listed:
            if phoneme == "$" or seen.setdefault(phoneme, each) != each:
                raise ValueError(f"{phoneme} must be a phoneme of one class")
    return classes


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{name} must be text in quotes")
    return unicodedata.normalize("NFC", value)


def _texts(name: str, value: Any) -> tuple[str, ...]:
    """A list, or one text with spaces between its items."""
    items = value.split() if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) and item for item in items):
        raise ValueError(f"{name} must be text in quotes, with a space between its items")
    return tuple(_text(name, item) for item in items)


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
