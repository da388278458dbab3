"""What a stage may need, each thing read or built when it is first asked for.

With several processes, the first prepares its lesson before the others begin to, so they find whatever it
left on disk. So `prepare` must never wait for another process, as a collective operation does. Work
that is skipped once cached may draw random numbers, so call `seed_all` again before making new weights.
"""

import math
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from accelerate import Accelerator

from jiboo.ctc.decoder import Decoder
from jiboo.features import FRAME_MS
from jiboo.orthography import Orthography
from jiboo_trainer.corpora import Utterance
from jiboo_trainer.corpora.splits import shuffled
from jiboo_trainer.locks import once
from jiboo_trainer.processes import batches_per_step
from jiboo_trainer.progress import Reporter
from jiboo_trainer.recipe import Recipe
from jiboo_trainer.run import Run
from jiboo_trainer.sampling import spread
from jiboo_trainer.sound_bank import Clip, SoundBank
from jiboo_trainer.sources import DevSet, Measure, Sources
from jiboo_trainer.stage import Batched, Speech, Stage, Transcribing
from jiboo_trainer.tables import Row
from jiboo_trainer.text_models import build_text_models, open_decoder

_SAMPLE, _DEV_SAMPLE = 64, 4  # what a rehearsal is given of each speech set, and of the dev set


def text_models(run: Run, reporter: Reporter) -> Path:
    def build(folder: Path) -> None:
        run.confirm_text()
        if run.recipe.text:
            reporter.say("Building the lexicon, language model, guide table and translator")
        build_text_models(run.recipe, run.data, folder, reporter.say)

    return once(run.text, build)


@dataclass
class Materials:
    run: Run
    stage: Stage
    sources: Sources
    reporter: Reporter
    accelerator: Accelerator
    rehearsal: bool = False  # a dry run: a sample of the speech, and earlier stages that learnt nothing

    @property
    def recipe(self) -> Recipe:
        return self.run.recipe

    @property
    def data(self) -> Path:
        return self.run.data

    @property
    def cache(self) -> Path:
        """Shared by all stages, so name what goes here after its content. `locks.once` fills a folder."""
        self.run.cache.mkdir(parents=True, exist_ok=True)
        return self.run.cache

    @property
    def scratch(self) -> Path:
        """This stage's own, such as for a teacher's labels. It lasts until the stage finishes or changes."""
        self.run.work(self.stage.name).mkdir(parents=True, exist_ok=True)
        return self.run.work(self.stage.name)

    @property
    def batches_per_step(self) -> int:
        """Batch `number` belongs to step `number // batches_per_step`."""
        return batches_per_step(self.stage.accumulation, self.accelerator)

    def earlier(self, name: str) -> Path | None:
        """The folder of the stage that a `base` or `teacher` names, if it names one."""
        return self.run.stage(name) if name in self.recipe.stages else None

    def locate(self, name: str) -> str:
        """A `base` or `teacher` as a folder where it is one, and otherwise as it was given."""
        return self.run.locate(name)

    @property
    def speech(self) -> dict[str, Speech]:
        """The sets that this stage reads: those in `shares`, and the words if one of those is spliced."""
        return {each.name: each for each in self.stage.reads(self.recipe.speech)}

    @property
    def language(self) -> str | None:
        """The one that the stage is measured in; none for Hokkien."""
        return self.recipe.written_by(self.stage)

    @property
    def measure(self) -> Measure:
        """By which the best step is chosen. A language without spaces has no words to count."""
        by_words = isinstance(self.stage, Transcribing) and self.stage.best_by == "wer"
        return "wer" if by_words and self.orthography().spaced else "cer"

    def orthography(self, name: str | None = None) -> Orthography:
        """Of a speech set, or of the stage's language."""
        language = self.recipe.language_of(self.speech[name]) if name else self.language
        return self.sources.orthography(language or "nan")

    def utterances(self, name: str) -> list[Utterance]:
        """A speech set, without its bad rows and what is held out. Each is in `bank.clips`."""
        sampled = self.rehearsal and self.speech[name].kind != "words"  # splicing needs every word
        return spread(self._within_hours(name), _SAMPLE * sampled)

    def _within_hours(self, name: str) -> list[Utterance]:
        """A cap takes from all over the set, and a higher one takes all that a lower one does."""
        clips = self.bank.clips
        found = [each for each in self.sources.utterances(self.speech[name]) if each in clips]
        if not isinstance(self.stage, Batched) or name not in self.stage.hours:
            return found
        left_ms, taken = self.stage.hours[name] * 3_600_000, set[Utterance]()
        for each in shuffled(found):
            left_ms -= (clips[each].end - clips[each].start) * FRAME_MS
            if left_ms < 0 and taken:
                break
            taken.add(each)
        return [each for each in found if each in taken]

    def pace(self, lines: Mapping[str, Sized]) -> None:
        """Give a stage in epochs its steps, now that it is known how many lines of each set it can use."""
        stage = self.stage
        if not isinstance(stage, Batched) or not stage.epochs:
            return
        count = 0.0
        for name, share in stage.shares.items():
            whole = len(self._within_hours(name)) + len(self.sources.rows(self.speech[name]))
            count += share * len(lines[name]) * whole / (len(self.utterances(name)) + len(self.rows(name)))
        steps = math.ceil(stage.epochs * count / (stage.batch * self.batches_per_step))
        line, warm_up = f"{stage.name}: {stage.epochs:g} epochs take {steps:,} steps", stage.warm_up
        if warm_up > max(steps / 2, 1):  # a published number, for a far larger corpus
            line, warm_up = f"{line}, so the warm-up is cut to half of them", 0.5
        self.reporter.say(line)
        self.stage = stage.model_copy(update={"steps": steps, "warm_up": warm_up})

    def rows(self, name: str) -> list[Row]:
        """A spliced set's text, roman and translation."""
        return spread(self.sources.rows(self.speech[name]), _SAMPLE * self.rehearsal)

    @property
    def times_the_sample(self) -> float:
        """How much more there is to label or translate than a rehearsal is given."""
        sets = [each for each in self.speech.values() if each.kind != "words"]
        sizes = [len(self.sources.utterances(each)) + len(self.sources.rows(each)) for each in sets]
        return max(sum(sizes), 1) / max(sum(min(size, _SAMPLE) for size in sizes), 1)

    @property
    def times_the_dev_sample(self) -> float:
        if not self.speech:
            return 1
        return len(spread(list(self.sources.sound(self.language, "dev")), self.stage.dev_clips)) / len(
            self.dev.clips
        )

    def read_sound(self) -> SoundBank:
        wanted = [each for speech in self.speech.values() for each in self.sources.utterances(speech)]
        wanted = list(dict.fromkeys(wanted + self.sources.backgrounds))
        with self.reporter.steps(f"{self.stage.name}: reading clips", 0, len(wanted)) as advance:
            bank = SoundBank(wanted, self.cache, self.sources.faults, advance)
        self.sources.settle()
        return bank

    @cached_property
    def bank(self) -> SoundBank:
        """Only this stage's sound, so that its result does not depend on what else the recipe holds."""
        return self.read_sound()

    @cached_property
    def backgrounds(self) -> list[Clip]:
        return [self.bank.clips[each] for each in self.sources.backgrounds]

    @cached_property
    def dev(self) -> DevSet:
        """No more than the stage's `dev_clips`."""
        most = _DEV_SAMPLE if self.rehearsal else self.stage.dev_clips
        return DevSet(self.recipe, self.data, most, self.sources, self.language)

    @property
    def text(self) -> Path:
        """The folder of `text_models.FILES`."""
        return text_models(self.run, self.reporter)

    @cached_property
    def decoder(self) -> Decoder:
        return open_decoder(self.recipe, self.text)
