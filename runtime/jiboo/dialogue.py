"""Which of a file's tracks and channels hold the dialogue, told by listening to excerpts.

Each test runs only if the cheaper one before it leaves a choice: whether the channels differ at all, then
which have speech, and last how sure the recogniser is of each, which is least for another language.
"""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo.excerpts import EXCERPT_S, excerpts
from jiboo.feeds import Feed
from jiboo.languages import Language
from jiboo.media import Media
from jiboo.recogniser import SAMPLE_RATE, SAMPLES_PER_MS, Character, Floats, Span, Word
from jiboo.recognisers import quickest
from jiboo.workers import in_order

if TYPE_CHECKING:
    from jiboo.pipeline import Pipeline

_EXCERPTS = (12, 40)  # the second only if the first had too little speech, or left a close race
_MOST_CHANNEL_S = 1600  # held at once, which is 100 MB
_ENOUGH_SPEECH_MS = 8000
_SILENT = 1e-9  # power
_SAME = 0.95  # correlation
_SAME_SPEECH = 0.7
_SAME_WORDS = 0.25  # of the characters heard
_FAINT = 0.02  # of the dialogue's power: such a channel does no harm in the mix
_STEP_MS = 100
_LEAST_SHARE = 0.25  # of the characters heard in the most talkative feed
_IN_TURNS = 0.45  # of the lesser talker's time, at most, is shared; a dub shares most of its time
_SURER = 0.02  # a difference of mean confidence that is more than chance
_OTHER_LANGUAGE = 0.08
HOKKIEN_TITLE = re.compile(r"[台臺][語语]|[閩闽]南|hokkien|taiwanese|taigi|min ?nan", re.I)


class Choice(NamedTuple):
    feeds: tuple[Feed, ...]
    reason: str = ""  # for the user; empty if there was nothing to choose


@dataclass(eq=False)
class _Voice:
    """What one feed gave in the excerpts."""

    feed: Feed
    samples: Floats
    spans: Sequence[Span] = ()
    heard: Sequence[Character] = ()

    @property
    def confidence(self) -> float:
        return sum(character.confidence for character in self.heard) / max(1, len(self.heard))

    @property
    def power(self) -> float:
        return float(self.samples.var())

    @property
    def speech_ms(self) -> int:
        return sum(span.end_ms - span.start_ms for span in self.spans)

    def speaking(self) -> NDArray[np.bool_]:
        steps = np.zeros(len(self.samples) // SAMPLES_PER_MS // _STEP_MS + 1, bool)
        for span in self.spans:
            steps[span.start_ms // _STEP_MS : span.end_ms // _STEP_MS] = True
        return steps


def choose(media: Media, pipeline: "Pipeline") -> Choice:
    channels, several = sum(track.channels for track in media.tracks), len(media.tracks) > 1
    if channels <= 1 and not several:
        return Choice(media.feeds)
    for wanted in _EXCERPTS:
        count = max(3, min(wanted, _MOST_CHANNEL_S // EXCERPT_S // max(1, channels)))
        sound = _sound(media, count)
        voices = _distinct(media, sound)
        if len(voices) == 1 and (not several or wanted == _EXCERPTS[-1] or _is_lively(voices[0])):
            return Choice((Feed(voices[0].feed.track),), "the others are silent or the same" * several)
        talkers = _talkers(voices, pipeline)
        exhausted = count < wanted or count * EXCERPT_S * 1000 >= (media.duration_ms or 0)
        if exhausted or _is_settled(media, talkers):
            break
    if not talkers:
        liveliest = max(voices, key=_is_lively, default=None)
        feeds = (Feed(liveliest.feed.track),) if liveliest else media.feeds
        return Choice(feeds, "no speech was heard in excerpts of any track" * several)
    best, reason = _best(media, talkers, pipeline.languages.spoken)
    chosen = [best, *(voice for voice in talkers if voice is not best and _is_partner(media, voice, best))]
    if len(chosen) > 1:
        reason = "they are microphones at one conversation"
    feeds = _widened(media, sound, chosen)
    return Choice(feeds, reason * (several or feeds != media.feeds))


def _sound(media: Media, count: int) -> dict[int, Floats]:
    """By track, the excerpts end to end."""
    found = list(excerpts(media, count))
    tracks = list(found[0]) if found else []
    return {track: np.concatenate([each.pop(track) for each in found]) for track in tracks}


def _distinct(media: Media, sound: dict[int, Floats]) -> list[_Voice]:
    """The channels that have a sound of their own, in the order that the file recommends."""

    def rank(feed: Feed) -> tuple[bool, bool, bool]:
        track = media.tracks[feed.track - 1]
        return track.aside, feed.track != media.feeds[0].track, feed.channel != track.centre

    voices: list[_Voice] = []
    every = (Feed(track, channel + 1) for track in sound for channel in range(sound[track].shape[1]))
    for feed in sorted(every, key=rank):
        voice = _Voice(feed, np.ascontiguousarray(sound[feed.track][:, (feed.channel or 1) - 1]))
        if voice.power > _SILENT and not any(_is_same(voice, other) for other in voices):
            voices.append(voice)
    return voices


def _likeness(one: Floats, other: Floats, frame: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each frame, how well the two correlate in either polarity, and the greater power."""
    frame = min(frame, len(one))
    a, b = (samples[: len(one) // frame * frame].reshape(-1, frame) for samples in (one, other))
    aa, bb, ab = (np.einsum("ij,ij->i", x, y).astype(float) for x, y in ((a, a), (b, b), (a, b)))
    return np.abs(ab) / np.sqrt(aa * bb + 1e-30), np.maximum(aa, bb)


def _is_same(one: _Voice, other: _Voice) -> bool:
    """Second by second, or a loud shared theme would hide two quiet languages."""
    alike, power = _likeness(one.samples, other.samples, SAMPLE_RATE)
    return bool((alike[power > power.max() / 1000] > _SAME).mean() >= 0.9)


def _has_speech_of(other: _Voice, talker: _Voice) -> bool:
    """Whether the talker's vowels are on the other too, as in stereo with music around the dialogue."""
    shared = []
    for span in talker.spans:
        beside = other.samples[span.start_ms * SAMPLES_PER_MS :][: len(span.samples)]
        alike, power = _likeness(span.samples, beside, 40 * SAMPLES_PER_MS)
        shared.append(np.median(alike[power >= np.percentile(power, 75)]) > _SAME_SPEECH)
    return bool(sum(shared) > 0.7 * len(shared))


def _is_lively(voice: _Voice) -> bool:
    """Whether its level moves, as that of line-up tone and timecode does not."""
    step = _STEP_MS * SAMPLES_PER_MS
    levels = voice.samples[: len(voice.samples) // step * step].reshape(-1, step).std(axis=1)
    return bool(len(levels) and np.subtract(*np.percentile(levels, [90, 10])) > 0.1 * levels.max())


def _talkers(voices: Sequence[_Voice], pipeline: "Pipeline") -> list[_Voice]:
    """Those with speech of their own. The detector alone is fooled by music, so it is rarely trusted."""
    talkers: list[_Voice] = []
    for voice in voices:
        voice.spans = list(pipeline.detector.spans([voice.samples]))
        if voice.spans and not any(_has_speech_of(other, voice) for other in talkers):
            talkers.append(voice)
    if len(talkers) < 2 and all(_has_speech_of(voice, talker) for talker in talkers for voice in voices):
        return talkers
    _recognise(talkers, pipeline)
    most = max(len(voice.heard) for voice in talkers)
    return [voice for voice in talkers if len(voice.heard) > _LEAST_SHARE * most]


def _is_settled(media: Media, talkers: Sequence[_Voice]) -> bool:
    if not any(voice.speech_ms >= _ENOUGH_SPEECH_MS for voice in talkers):
        return False
    best, *others = sorted(talkers, key=lambda voice: -voice.confidence)
    close = (voice for voice in others if voice.confidence > best.confidence - 2 * _SURER)
    return all(_is_partner(media, voice, best) or _says_the_same(voice, best) for voice in close)


def _recognise(voices: Sequence[_Voice], pipeline: "Pipeline") -> None:
    recogniser = quickest(pipeline.recogniser)

    def hear(span: Span) -> tuple[Word, ...]:
        return pipeline.written(recogniser.recognise([span], [()])[0].words)

    for voice in voices:
        with closing(in_order(hear, ((span,) for span in voice.spans))) as heard:
            voice.heard = [  # sure Mandarin, as of a dub, is no reason to choose a track
                replace(character, confidence=0.0) if word.language else character
                for words in heard
                for word in words
                for character in word.characters
            ]


def _best(media: Media, talkers: Sequence[_Voice], spoken: Language) -> tuple[_Voice, str]:
    if len(talkers) == 1:
        return talkers[0], "the only one with dialogue"

    def is_labelled(voice: _Voice) -> bool:
        track = media.tracks[voice.feed.track - 1]
        if spoken.is_hokkien:
            return track.language == "nan" or bool(HOKKIEN_TITLE.search(track.title))
        from jiboo.language_codes import are_one

        return are_one(track.language, spoken.code) or spoken.name.casefold() in track.title.casefold()

    main = [voice for voice in talkers if not media.tracks[voice.feed.track - 1].aside] or talkers
    surest = max(voice.confidence for voice in main)
    labelled = [v for v in main if is_labelled(v) and v.confidence > surest - _OTHER_LANGUAGE]
    if len(labelled) == 1:
        return labelled[0], f"it has dialogue and is labelled {spoken.name}"
    best, *rivals = sorted(labelled or main, key=lambda voice: -voice.confidence)
    rivals = [voice for voice in rivals if not _says_the_same(voice, best)]
    if rivals and rivals[0].confidence > best.confidence - _SURER:
        other = rivals[0].feed if rivals[0].feed.track == best.feed.track else rivals[0].feed.track
        return best, f"it sounded most like {spoken.name}, but only just; if it is not, use --track {other}"
    return best, f"it sounded most like {spoken.name}"


def _says_the_same(one: _Voice, other: _Voice) -> bool:
    """Two microphones in one room differ in their waves, but not in their words."""
    said = {(character.text, character.start_ms // _STEP_MS) for character in other.heard}
    steps = [(character.text, character.start_ms // _STEP_MS) for character in one.heard]
    shared = sum(any((text, step + off) in said for off in (-1, 0, 1)) for text, step in steps)
    return shared > _SAME_WORDS * min(len(steps), len(said))


def _is_partner(media: Media, voice: _Voice, best: _Voice) -> bool:
    """Whether this is another microphone at the same talk. A dub says other words at the same time."""
    tracks = [media.tracks[each.feed.track - 1] for each in (voice, best)]
    microphones = voice.feed.track == best.feed.track or all(t.channels == 1 and not t.aside for t in tracks)
    mine, theirs = voice.speaking(), best.speaking()
    shared = (mine & theirs).sum() / max(1, min(mine.sum(), theirs.sum()))
    return microphones and bool(shared < _IN_TURNS or _says_the_same(voice, best))


def _widened(media: Media, sound: dict[int, Floats], chosen: Sequence[_Voice]) -> tuple[Feed, ...]:
    """Whole tracks where that does no harm, since someone may speak on another channel between excerpts."""
    feeds: list[Feed] = []
    for track in sorted({voice.feed.track for voice in chosen}):
        kept = [voice for voice in chosen if voice.feed.track == track]
        harmless = all(
            other.power < _FAINT * kept[0].power or any(_has_speech_of(other, voice) for voice in kept)
            for other in (_Voice(Feed(track), channel) for channel in sound[track].T)
        )
        centre = media.tracks[track - 1].centre
        if centre and sound[track][:, centre - 1].var() > _SILENT:  # the mix would be little but the centre
            harmless = [voice.feed.channel for voice in kept] == [centre]
        feeds += [Feed(track)] if harmless else sorted(voice.feed for voice in kept)
    return tuple(feeds)
