"""A head stage, made ready for the loop."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from jiboo.ctc.emissions import FRAMES_PER_STEP
from jiboo.recogniser import Floats
from jiboo.whisper import sources
from jiboo_trainer.augmentation import Augmenter
from jiboo_trainer.ctc_lesson import open_teacher, speech_sets
from jiboo_trainer.ctc_objective import label_losses
from jiboo_trainer.ctc_stage import HeadStage
from jiboo_trainer.ctc_teachers import open_encoder, trained_head
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.head_model import STATES_PER_STEP, Head
from jiboo_trainer.head_windows import WINDOW_SECONDS, Window, Windows, encoded
from jiboo_trainer.loop import Lesson
from jiboo_trainer.materials import Materials
from jiboo_trainer.precision import quick_products
from jiboo_trainer.splicing import Splicer

_MEASURED_WINDOWS = 16  # for the size of each channel
_STRETCH = 0.9, 1.15  # of a window's length


class HeadObjective(nn.Module):
    def __init__(self, head: Head) -> None:
        super().__init__()
        self.head = head

    def forward(self, windows: Sequence[Window]) -> dict[str, Tensor]:
        losses = [self._losses(window) for window in windows]
        return {name: torch.stack([each[name] for each in losses]).mean() for name in losses[0]}

    def _losses(self, window: Window) -> dict[str, Tensor]:
        """At a new speed each time, which is all the variety that encoded speech can be given."""
        steps = window.states.shape[1] // STATES_PER_STEP
        least = int(window.labels.max()) + 1  # CTC needs a step for each unit
        steps = max(round(steps * float(torch.empty(1).uniform_(*_STRETCH))), min(least, steps))
        picked = torch.linspace(0, window.states.shape[1] - 1, steps * STATES_PER_STEP).round().long()
        speech = functional.interpolate(window.speech[:, None], steps * FRAMES_PER_STEP)[:, 0]
        with quick_products(speech.device):
            outputs = self.head(window.states[:, picked].float())
        return label_losses(outputs, window.units, window.tones, window.labels, speech)


def starting_point(stage: HeadStage, materials: Materials) -> tuple[Head | None, str]:
    """The head to go on from, if any, and the name of its Whisper, by which a pack will ask for it."""
    if earlier := trained_head(base := materials.locate(stage.base)):
        return earlier, earlier.settings["encoder"]
    if Path(base).is_dir() or not sources.HUB_NAME.fullmatch(base):
        raise TrainingError(
            f"{stage.name}: its base must be a head, or a Whisper model by name; "
            "`jiboo models add FOLDER --model-writes mandarin` gives a folder one"
        )
    return None, base


def prepare(stage: HeadStage, materials: Materials, seed: int) -> Lesson:
    (earlier, name), bank = starting_point(stage, materials), materials.bank
    sets = speech_sets(stage, open_teacher(stage, materials), materials, WINDOW_SECONDS)
    splicer = Splicer(bank, sets, materials.backgrounds, WINDOW_SECONDS, seed)
    encoder = open_encoder(name, materials.accelerator.device)
    folder = materials.cache / f"windows-{hashlib.sha256(ascii(name).encode()).hexdigest()[:16]}"
    folder.mkdir(exist_ok=True)
    augmenter, paths = Augmenter(torch.from_numpy(bank.samples)), list[Path]()
    with materials.reporter.steps(f"{stage.name}: encoding", 0, stage.windows) as advance:
        for number in range(2 if materials.rehearsal else stage.windows):
            paths.append(encoded(splicer, number, augmenter, encoder, folder, seed))
            advance()

    torch.manual_seed(seed)
    head = earlier or _new_head(name, stage, paths)
    head.dropout.p = stage.dropout

    @cache
    def dev_states() -> list[Floats]:
        return list(encoder.states(materials.dev.clips))

    return Lesson(
        objective=HeadObjective(head),
        pretrained=list(head.parameters()),
        batches=Windows(paths, stage.batch, seed),
        evaluate=lambda: materials.dev.error_rate(list(map(head.emissions, dev_states())), materials.decoder),
        save=head.save,
    )


def _new_head(encoder: str, stage: HeadStage, paths: Sequence[Path]) -> Head:
    states = torch.cat(
        [load_file(path)["states"].flatten(0, 1) for path in paths[:_MEASURED_WINDOWS]]
    ).float()
    head = Head(encoder, states.shape[1], stage.width, stage.depth)
    head.mean, head.spread = states.mean(0), states.std(0) + 1e-4
    return head
