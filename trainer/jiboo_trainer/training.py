"""Carrying out a recipe: the text models, then each stage of the acoustic model in turn."""

from functools import cached_property
from pathlib import Path

import torch

from jiboo.ctc.decoder import Decoder
from jiboo.hokkien import pronounce
from jiboo_trainer.corpora import Utterance
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.ctc_objective import CtcObjective
from jiboo_trainer.labelling import label
from jiboo_trainer.loop import CHECKPOINT, fit, make_accelerator
from jiboo_trainer.progress import Reporter
from jiboo_trainer.recipe import Speech, Stage, TrainingError
from jiboo_trainer.run import DevSet, Run
from jiboo_trainer.sound_bank import Clip, SoundBank
from jiboo_trainer.splicing import SpeechSet, Splicer
from jiboo_trainer.tables import find_files, read_tables
from jiboo_trainer.text_models import build_text_models, open_decoder, read_text


class Training:
    def __init__(self, run: Run) -> None:
        """Reads every table, so that a mistake in one shows before any work is done."""
        self._run, recipe, data = run, run.recipe, run.data
        self._text = read_text(recipe, data)
        self._rows = {
            speech.name: read_tables(
                data, speech.files, "audio", *["roman"] * (speech.kind in ("words", "sentences"))
            )
            for speech in recipe.used_speech
        }
        self._backgrounds = [path for source in recipe.background for path in find_files(data, source.files)]
        self._dev = DevSet(recipe, data)
        self._reporter = Reporter(run.folder / "log.txt")
        self._accelerator = make_accelerator()

    def carry_out(self) -> None:
        run = self._run
        run.begin()
        if not run.text.exists():
            self._reporter.say("Building the lexicon, language model, guide table and translator")
            unfinished = run.text.with_suffix(".part")
            unfinished.mkdir(exist_ok=True)
            build_text_models(run.recipe, self._text, unfinished)
            unfinished.rename(run.text)
        for number, stage in enumerate(run.recipe.stage):
            if not run.finished(stage.name):
                self._train(stage, seed=run.recipe.seed * 1000 + number)

    @cached_property
    def _bank(self) -> SoundBank:
        paths = [Path(row["audio"]) for rows in self._rows.values() for row in rows]
        self._reporter.say(f"Reading {len(paths)} clips")
        return SoundBank([Utterance(path) for path in paths + self._backgrounds])

    @cached_property
    def _decoder(self) -> Decoder:
        return open_decoder(self._run.recipe, self._run.text)

    def _train(self, stage: Stage, seed: int) -> None:
        run, bank, device = self._run, self._bank, self._accelerator.device
        torch.manual_seed(seed)
        if any(earlier.name == stage.base for earlier in run.recipe.stage):
            model = CtcModel.load(run.stage(stage.base))
        else:
            model = CtcModel.from_whisper(stage.base, stage.layers, stage.merge_after)
        model.prepare(stage.frozen_layers, stage.dropout)
        teacher = CtcModel.load(run.stage(stage.teacher)).to(device) if stage.teacher else None
        if teacher and self._accelerator.mixed_precision == "bf16":
            teacher.to(torch.bfloat16)
        sets = [
            SpeechSet(
                self._clips(speech, stage, teacher), share, speech.kind == "words", speech.kind == "foreign"
            )
            for speech in run.recipe.speech
            if (share := stage.shares.get(speech.name))
        ]
        batches = Splicer(
            bank, sets, [bank.clips[Utterance(path)] for path in self._backgrounds], stage.batch_seconds, seed
        )
        teacher = teacher if stage.imitation else None
        objective = CtcObjective(model, torch.from_numpy(bank.samples), teacher, stage.imitation)

        def evaluate() -> float:
            return self._dev.error_rate(model.listen(self._dev.clips), self._decoder)

        folder = run.stage(stage.name)
        folder.mkdir(parents=True, exist_ok=True)
        self._reporter.say(f"{stage.name}: training {stage.base} on {device.type.upper()}")
        pretrained = torch.nn.ModuleList([model.encoder, model.merge])  # the merge starts as a mean
        fit(self._accelerator, objective, pretrained, batches, stage, seed, folder, evaluate, self._reporter)
        model.save(folder)
        (folder / CHECKPOINT).unlink(missing_ok=True)

    def _clips(self, speech: Speech, stage: Stage, teacher: CtcModel | None) -> list[Clip]:
        bank, rows = self._bank, self._rows[speech.name]
        clips = [bank.clips[Utterance(Path(row["audio"]))] for row in rows]
        if speech.kind == "foreign":
            return [bank.trimmed(clip) for clip in clips]
        if speech.kind == "unlabelled":
            assert teacher
            pieces = [piece for clip in clips for piece in bank.pieces(clip)]
            with self._reporter.steps(f"labelling {speech.name}", 0, len(pieces)) as advance:
                clips = label(pieces, bank, teacher, self._decoder, advance)
        else:
            labels = [pronounce(row["roman"]) or None for row in rows]
            clips = [
                bank.trimmed(clip)._replace(sounds=sounds) for clip, sounds in zip(clips, labels, strict=True)
            ]
        labelled = [clip for clip in clips if clip.sounds]
        self._reporter.say(
            f"{stage.name}: {len(labelled)} of {len(clips)} clips of '{speech.name}' have usable labels"
        )
        if not (usable := clips if stage.imitation else labelled):
            raise TrainingError(f"{speech.files}: no clip has a usable label")
        return usable
