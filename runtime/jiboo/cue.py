"""One finished subtitle."""

from dataclasses import dataclass

from jiboo.recogniser import Character

LOW_CONFIDENCE = 0.8  # below it, more than one character in five is likely to be wrong


@dataclass(frozen=True)
class Cue:
    start_ms: int
    end_ms: int
    text: str  # in the language spoken; empty for a guide line in which no speech was heard
    roman: str
    translation: str
    confidence: float
    characters: tuple[Character, ...]  # the spoken ones, so none for punctuation
    from_guide: bool  # whether `translation` is the guide's wording
    broken_rules: tuple[str, ...] = ()  # the rules of the profile that could not be met
    # With the repetitions and false starts that were cleaned from `text` and `roman`; empty if none were.
    verbatim_text: str = ""
    verbatim_roman: str = ""
    spoken_language: str = ""  # a code, if most of it was spoken in another than the file's own

    @property
    def is_own_translation(self) -> bool:
        """All of it was spoken in the translation's language, so its two lines are one.

        They may still differ, as a guide's or Whisper's wording does. What a person wrote is never hidden.
        """
        if not self.spoken_language or self.roman:
            return False
        text, translation = ("".join(filter(str.isalnum, each)) for each in (self.text, self.translation))
        return self.confidence < 1 or text == translation

    @property
    def needs_review(self) -> bool:
        return self.confidence < LOW_CONFIDENCE or not self.text or bool(self.broken_rules)
