"""Brings a file's tiers into line with the cues, and touches nothing that they do not differ in."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from jiboo.annotations import dependents
from jiboo.annotations.status import Status
from jiboo.annotations.tiers import Annotation, AnnotationFile, Kind, Tier, Timeline, by_start
from jiboo.annotations.voices import (
    ROMAN,
    STATUS,
    TEXT,
    THEIR_WORDS,
    TRANSLATION,
    WORDS,
    Turn,
    Voice,
    base_name,
    lane_of,
    turns,
)
from jiboo.annotations.words import Timed
from jiboo.provenance import DICTIONARY_TONES
from jiboo.scoring import letters


class Said(NamedTuple):
    """A turn as it should be."""

    keys: Sequence[str]  # the id of its annotation, if it has one, and of any that were merged into it
    start_ms: int
    end_ms: int
    speaker: str
    texts: Mapping[str, str]  # by role
    status: Status
    words: Callable[[], list[Timed]]


class _Was(NamedTuple):
    start_ms: int
    end_ms: int
    text: str


class Correction:
    def __init__(
        self, file: AnnotationFile, voices: list[Voice], languages: Mapping[str, str], offset_ms: int
    ) -> None:
        """`languages` has a code for each role, for the tiers that are added."""
        self._file, self.voices, self._languages = file, voices, languages
        self._is_ours = all(STATUS in voice.tiers for voice in voices)
        every = turns(voices)
        self._pauses = [turn for turn in every if not turn.is_speech(offset_ms)]
        self._old = {turn.host.id: turn for turn in every if turn.is_speech(offset_ms)}
        self._earliest_ms = max(0, -offset_ms)
        self._was = {turn: _Was(*_times(turn.host), turn.says(TEXT)) for turn in self._old.values()}
        self._placed: defaultdict[Voice, Timeline] = defaultdict(lambda: Timeline(()))
        self._moved: dict[Annotation, Turn] = {}  # by their hosts, those that are new or have new times

    def apply(self, wanted: Sequence[Said]) -> list[Turn]:
        """The turn for each. What is in place stays there, and what would overlap it gets another tier."""
        found = [self._old.pop(said.keys[0], None) if said.keys else None for said in wanted]
        for said, turn in zip(wanted, found, strict=True):
            if turn and self._is_in_place(turn, said):
                self._placed[turn.voice].add(turn.host)
        placed = [
            turn if turn and self._is_in_place(turn, said) else self._place(said, turn)
            for said, turn in zip(wanted, found, strict=True)
        ]
        texts = {turn: said.texts[TEXT] for turn, said in zip(placed, wanted, strict=True)}
        heirs = {key: turn for turn, said in zip(placed, wanted, strict=True) for key in said.keys[1:]}
        for key, gone in self._old.items():
            self._dispose(gone, heirs.get(key) or self._grown_over(gone, texts))
        for turn in self._moved.values():
            self._hand_over(turn, texts)
        for turn in self._pauses:
            self._give_way(turn)
        for host in self._moved:
            dependents.contain(host)
        for turn, said in zip(placed, wanted, strict=True):
            self._write(turn, said)
        for voice in self.voices:
            if voice.host.kind is Kind.TILED and voice.host.parent and (self._moved or self._old):
                _tile(voice.host, voice.host.parent)
        return placed

    def _is_in_place(self, turn: Turn, said: Said) -> bool:
        times = max(turn.host.start_ms, self._earliest_ms), turn.host.end_ms
        return (*times, turn.voice.speaker) == (said.start_ms, said.end_ms, said.speaker)

    def _place(self, said: Said, turn: Turn | None) -> Turn:
        speaker = said.speaker
        if not (speaker or turn or self._is_ours) and len({voice.speaker for voice in self.voices}) == 1:
            speaker = self.voices[0].speaker
        own = [voice for voice in self.voices if voice.speaker == speaker]
        choices = sorted(own, key=lambda voice: not turn or voice is not turn.voice)
        voice = next((voice for voice in choices if self._has_room(voice, said)), None) or self._new_voice(
            speaker, turn.voice if turn else next(iter(own or self.voices), None)
        )
        if turn:
            dependents.retime(turn.host, said.start_ms, said.end_ms)
            self._move(turn, voice)
        else:
            turn = Turn(voice, voice.host.add(said.start_ms, said.end_ms, ""))
        turn.host.attach(_parent(voice, said))
        self._placed[voice].add(turn.host)
        self._moved[turn.host] = turn
        return turn

    def _has_room(self, voice: Voice, said: Said) -> bool:
        is_free = not self._placed[voice].during(said.start_ms, said.end_ms)
        return is_free and (not voice.host.parent or _parent(voice, said) is not None)

    def _new_voice(self, speaker: str, like: Voice | None) -> Voice:
        def copied(tier: Tier) -> Tier:
            return self._twin(tier, copied(tier.parent), voice) if tier.parent and tier is not top else host

        base = _base(like.host, like.speaker) if like else TEXT
        lane = 1 + sum(voice.speaker == speaker for voice in self.voices)
        name = _named(f"{base} {lane}" if lane > 1 else base, speaker)
        host = self._file.add(Tier(name, speaker, like=like.host if like else None))
        self.voices.append(voice := Voice(speaker, host, {TEXT: host}))
        if like:
            top = like.host
            voice.tiers[TEXT] = copied(like.tiers[TEXT])
        else:
            host.language = self._languages.get(TEXT, "")
        return voice

    def _twin(self, tier: Tier, parent: Tier, voice: Voice) -> Tier:
        """The like of another speaker's tier."""
        its = next(each for each in self.voices if each.host in _lineage(tier))
        role = next((role for role, each in its.tiers.items() if each is tier), None)
        fitting = [each for each in self._file.tiers if each.parent is parent and each.kind is tier.kind]
        same = (each for each in fitting if each is voice.tiers.get(role or "") or _alike(each, tier))
        if not (twin := next(same, None)):
            is_own = role in (WORDS, STATUS) or not self._file.has_hierarchy
            name = (
                _beside(role, voice) if role and is_own else _named(_base(tier, its.speaker), voice.speaker)
            )
            twin = self._file.add(Tier(name, voice.speaker, tier.kind, parent, tier))
        if role:
            voice.tiers.setdefault(role, twin)
        return twin

    def _move(self, turn: Turn, voice: Voice) -> None:
        if voice is not turn.voice:
            dependents.transplant(turn.host, voice.host, lambda tier, on: self._twin(tier, on, voice))
            turn.voice = voice

    def _grown_over(self, gone: Turn, texts: Mapping[Turn, str]) -> Turn | None:
        """The turn that has its time and its words, as after a merge in a subtitle file."""
        host = self._placed[gone.voice].at(gone.host.middle_ms)
        turn = self._moved.get(host) if host else None
        return turn if turn and letters(self._was[gone].text) in letters(texts[turn]) else None

    def _dispose(self, gone: Turn, heir: Turn | None) -> None:
        if heir:
            self._move(gone, heir.voice)
            dependents.absorb(heir.host, gone.host, self._file.heirs)
            self._moved[heir.host] = heir
        else:
            gone.host.remove()

    def _hand_over(self, turn: Turn, texts: Mapping[Turn, str]) -> None:
        """Dependents go to the turn that now has their time or, if they have none, their words."""
        for child in list(turn.host.children):
            if child.tier.kind.is_timed and not turn.host.holds(child.middle_ms):
                host = self._placed[turn.voice].at(child.middle_ms)
                child.attach(host if host in self._moved else turn.host)
        if not (was := self._was.get(turn)):
            return
        hosts = reversed(self._placed[turn.voice].during(turn.host.end_ms, was.end_ms))
        for half in (self._moved[host] for host in hosts if not host.id and host in self._moved):
            for tier in self._file.tiers:
                listed = turn.on(tier) if tier.kind is Kind.LISTED else []
                if listed and tier.parent and _is_one(tier.parent, turn.voice):
                    for child in _ending(listed, texts[half]):
                        child.attach(self._on(half, tier.parent))

    def _give_way(self, pause: Turn) -> None:
        host = pause.host
        over = self._placed[pause.voice].during(*_times(host))
        if any(each in self._moved for each in over):
            edges = [host.start_ms, *(ms for each in over for ms in _times(each)), host.end_ms]
            start_ms, end_ms = max(zip(edges[::2], edges[1::2], strict=True), key=lambda gap: gap[1] - gap[0])
            if start_ms < end_ms:
                host.start_ms, host.end_ms = start_ms, end_ms
                dependents.contain(host)
            else:
                host.remove()

    def _write(self, turn: Turn, said: Said) -> None:
        tiers, texts, status = turn.voice.tiers, dict(said.texts), said.status
        if status.tones == DICTIONARY_TONES and ROMAN not in tiers and not self._is_ours:
            texts[ROMAN], status = "", status._replace(tones="")  # the editor's aid, which nobody asked for
        if status.is_machine_translated and TRANSLATION not in tiers and not self._is_ours:
            texts[TRANSLATION], status = "", status._replace(is_machine_translated=False)
        note = turn.says(STATUS)
        is_news = not turn.host.id or status != Status.read(note, texts[TEXT])
        if note or status.is_a_warning or (self._is_ours and is_news):
            texts[STATUS] = status.note(texts[TEXT], note)
        is_reworded = turn not in self._was or self._was[turn].text != texts[TEXT]
        for role in (TEXT, ROMAN, TRANSLATION):
            self._say(turn, role, texts[role])
        if THEIR_WORDS not in tiers or WORDS in tiers:
            old = turn.on(tiers[WORDS]) if WORDS in tiers else []
            if (is_reworded or not old) and (words := said.words()) != [(*_times(w), w.text) for w in old]:
                for word in old:
                    word.remove()
                for timed in words:
                    self._tier(turn.voice, WORDS).add(*timed, turn.host)
        self._say(turn, STATUS, texts.get(STATUS, ""))

    def _say(self, turn: Turn, role: str, text: str) -> None:
        if turn.says(role) != text:
            self._on(turn, self._tier(turn.voice, role)).text = text

    def _tier(self, voice: Voice, role: str) -> Tier:
        if role not in voice.tiers:
            kind = Kind.INCLUDED if role == WORDS else Kind.ASSOCIATED
            new = Tier(_beside(role, voice), voice.speaker, kind, voice.host)
            new.language = self._languages.get(role, "")
            voice.tiers[role] = self._file.add(new)
        return voice.tiers[role]

    def _on(self, turn: Turn, tier: Tier) -> Annotation:
        """The turn's one annotation there, which is made if need be."""
        if found := turn.on(tier):
            return found[0]
        assert tier.parent
        return tier.add(*_times(turn.host), "", self._on(turn, tier.parent))


def _times(each: Annotation) -> tuple[int, int]:
    return each.start_ms, each.end_ms


def _parent(voice: Voice, said: Said) -> Annotation | None:
    above = voice.host.parent.annotations if voice.host.parent else ()
    return next(
        (each for each in above if each.start_ms <= said.start_ms <= said.end_ms <= each.end_ms), None
    )


def _lineage(tier: Tier) -> list[Tier]:
    return [tier, *(_lineage(tier.parent) if tier.parent else ())]


def _is_one(tier: Tier, voice: Voice) -> bool:
    """Whether a turn has one annotation there at most."""
    lineage = _lineage(tier)
    return all(each.kind is Kind.ASSOCIATED for each in lineage[: lineage.index(voice.host)])


def _ending(listed: Sequence[Annotation], text: str) -> Sequence[Annotation]:
    """The last of them, as far as they spell the text; or else one for each of its words."""
    endings = list(accumulate((letters(each.text) for each in reversed(listed)), lambda a, b: b + a))
    count = endings.index(letters(text)) + 1 if letters(text) in endings else len(text.split())
    return listed[max(1, len(listed) - count) :]


def _tile(tier: Tier, above: Tier) -> None:
    """A subdivision has no gaps, so those that the turns now leave become empty annotations."""
    for parent in above.annotations:
        edges = [parent.start_ms, *(ms for each in parent.on(tier) for ms in _times(each)), parent.end_ms]
        for start_ms, end_ms in list(pairwise(edges))[::2] if len(edges) > 2 else ():
            if start_ms < end_ms:
                tier.add(start_ms, end_ms, "", parent)
    tier.annotations.sort(key=by_start)


def _named(base: str, speaker: str) -> str:
    return f"{base}@{speaker}" if speaker else base


def _alike(one: Tier, other: Tier) -> bool:
    return _without_lane(base_name(one)) == _without_lane(base_name(other))


def _without_lane(base: str) -> str:
    return re.sub(r" \d+$", "", base)


def _beside(role: str, voice: Voice) -> str:
    """With its host's number, by which alone Praat's tiers are known to belong together."""
    return _named(role + lane_of(voice.host), voice.speaker)


def _base(tier: Tier, speaker: str) -> str:
    return TEXT if tier.name == speaker else _without_lane(base_name(tier))
