"""The course of `jiboo adapt`: read, listen, then label and train in rounds, and judge the best round.

Every decision that depends on the clock goes into a journal, and every model into a folder that appears
whole. So a run that is resumed takes the same steps again, and finds most of them done.
"""

import shutil
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from jiboo import atomic, journal
from jiboo.ctc.decoder import Decoder
from jiboo.ctc.recogniser import open_decoder
from jiboo.features import FRAME_MS
from jiboo.journal import Journal
from jiboo.pack import CARD, Pack
from jiboo.scoring import total_percent
from jiboo.settings import Settings
from jiboo.toolkit import Toolkits
from jiboo.translator import Translator
from jiboo.workers import in_order
from jiboo_exporter.adapting import assembling, workplace
from jiboo_exporter.adapting.casting import open_base, open_teacher
from jiboo_exporter.adapting.workplace import CACHE, REPORT, Clock, Options
from jiboo_trainer.adapting import measuring
from jiboo_trainer.adapting.archive import Archive, Contents, Line
from jiboo_trainer.adapting.ears import TOGETHER, Ears
from jiboo_trainer.adapting.holding_out import Parts, hold_out, stretches
from jiboo_trainer.adapting.labels import Label, Labeller, labelled
from jiboo_trainer.adapting.lesson import Course, Reminders, temper
from jiboo_trainer.adapting.texts import Texts
from jiboo_trainer.corpora import Faults, Utterance
from jiboo_trainer.corpora.tsv import write_table
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.evaluation.table import table
from jiboo_trainer.evaluation.wording import counted
from jiboo_trainer.locks import once
from jiboo_trainer.processes import make_accelerator
from jiboo_trainer.progress import Reporter
from jiboo_trainer.sound_bank import SoundBank
from jiboo_trainer.text_models import FILES

PLACES = {"better": "pack", "unproven": "unproven"}  # a worse pack is not kept
LABELS = "labels/train.tsv"

# The shares of the time by which each thing must be over.
_READ_BY, _TAUGHT_BY, _TRAINED_BY = 0.15, 0.5, 0.96
_SPEECH_HOURS = 3  # that can be learnt from in an hour on a processor
_SPEECH_HOURS_ON_GPU = 20
_LEAST_SPEECH_MS = 3_600_000
_USUAL_LINE_MS, _LONGEST_LINE_MS = 3500, 20_000

_OUTCOMES = {
    "better": "The adapted pack is better.",
    "unproven": "The adapted pack is not surely better. More episodes or a better teacher may help.",
    "worse": "The adapted pack did worse, so it was not kept.",
}


class Report(NamedTuple):
    lines: list[str]
    is_better: bool


class Round(NamedTuple):
    number: int  # 0 has learnt from the subtitles alone
    folder: Path
    stage: Path | None  # the latest that was trained
    steps: int  # in all rounds so far
    labels: list[Label]

    @property
    def pack(self) -> Pack:
        return Pack.listed(self.folder / "pack")


class Tuned(NamedTuple):
    cost: int
    cer: float
    weights: list[tuple[str, float]]


def adapt(options: Options, out: Path) -> Report:
    reporter = Reporter(None)
    try:
        archive, base = Archive(options.archive, out, reporter.say), open_base(options.model)
        reminders = Reminders.read(options.data) if options.data else Reminders()
        teacher = open_teacher(options.teacher, base, reporter.say)
        wanted = options._asdict() | {"model": base.sha256, "teacher": teacher.sha256}
        wanted |= {"archive": [path.resolve() for path in options.archive], "data": bool(options.data)}
        with workplace.opened(out, wanted, archive.stamp()) as folder:
            if not (folder / REPORT).exists():
                reporter.log = folder / "log.txt"
                clock, work = Clock(folder / "work", options.hours), folder / "work"
                work.mkdir(exist_ok=True)
                try:
                    with journal.opened(work / "journal", None, lambda: None) as so_far:
                        Adaptation(options, base, teacher, reminders, folder, clock, so_far, reporter).run(
                            archive
                        )
                finally:
                    clock.spent()
            shutil.rmtree(folder / "work", ignore_errors=True)
            return _report(folder)
    except OSError as error:
        raise TrainingError(f"{error.filename or out}: {error.strerror or error}") from error


def _report(folder: Path) -> Report:
    lines = (folder / REPORT).read_text("utf-8", "replace").splitlines()
    is_better = _OUTCOMES["better"] in lines
    if (pack := folder / PLACES["better"]).is_dir():
        lines.append(f"To use it: jiboo subtitle --model {pack} INPUT")
    elif (unproven := folder / PLACES["unproven"]).is_dir():
        lines.append(f"To try it all the same: jiboo subtitle --model {unproven} INPUT")
    if (folder / LABELS).exists():
        lines.append(f"To train on the labels: jiboo train tg-asr --data {(folder / LABELS).parent}")
    return Report(lines, is_better)


class Adaptation:
    _parts: Parts
    _bank: SoundBank

    def __init__(
        self,
        options: Options,
        base: Pack,
        teacher: Pack,
        reminders: Reminders,
        folder: Path,
        clock: Clock,
        so_far: Journal,
        reporter: Reporter,
    ) -> None:
        self._options, self._base, self._teacher, self._reminders = options, base, teacher, reminders
        self._folder, self._work, self._cache = folder, folder / "work", folder.parent / CACHE
        self._clock, self._so_far, self._remembered, self._reporter = (
            clock,
            so_far,
            so_far.remembered,
            reporter,
        )
        self._say, self._accelerator = reporter.say, make_accelerator()

    def run(self, archive: Archive) -> None:
        is_resumed = "contents" in self._so_far
        contents = self._remembered("contents", Contents, partial(self._read, archive))
        if is_resumed:
            self._say(f"Resuming {self._folder}")
            self._prepare(contents)
        frames = [(clip := self._bank.clips[line]).end - clip.start for line in self._parts.learning]
        if self._remembered("frames", list[int], lambda: frames) != frames:
            raise TrainingError(
                f"{self._folder}: some of its episodes have changed or gone; put them back, or delete it"
            )
        heard = self._remembered("heard", int, self._listen)
        rounds = [self._made(Round(0, self._work / "round-0", None, 0, []))]
        tuned = [self._tuned(rounds[0], self._base.component("recogniser").settings)]
        for _ in range(self._options.rounds):
            rounds.append(self._next(rounds[-1], heard))
            tuned.append(self._tuned(rounds[-1], dict(tuned[-1].weights)))
        best = min(range(len(rounds)), key=lambda number: tuned[number].cost)
        self._conclude(rounds[best], tuned[best], rounds[min(best + 1, len(rounds) - 1)].labels)

    def _read(self, archive: Archive) -> Contents:
        def is_enough(lines: Sequence[Line]) -> bool:
            return sum(map(_length_ms, lines)) >= self._most_speech_ms

        toolkit = Toolkits().open(Settings(model=self._base.folder, guide=self._options.guide))
        with journal.opened(self._cache / "subtitles.journal", None, lambda: None) as known:
            contents = archive.read(toolkit, known, is_enough, partial(self._clock.is_past, _READ_BY))
        self._prepare(contents)  # so that an archive that is refused is not remembered
        return contents

    @property
    def _most_speech_ms(self) -> float:
        pace = _SPEECH_HOURS if self._accelerator.device.type == "cpu" else _SPEECH_HOURS_ON_GPU
        return max(pace * self._clock.allowed * 1000, _LEAST_SPEECH_MS)

    def _prepare(self, contents: Contents) -> None:
        """Hold out, and decode as much sound as there is time to learn from."""
        parts = hold_out([line.utterance() for line in contents.lines], contents.unheard)
        learning, left_ms = [line for line in parts.learning if line.text], self._most_speech_ms
        for line in chain(*stretches([line for line in parts.learning if not line.text])):
            if (left_ms := left_ms - _length_ms(line)) > 0:
                learning.append(line)
        own, faults = [*parts.verdict, *parts.tuning, *learning], Faults()
        wanted = [*own, *self._reminders.words, *self._reminders.backgrounds]
        with self._reporter.steps("reading sound", 0, len(wanted)) as advance:
            bank = self._bank = SoundBank(wanted, self._cache, faults, advance)
        for line in own:
            if (clip := bank.clips.get(line)) and (clip.end - clip.start) * FRAME_MS > _LONGEST_LINE_MS:
                faults.add(line, f"a line may be {_LONGEST_LINE_MS // 1000} s long at most")
                del bank.clips[line]
        if bad := list(map(str, faults)):
            listing = self._folder / "bad-rows.txt"
            atomic.write_all({listing: "\n".join([*bad, ""]).encode(errors="replace")})
            self._say(f"Leaving out {counted(len(bad), 'line')}, listed in {listing}: {bad[0]}")
        usable = [
            [line for line in part if line in bank.clips] for part in (learning, parts.tuning, parts.verdict)
        ]
        if not all(any(line.translation or part is usable[0] for line in part) for part in usable):
            raise TrainingError("too little of the archive's sound can be used")
        self._parts = parts = Parts(usable[0], usable[1], usable[2], parts.subtitles, parts.account)
        self._say(
            f"Learning from {counted(len(parts.learning), 'line')} ({len(self._reviewed):,} reviewed) and "
            f"{counted(len(parts.subtitles), 'subtitle')}, tuning on {len(parts.tuning):,}, and holding out "
            f"{len(parts.verdict):,}: {parts.account}"
        )

    @property
    def _reviewed(self) -> list[Utterance]:
        return [line for line in self._parts.learning if line.text]

    @cached_property
    def _texts(self) -> Texts:
        return Texts(self._base, self._parts.subtitles, self._reviewed)

    def _ears(self, pack: Pack) -> Ears:
        """What the models of the rounds hear goes with them."""
        is_lasting = pack.component("recogniser").sha256 in {
            each.component("recogniser").sha256 for each in (self._base, self._teacher)
        }
        return Ears(pack, self._bank, self._cache if is_lasting else self._work, self._accelerator.device)

    def _listen(self) -> int:
        """How many lines the teacher has time for. Its pupil labels the rest, from the second round."""
        lines, heard = self._parts.learning, 0
        with self._reporter.steps(
            f"{self._teacher.name} listening", 0, -(-len(lines) // TOGETHER)
        ) as advance:
            for group in self._ears(self._teacher).groups(lines, partial(self._clock.is_past, _TAUGHT_BY)):
                advance()
                heard += len(group)
        if heard < len(lines):
            self._say(f"{self._teacher.name} had time for {heard:,} of {len(lines):,} lines")
        return heard

    def _next(self, last: Round, heard: int) -> Round:
        number, began = last.number + 1, self._clock.spent()
        labels = self._remembered(f"labels {number}", list[Label], partial(self._label, last, heard))
        minutes, kept = _minutes(labels), sum(bool(label.phrases) for label in labels)
        self._say(
            f"Round {number}: {kept:,} of {len(labels):,} lines have labels, {minutes:,.1f} min of speech"
        )
        new = last._replace(number=number, folder=self._work / f"round-{number}", labels=labels)
        self._write_texts(new)
        course, start = (
            Course(self._bank, self._parts.learning, labels, self._reminders),
            last.stage or self._base.folder,
        )
        plan = partial(self._steps, course, start, number, self._clock.spent() - began)
        if steps := self._remembered(f"steps {number}", int, plan):
            self._say(f"Round {number}: training for {counted(steps, 'step')}")
            stage = course.train(number, start, steps, new.folder, self._accelerator, self._reporter)
            new = new._replace(stage=stage, steps=last.steps + steps)
        return self._made(new)

    def _label(self, last: Round, heard: int) -> list[Label]:
        """Each line gets the better of the teacher's label and the pupil's."""
        lines, base = self._parts.learning, self._base
        labeller = Labeller(last.folder / "texts", _decoder(base), Translator(base.path("translator")))
        labels = [Label()] * len(lines)
        listeners = [(self._teacher, heard), *[(last.pack, len(lines))] * bool(last.stage)]
        with self._reporter.steps("labelling", 0, sum(count for _, count in listeners)) as advance:
            for pack, count in listeners:
                jobs = zip(lines, self._ears(pack).hear(lines[:count]), strict=False)
                for at, label in enumerate(in_order(labeller.label, jobs)):
                    labels[at] = max(labels[at], label, key=attrgetter("merit"))
                    advance()
        return labels

    def _steps(self, course: Course, start: Path, number: int, preparing_s: float) -> int:
        """An equal share of the time that is left. Later rounds have twice the first's labelling to do."""
        if not course.most_steps or self._options.steps is not None:
            return (self._options.steps or 0) * bool(course.most_steps)
        later = self._options.rounds - number
        left_s = _TRAINED_BY * self._clock.allowed - self._clock.spent()
        left_s = max(left_s - later * preparing_s * (2 if number == 1 else 1), left_s / 2)
        if left_s <= 0:
            self._say(f"Round {number}: there is no time left to train; allow more with --hours")
            return 0
        return min(
            int(left_s / (later + 1) / course.step_seconds(start, self._accelerator)), course.most_steps
        )

    def _write_texts(self, new: Round) -> Path:
        extended = once(self._work / "extended", self._texts.extend)
        lines = labelled(self._parts.learning, new.labels) if new.labels else []
        return once(new.folder / "texts", partial(self._texts.update, extended, lines))

    def _made(self, new: Round) -> Round:
        self._assembled(new, new.folder / "pack")
        return new

    def _assembled(self, new: Round, folder: Path) -> Path:
        roles = [role for role in FILES if role != "translator" or not self._options.keep_translator]
        texts = self._write_texts(new)
        return once(folder, partial(assembling.assemble, self._base, texts, roles, new.stage, self._teacher))

    def _tempered(self, best: Round) -> Pack:
        if not best.stage:
            return best.pack
        stage = once(self._work / "tempered-stage", partial(temper, best.stage, self._base.folder))
        return Pack.listed(self._assembled(best._replace(stage=stage), self._work / "tempered"))

    def _tuned(self, made: Round, weights: dict[str, Any]) -> Tuned:
        def tune() -> Tuned:
            pack, lines = made.pack, self._parts.tuning
            decoder, translator = open_decoder(pack, weights), Translator(pack.path("translator"))
            heard = list(self._ears(pack).hear(lines))
            best = measuring.tune(
                decoder, lambda: measuring.errors(lines, measuring.heard_in(heard, decoder), translator)
            )
            return Tuned(best.cost, total_percent(best.mandarin), list(decoder.weights._asdict().items()))

        tuned = self._remembered(f"tuned {made.number}", Tuned, tune)
        what = f"Round {made.number}" if made.number else "From the subtitles alone"
        self._say(f"{what}: {tuned.cer:.1f}% Mandarin CER on the tuning lines")
        return tuned

    def _conclude(self, best: Round, tuned: Tuned, labels: Sequence[Label]) -> None:
        parts, name = self._parts, self._options.name or self._base.name.removesuffix("-adapted") + "-adapted"
        finish = partial(assembling.finish, self._tempered(best), name, dict(tuned.weights))
        made = once(self._work / "chosen", finish)
        pack, old = Pack.open(made), Translator(self._base.path("translator"))
        before, after = (
            measuring.heard_in(list(self._ears(each).hear(parts.verdict)), _decoder(each))
            for each in (self._base, pack)
        )
        errors = partial(measuring.errors, parts.verdict)
        frozen = None if self._options.keep_translator else errors(after, old)
        verdict = measuring.judge(
            errors(before, old), errors(after, Translator(pack.path("translator"))), frozen
        )
        held_out = f"{counted(len(parts.verdict), 'line')}, from {parts.account}"
        if verdict.outcome in PLACES:
            learnt = assembling.Learnt(
                len({line.episode for line in parts.learning} - {""}),
                len(parts.subtitles),
                len(self._texts.names),
                _minutes(best.labels),
                len(self._reviewed),
                best.number,
                best.steps,
                held_out,
            )
            card = assembling.card(pack, self._base, self._teacher, learnt, verdict, self._reminders.sources)
            (made / CARD).write_bytes(card.encode(errors="replace"))
            once(self._folder / PLACES[verdict.outcome], partial(shutil.copytree, made, dirs_exist_ok=True))
        if lines := [*self._reviewed, *labelled(parts.learning, labels)]:
            (self._folder / LABELS).parent.mkdir(exist_ok=True)
            lines.sort(key=attrgetter("episode", "audio", "start_ms"))
            write_table(self._folder / LABELS, lines, "roman", "translation", "episode")
        report = [
            f"Held out: {held_out}",
            *table(measuring.HEADER, verdict.rows),
            "",
            _OUTCOMES[verdict.outcome],
            "",
        ]
        atomic.write_all({self._folder / REPORT: "\n".join(report).encode()})


def _decoder(pack: Pack) -> Decoder:
    return open_decoder(pack, pack.component("recogniser").settings)


def _length_ms(line: Line | Utterance) -> int:
    return _USUAL_LINE_MS if line.end_ms is None else line.end_ms - line.start_ms


def _minutes(labels: Sequence[Label]) -> float:
    return sum(label.frames for label in labels) * FRAME_MS / 60_000
