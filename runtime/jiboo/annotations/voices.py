"""Which tiers hold what each speaker said, told by their names and by how they hang together."""

import re
import unicodedata
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from jiboo.annotations.tiers import Annotation, AnnotationFile, Kind, Tier, Timeline

# As Jiboo names them. Another program's words are read, but never written.
TEXT, ROMAN, TRANSLATION = "text", "roman", "translation"
WORDS, STATUS, THEIR_WORDS = "aligned-words", "jiboo-status", "words"
_OTHER = "other"

# The first role with a word of a tier's name is the tier's.
_NAMES = {
    _OTHER: "ref id segnum title phone phones phoneme phonemes phon ph segment segments mb morph morphemes "
    "gl gloss ge ps pos syllable syllables syll note notes comment comments gesture gestures gaze pitch tone "
    "tones noise events pause pauses silences",
    THEIR_WORDS: "word words wd tokens 詞",
    TRANSLATION: "ft fte translation translations free gls english mandarin 華語 翻譯 中文",
    ROMAN: "roman romanisation romanization tailo tâi poj 台羅 臺羅 羅馬字",
    TEXT: "tx txt text transcription transcriptions transcript trs orth ortho orthography orthographic utt "
    "utterance utterances sentence sentences phrase phrases ipu ipus speech hokkien 漢字 台語 臺語",
}
_LANE = re.compile(r" (\d+)$")
_PAUSES = ("<p:>", "<p>", "<sil>", "sil", "sp", "#")


@dataclass(eq=False)
class Voice:
    """The tiers of one speaker. The text may hang on another tier, the host, which has the times."""

    speaker: str
    host: Tier
    tiers: dict[str, Tier] = field(default_factory=dict)  # by role


@dataclass(eq=False)
class Turn:
    """One stretch of speech."""

    voice: Voice
    host: Annotation

    def on(self, tier: Tier) -> list[Annotation]:
        if tier is self.voice.host:
            return [self.host]
        return [child for each in self.on(tier.parent) for child in each.on(tier)] if tier.parent else []

    def says(self, role: str) -> str:
        tier = self.voice.tiers.get(role)
        return next((each.text for each in self.on(tier)), "") if tier else ""

    def is_speech(self, offset_ms: int) -> bool:
        """Not a label for silence, as some corpora have, nor outside the recording."""
        is_heard = self.host.end_ms > max(0, -offset_ms, self.host.start_ms)
        return is_heard and self.says(TEXT).strip() not in _PAUSES

    def digest(self) -> str:
        said = (self.says(role) for role in (TEXT, ROMAN, TRANSLATION, STATUS))
        whole = "\0".join([str(self.host.start_ms), str(self.host.end_ms), self.voice.speaker, *said])
        return f"{zlib.crc32(whole.encode()):x}"


def turns(voices: Collection[Voice]) -> list[Turn]:
    """In order of time, with the pauses."""
    every = (Turn(voice, host) for voice in voices for host in voice.host.annotations)
    return sorted(every, key=lambda turn: turn.host.start_ms)


def base_name(tier: Tier) -> str:
    """Without the speaker."""
    base = tier.name.partition("@")[0] if "@" in tier.name else tier.name.rpartition(" - ")[2]
    return re.sub(rf"^{re.escape(tier.speaker)}[ _-]|[ _-]{re.escape(tier.speaker)}$", "", base)


def lane_of(tier: Tier) -> str:
    """The number after the name of a speaker's second tier of a kind."""
    return found[0] if (found := _LANE.search(base_name(tier))) and role_of(tier) else ""


def role_of(tier: Tier) -> str | None:
    base = unicodedata.normalize("NFC", base_name(tier)).lower()
    if (own := _LANE.sub("", base)) in (WORDS, STATUS):
        return own
    words = set(re.findall(r"[^\W\d_]+", base))
    return next((role for role, names in _NAMES.items() if words.intersection(names.split())), None)


def _host(tier: Tier) -> Tier:
    return _host(tier.parent) if tier.parent and tier.kind is Kind.ASSOCIATED else tier


def _speaker(tier: Tier) -> str:
    named = tier.name.partition("@")[2] or tier.name.rpartition(" - ")[0]
    return tier.speaker or named.strip() or (_speaker(tier.parent) if tier.parent else "")


def can_be_text(tier: Tier) -> bool:
    return _host(tier).kind in (Kind.FREE, Kind.INCLUDED, Kind.TILED)


def text_tiers(file: AnnotationFile) -> list[Tier]:
    """Those named as text, and for any other speaker the fullest tier whose name says nothing."""
    usable = list(filter(can_be_text, file.tiers))
    chosen: dict[Tier, Tier] = {}  # by host
    for tier in sorted(usable, key=lambda tier: not tier.annotations):
        if role_of(tier) == TEXT and not any(above in chosen for above in _above(_host(tier))):
            chosen.setdefault(_host(tier), tier)
    is_named, heard = bool(chosen), set(map(_speaker, chosen.values()))
    unnamed = (tier for tier in usable if not tier.parent and not role_of(tier) and tier not in chosen)
    for tier in sorted(unnamed, key=lambda tier: -len(tier.annotations)):
        if speaker := _speaker(tier):
            is_new = speaker not in heard
        else:  # then the tier may well be named after its speaker
            is_new = not is_named and not any(_repeats(tier, other) for other in chosen)
        if is_new and (tier.annotations or not chosen):
            chosen[tier] = tier
            heard.add(speaker)
    found = set(chosen.values()) or {tier for tier in usable if role_of(tier) == THEIR_WORDS}
    return [tier for tier in usable if tier in found] or usable[:1]


def _above(tier: Tier) -> Iterator[Tier]:
    while tier.parent:
        yield (tier := tier.parent)


def _repeats(tier: Tier, other: Tier) -> bool:
    """Whether it is a second line for the same speech, as a translation is."""
    starts = {each.start_ms for each in other.annotations}
    return 2 * sum(each.start_ms in starts for each in tier.annotations) > len(tier.annotations)


def voices_of(file: AnnotationFile, names: Collection[str]) -> list[Voice]:
    """`names` are those of the tiers with the text. To be called once for a file."""
    texts = {_host(tier): tier for tier in reversed(file.tiers) if tier.name in names and can_be_text(tier)}
    voices, unnamed = [], sum(not role_of(text) for text in texts.values())
    for host, text in reversed(texts.items()):
        is_plain = len(_LANE.sub("", text.name).replace("_", " ").split()) == 1
        is_a_name = unnamed > 1 if not role_of(text) else len(texts) > 1 and not is_plain
        voices.append(Voice(_speaker(text) or text.name * is_a_name, host, {TEXT: text}))
    for voice in voices:
        for tier in file.tiers:
            role = role_of(tier)
            if role and role != _OTHER and role not in voice.tiers and tier not in texts.values():
                if file.has_hierarchy:
                    is_its = _hangs_on(tier, voice, role)
                else:
                    is_its = _goes_with(tier, voice, len(voices) == 1)
                if is_its:
                    voice.tiers[role] = tier
        if not file.has_hierarchy:
            _link(voice)
    return voices


def _hangs_on(tier: Tier, voice: Voice, role: str) -> bool:
    if role in (WORDS, THEIR_WORDS):
        return tier.kind.is_timed and tier.parent is voice.host
    return tier.kind is Kind.ASSOCIATED and _host(tier) is voice.host


def _goes_with(tier: Tier, voice: Voice, is_alone: bool) -> bool:
    is_free = tier.kind is Kind.FREE and lane_of(tier) == lane_of(voice.host)
    return is_free and (_speaker(tier) == voice.speaker or (is_alone and not _speaker(tier)))


def _link(voice: Voice) -> None:
    """Praat knows of no dependence, so intervals belong together by their times."""
    hosts = Timeline(voice.host.annotations)
    for role, tier in sorted(voice.tiers.items(), key=lambda pair: pair[0] != STATUS):
        if role not in (TEXT, THEIR_WORDS):
            tier.parent, tier.kind = voice.host, Kind.INCLUDED if role == WORDS else Kind.ASSOCIATED
            for each in tier.annotations:
                if role == STATUS and not hosts.during(each.start_ms, each.end_ms):  # waiting to be typed
                    hosts.add(blank := voice.host.add(each.start_ms, each.end_ms, ""))
                    blank.id = each.id
                host = hosts.at(each.middle_ms)
                if role == STATUS and not host:
                    host = hosts.during(each.start_ms, each.end_ms)[0]
                each.attach(host if host and (role == WORDS or not host.on(tier)) else None)
