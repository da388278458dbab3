"""A letters stage, made ready for the loop."""

import json
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise

import torch
from torch import Tensor

from jiboo import atomic
from jiboo.features import FRAME_MS
from jiboo.letters.decoder import LetterDecoder, Weights
from jiboo_trainer.letters.model import LetterModel
from jiboo_trainer.letters.objective import Batches, Objective
from jiboo_trainer.letters.opening import starting_model
from jiboo_trainer.letters.settings import LetterStage
from jiboo_trainer.loop import Lesson
from jiboo_trainer.materials import Materials
from jiboo_trainer.transcripts import transcribed_lines
from jiboo_trainer.whisper.lines import Line
from jiboo_trainer.whisper.speaking import Speaker
from jiboo_trainer.whisper.syllables import Stock
from jiboo_trainer.whisper.syllabus import Syllabus

_RAREST = 1e-6  # of all steps, for a letter that only a corrected transcript had


def prepare(stage: LetterStage, materials: Materials, seed: int) -> Lesson:
    model = starting_model(stage, materials.locate(stage.base))

    def fits(line: Line) -> bool:
        """CTC needs a step for each letter, and one more between two alike."""
        needed = len(line.text) + sum(a == b for a, b in pairwise(line.text)) + stage.language_tokens
        return needed * model.step_ms <= line.frames * FRAME_MS

    lines = {name: transcribed_lines(name, stage, materials, fits) for name in stage.shares}
    written = {
        line: [f"<{materials.orthography(name).code}>"] * stage.language_tokens + list(line.text)
        for name, each in lines.items()
        for line in each
    }
    # A resumed stage keeps its alphabet, even if a transcript has been corrected since.
    if not (kept := materials.scratch / "alphabet.json").exists():
        atomic.write_all({kept: json.dumps(["", *sorted(set(chain(*written.values())))]).encode()})
    numbers = {letter: at for at, letter in enumerate(json.loads(kept.read_bytes()))}
    spellings = {line: [numbers[each] for each in text if each in numbers] for line, text in written.items()}
    torch.manual_seed(seed)  # checking transcripts, which a resumed run skips, may have drawn numbers
    model.respell(list(numbers), _shares(spellings, len(numbers), model))

    bank = materials.bank
    speaker = Speaker(Stock([]), bank.speech, materials.backgrounds, stage.augmentation, 0)
    greedy = LetterDecoder(model.alphabet, model.step_ms, None, Weights(beam=1), materials.orthography())
    renewed = {each for adapter in model.adapters if stage.new_adapters for each in adapter.parameters()}
    return Lesson(
        objective=Objective(model, torch.from_numpy(bank.samples), stage.time_masking),
        pretrained=set(model.pretrained) - renewed,
        batches=Batches(Syllabus.of(lines, materials, seed), speaker, spellings, seed),
        evaluate=lambda: materials.dev.rate(
            map(greedy.text, model.listen(materials.dev.clips)), materials.measure
        ),
        save=model.save,
    )


def _shares(spellings: Mapping[Line, Sequence[int]], letters: int, model: LetterModel) -> Tensor:
    """Of all steps, for each letter. The blank takes the rest, and no layer should be bent to learn that."""
    steps = sum(line.frames for line in spellings) * FRAME_MS / model.step_ms
    shares = torch.bincount(torch.tensor(list(chain(*spellings.values()))), minlength=letters) / steps
    shares[0] = 1 - shares.sum()
    return shares.clamp(min=_RAREST)
