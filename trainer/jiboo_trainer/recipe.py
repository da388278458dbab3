"""A recipe: the TOML file that says what to learn from, and how."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationError, model_validator

from jiboo.ctc.search import Weights
from jiboo.errors import no_such
from jiboo.letters.decoder import Weights as LetterWeights
from jiboo_trainer.ctc_stage import CtcStage, HeadStage
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.letters.settings import LetterStage, PretrainingStage
from jiboo_trainer.separator.settings import SeparatorStage
from jiboo_trainer.stage import NAME, Section, Source, Speech, Stage, refuse_unknown
from jiboo_trainer.transfer.settings import Transfer
from jiboo_trainer.whisper.settings import PgcaStage, WhisperStage

BUILT_IN = Path(__file__).parent / "recipes"
KINDS: dict[str, type[Stage]] = {
    "ctc": CtcStage,
    "head": HeadStage,
    "whisper": WhisperStage,
    "pgca": PgcaStage,
    "separator": SeparatorStage,
    "letters": LetterStage,
    "pretraining": PretrainingStage,
}
# The settings that mean something only in Hokkien, and only in another language.
_OF_HOKKIEN = ("perturbation", "alignment", "shared_sounds")
_OF_OTHERS = ("aligner", "language_token")
_PLAINER = {  # than pydantic's words, by its type of error
    "tuple_type": "write it as a list, in square brackets",
    "string_pattern_mismatch": "it names a folder, so use only letters, digits, _ and -",
}


class Text(Source):
    # A dictionary decides which readings a character has, and other text is held to them.
    dictionary: bool = False
    running: bool = True  # sentences, not a list of words
    weight: float = Field(0, ge=0)  # of a language model of its own, beside 1 for that of all text
    translation_weight: float = Field(0, ge=0)  # of each line, in the guide table and the translator


def _of_its_kind(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    kind = str(given.get("kind", "ctc"))
    refuse_unknown([kind], KINDS, "kind of stage")
    refuse_unknown(given, KINDS[kind].model_fields, f"{kind} setting")
    return KINDS[kind].model_validate(given)


class Recipe(Section):
    version: Literal[1]
    name: str = Field(pattern=NAME)
    seed: int = Field(0, ge=0)
    notes: str = ""  # for the model card
    dev: str | None = None  # without one, some of each transcribed set is held out
    dev_share: float = Field(0.05, gt=0, le=0.5)
    language: str | None = None  # a code or an orthography's file; none for Hokkien in Han characters
    test: str | None = None  # speech that nothing is trained or tuned on
    test_share: float = Field(0, ge=0, le=0.5)  # held out for that, where the corpus has no test of its own
    transfer: Transfer = Transfer()
    ngram_order: int = Field(5, ge=2, le=8)
    ngram_unit: Literal["words", "letters"] | None = None  # for a letter model; words, if there are spaces
    ngrams: int = Field(700_000, gt=0)
    decoding: dict[str, float] = Field({})
    tune: bool = True  # a letter model's decoding weights, on dev
    speech: list[Speech] = Field([])
    background: list[Source] = Field([])
    text: list[Text] = Field([])  # without any, the starter pack's text models are used
    stage: list[Annotated[SerializeAsAny[Stage], BeforeValidator(_of_its_kind)]] = Field(min_length=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_language()
        refuse_unknown(
            self.decoding, (Weights if self.has_lexicon else LetterWeights)._fields, "decoding weight"
        )
        speech = {each.name: each for each in self.speech}
        folders = {stage.name.casefold() for stage in self.stage}
        if len(speech) < len(self.speech) or len(folders) < len(self.stage):
            raise ValueError("two speech sets or two stages have the same name")
        if self.text and not self.language and not any(text.translation_weight for text in self.text):
            raise ValueError("no text has a translation_weight, so there is nothing to learn Mandarin from")
        earlier: dict[str, Stage] = {}
        for stage in self.stage:
            refuse_unknown(stage.shares, speech, "speech set")
            refuse_unknown((name for name in stage.models() if name in self.stages), earlier, "earlier stage")
            stage.check(earlier, speech)
            earlier[stage.name] = stage
        return self

    def _check_language(self) -> None:
        """Hokkien's models are tied to its sounds and characters, and the others to an orthography."""
        named = "; give the recipe a `language`, or name one with --target"
        for stage in self.stage:
            given = [key for key in (*_OF_HOKKIEN, *_OF_OTHERS) if getattr(stage, key, None)]
            sets = [each for each in self.speech if each.name in stage.shares]
            if not self.language:
                if stage.kind == "letters" or any(each.language for each in sets):
                    raise ValueError(f"stage '{stage.name}' needs to know what language it writes{named}")
                if getattr(stage, "best_by", "cer") == "wer" or set(given) & set(_OF_OTHERS):
                    raise ValueError(f"stage '{stage.name}' has settings for a language with words{named}")
            elif stage.kind in ("separator", "head"):
                raise ValueError(f"stage '{stage.name}' is measured on Hokkien, so leave out `language`")
            elif self.has_lexicon:
                if stage.kind != "ctc" or any(self.language_of(each) != self.language for each in sets):
                    raise ValueError(
                        f"stage '{stage.name}' cannot share a recipe with another language's lexicon"
                    )
                if not self.text:
                    raise ValueError(
                        f"stage '{stage.name}' needs a lexicon under [[text]], or kind = 'letters'"
                    )
            elif stage.kind == "pgca":
                raise ValueError(f"stage '{stage.name}' writes only Hokkien; use a letters or whisper stage")
            elif hokkien := [key for key in given if key in _OF_HOKKIEN]:
                raise ValueError(f"stage '{stage.name}' cannot use {hokkien[0]}, which is for Hokkien")
            elif stage.kind != "pretraining" and any(each.kind != "transcribed" for each in sets):
                raise ValueError(f"stage '{stage.name}' learns only from speech of the kind 'transcribed'")

    @property
    def has_lexicon(self) -> bool:
        """Whether it writes Han characters by their syllables, as for Hokkien."""
        return not self.language or any(stage.kind == "ctc" for stage in self.stage)

    @property
    def hears_mandarin(self) -> bool:
        return any(each.kind == "mandarin" for each in self.used_speech)

    def language_of(self, speech: Speech) -> str | None:
        return speech.language or self.language

    def written_by(self, stage: Stage) -> str | None:
        """The language that a stage is measured in: the recipe's, unless it learns only others."""
        languages = [self.language_of(each) for each in self.speech if each.name in stage.shares]
        return self.language if self.language in languages or not languages else languages[0]

    @property
    def stages(self) -> dict[str, Stage]:
        return {stage.name: stage for stage in self.stage}

    def lineage(self, *names: str) -> list[Stage]:
        """The stages named and all that they need, in the recipe's order."""
        needed = set(names)
        for stage in reversed(self.stage):
            if stage.name in needed:
                needed.update(stage.models())
        return [stage for stage in self.stage if stage.name in needed]

    def holds_out(self, speech: Speech) -> bool:
        """Whether part of the set is the dev set."""
        has_dev = self.dev is not None and self.language_of(speech) == self.language
        return not has_dev and speech.kind in ("transcribed", "sentences")

    @property
    def used_speech(self) -> list[Speech]:
        return [each for each in self.speech if any(each in s.reads(self.speech) for s in self.stage)]

    @property
    def target_speech(self) -> list[Speech]:
        """What is learnt of the recipe's own language."""
        return [each for each in self.used_speech if self.language_of(each) == self.language]

    @property
    def weights(self) -> Weights:
        return Weights(**self.decoding)

    @property
    def letter_weights(self) -> LetterWeights:
        given = LetterWeights()._asdict() | self.decoding
        return LetterWeights(max(round(given.pop("beam")), 1), **given)


def find_recipe(name: str, beside: Path = Path()) -> Path:
    built_in = {path.stem: path for path in BUILT_IN.glob("*.toml")}
    if name in built_in:
        return built_in[name]
    if not (beside / name).is_file():
        raise TrainingError(
            f"{beside / name}: no such recipe file; built in are {', '.join(sorted(built_in))}"
        )
    return beside / name


def _settings(path: Path, within: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A recipe that `extends` another adds to its sources and replaces its other settings."""
    if path.resolve() in within:
        raise TrainingError(f"{path}: extends itself")
    try:
        given = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise TrainingError(f"{path}: not UTF-8; save it as UTF-8") from error
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise TrainingError(f"{path}: {error}") from error
    if "extends" not in given:
        return given
    inherited = _settings(find_recipe(str(given.pop("extends")), path.parent), (*within, path.resolve()))
    inherited.pop("notes", None)  # they describe the other recipe's pack
    for key in ("speech", "background", "text"):
        if isinstance(given.get(key), list) and isinstance(inherited.get(key), list):
            given[key] = inherited[key] + given[key]
    for key in ("speech", "stage"):
        if isinstance(given.get(key), dict):
            given[key] = _changed(inherited.get(key, []), given[key], key, path)
    if isinstance(given.get("transfer"), dict) and isinstance(inherited.get("transfer"), dict):
        given["transfer"] = inherited["transfer"] | given["transfer"]
    return inherited | given


def overridden(settings: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A new setting also takes the place of the one that says the same in other terms."""
    for terms in ({"steps", "epochs"}, {"evaluations", "evaluate_every"}):
        if terms & changes.keys():
            settings = {key: value for key, value in settings.items() if key not in terms}
    return settings | changes


def _changed(inherited: Any, changes: dict[str, Any], what: str, path: Path) -> Any:
    """`[stage.NAME]` changes single settings of an inherited stage or, with a new name, adds one."""
    if not isinstance(inherited, list) or not all(isinstance(each, dict) for each in inherited):
        return inherited  # which validation refuses
    sections = list(inherited)
    names = [str(each.get("name")) for each in sections]
    for name, settings in changes.items():
        if not isinstance(settings, dict):
            raise TrainingError(f"{path}: write [[{what}]] for a new section, or [{what}.NAME] to change one")
        if name in names:
            sections[names.index(name)] = overridden(sections[names.index(name)], settings)
        elif settings.keys() & {"base", "files"}:
            sections.append({"name": name} | settings)
        else:
            raise TrainingError(f"{path}: {no_such(what, name, names)}")
    return sections


def read_recipe(path: Path) -> Recipe:
    return validated(_settings(path), path)


def validated(settings: dict[str, Any], path: Path | str) -> Recipe:
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1) if isinstance(part, int) else part for part in first["loc"])
        cause = _PLAINER.get(first["type"], first["msg"].removeprefix("Value error, "))
        raise TrainingError(": ".join(filter(None, [str(path), place, cause]))) from error
