"""An archive in three parts: to learn from, to tune on, and one that nothing sees before the verdict."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain, compress
from typing import NamedTuple

from jiboo.scoring import letters
from jiboo_trainer.corpora import Utterance
from jiboo_trainer.corpora.splits import kept_apart, shuffled
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.evaluation.wording import counted
from jiboo_trainer.sampling import spread

FEWEST_LINES = 30
_SHARE, _FEWEST_HELD = 1 / 14, 6  # of the lines, for each part that is held out
_ENOUGH, _MOST_MEASURED = 300, 600
_LARGEST_FOR_VERDICT, _LARGEST_FOR_TUNING = 0.3, 0.12  # the share that whole episodes may take
_STRETCH = 50  # lines
_REVIEWED_SHARE, _FEWEST_REVIEWED = 0.2, 25
_RUN = 8  # characters, which two scenes seldom share unless one is a repeat of the other

Group = list[Utterance]


class Parts(NamedTuple):
    learning: Group
    tuning: Group
    verdict: Group
    subtitles: list[str]  # all that may be learnt from, with or without its sound
    account: str  # of the verdict's part


def hold_out(lines: Sequence[Utterance], unheard: Iterable[tuple[str, Sequence[str]]] = ()) -> Parts:
    """A table's own test and dev rows serve as the parts. `unheard` are episodes with their subtitles."""
    if (count := sum(bool(line.translation) for line in lines)) < FEWEST_LINES:
        raise TrainingError(
            f"the archive has {counted(count, 'line')} of speech with Mandarin subtitles, and adapting needs "
            f"at least {FEWEST_LINES}; it takes hours of it to gain much"
        )
    wanted = min(max(round(_SHARE * count), _FEWEST_HELD), _ENOUGH)
    free = [line for line in lines if line.part not in ("dev", "test")]
    verdict, account = _own(lines, "test") or _taken(free, wanted, _LARGEST_FOR_VERDICT)
    free = _without(free, verdict)
    reviewed = [line for line in free if line.text]
    if len(reviewed) >= _FEWEST_REVIEWED and not any(line.text for line in verdict):
        more = _first(stretches(reviewed), round(_REVIEWED_SHARE * len(reviewed)))[:_ENOUGH]
        verdict, free = verdict + more, _without(free, more)
        account += f", and {counted(len(more), 'reviewed line')} from elsewhere"
    tuning, _ = _own(lines, "dev") or _taken(free, wanted, _LARGEST_FOR_TUNING)
    is_new, held_episodes = _unlike(verdict + tuning), _episodes(verdict + tuning)
    # A table may give the times of lines in an episode that is in the archive too.
    learning = kept_apart(_kept(_without(free, tuning), is_new), verdict + tuning).train
    if not learning or not (tuning := _kept(tuning, _unlike(verdict))):
        raise TrainingError(
            "nothing is left to learn from: every line is held out or only repeats one that is"
        )
    subtitles = [line.translation for line in learning if line.translation]
    for episode, texts in unheard:
        if episode not in held_episodes:  # its reviewed cues may be, whose wording need not be the subtitles'
            subtitles += compress(texts, is_new(texts))
    return Parts(learning, spread(tuning, _ENOUGH), spread(verdict, _MOST_MEASURED), subtitles, account)


def stretches(lines: Sequence[Utterance]) -> list[Group]:
    """Of lines that follow each other, in an order that takes from all over and is the same everywhere."""
    size = min(max(len(lines) // 20, 1), _STRETCH)
    return _drawn(
        [its[at : at + size] for its in _episodes(lines).values() for at in range(0, len(its), size)]
    )


def _episodes(lines: Iterable[Utterance]) -> dict[str, Group]:
    episodes = defaultdict(list)
    for line in lines:
        episodes[line.episode].append(line)
    return episodes


def _drawn(groups: Iterable[Group]) -> list[Group]:
    by_first = {group[0]: group for group in groups}
    return [by_first[first] for first in shuffled(list(by_first))]


def _own(lines: Sequence[Utterance], part: str) -> tuple[Group, str] | None:
    own = [line for line in lines if line.part == part]
    return (own, f"the table's {part} rows") if any(line.translation for line in own) else None


def _taken(lines: Sequence[Utterance], wanted: int, largest: float) -> tuple[Group, str]:
    """Whole episodes if they can be spared, and those without a person's work if possible."""
    episodes = _drawn(
        its for name, its in _episodes(lines).items() if name and len(its) <= largest * len(lines)
    )
    episodes.sort(key=lambda its: any(line.text for line in its))
    taken = _first(episodes, wanted, subtitled=True)
    if wanted <= sum(bool(line.translation) for line in taken) and len(taken) <= largest * len(lines):
        return taken, counted(len(_episodes(taken)), "whole episode")
    return _first(
        stretches(lines), wanted, subtitled=True
    ), "stretches of episodes that were also learnt from"


def _first(groups: Iterable[Group], wanted: int, subtitled: bool = False) -> Group:
    taken: Group = []
    for group in groups:
        if wanted > 0 and (count := sum(bool(line.translation) or not subtitled for line in group)):
            taken, wanted = taken + group, wanted - count
    return taken


def _without(lines: Sequence[Utterance], others: Iterable[Utterance]) -> Group:
    gone = set(others)
    return [line for line in lines if line not in gone]


def _wording(lines: Iterable[Utterance]) -> list[str]:
    return [line.translation or line.text for line in lines]


def _kept(lines: Sequence[Utterance], is_new: Callable[[Sequence[str]], list[bool]]) -> Group:
    return [line for line, new in zip(lines, is_new(_wording(lines)), strict=True) if new]


def _unlike(held: Sequence[Utterance]) -> Callable[[Sequence[str]], list[bool]]:
    """Tells which of some lines in a row are no repeat, such as a recap, however its cues are divided."""
    runs = set(_runs("".join(map(letters, _wording(held)))))

    def is_new(texts: Sequence[str]) -> list[bool]:
        bare = list(map(letters, texts))
        starts = (at for at, run in enumerate(_runs("".join(bare))) if run in runs)
        repeated = set(chain.from_iterable(range(at, at + _RUN) for at in starts))
        return [
            2 * len(repeated.intersection(range(end - len(text), end))) <= len(text)
            for text, end in zip(bare, accumulate(map(len, bare)), strict=True)
        ]

    return is_new


def _runs(text: str) -> Iterable[str]:
    return (text[at : at + _RUN] for at in range(len(text) - _RUN + 1))
