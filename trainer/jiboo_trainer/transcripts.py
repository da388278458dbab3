"""A speech set in any language as lines to learn, without those that cannot be learnt or do not match."""

import json
from collections import Counter
from collections.abc import Callable, Mapping

from jiboo import atomic
from jiboo.features import FRAME_MS
from jiboo.letters.decoder import LetterDecoder
from jiboo.letters.matching import Fit, fit, least_agreement, mismatched
from jiboo_trainer.corpora import Utterance
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.guides.pretrained import digest
from jiboo_trainer.letters.model import LetterModel
from jiboo_trainer.letters.opening import open_trained
from jiboo_trainer.materials import Materials
from jiboo_trainer.stage import Transcribing
from jiboo_trainer.whisper.lines import Line


def transcribed_lines(
    name: str, stage: Transcribing, materials: Materials, fits: Callable[[Line], bool] = lambda _: True
) -> list[Line]:
    """`fits` says whether the model has room for a line's text."""
    orthography, utterances = materials.orthography(name), materials.utterances(name)
    lines, reasons = {}, Counter[str]()
    for utterance in utterances:
        clip = materials.bank.clips[utterance]
        line = Line(orthography.normalise(utterance.text), clip.end - clip.start, clip=clip)
        if not line.text:
            reasons["have no letters"] += 1
        elif line.frames * FRAME_MS > stage.longest_seconds * 1000:
            reasons[f"are longer than {stage.longest_seconds:g} s"] += 1
        elif not fits(line):
            reasons["have more letters than the model has steps"] += 1
        else:
            lines[utterance] = line
    if stage.aligner and materials.recipe.language_of(materials.speech[name]) == materials.language:
        for utterance in _mismatched(name, lines, stage, materials):
            reasons["do not match their transcript"] += 1
            del lines[utterance]
    account = f"{stage.name}: {len(lines)} of {len(utterances)} lines of '{name}' can be used"
    account += "".join(f"; {count} {reason}" for reason, count in reasons.items())
    if not lines:
        raise TrainingError(account)
    materials.reporter.say(account)
    return list(lines.values())


def _mismatched(
    name: str, lines: Mapping[Utterance, Line], stage: Transcribing, materials: Materials
) -> list[Utterance]:
    """They are listed in the run's folder, worst first."""
    heard = [(each.audio.name, each.start_ms, line.text) for each, line in lines.items()]
    if not (kept := materials.scratch / f"fits-{digest(name, heard)}.json").exists():
        atomic.write_all({kept: json.dumps(_fits(name, lines, stage, materials)).encode()})
    if materials.rehearsal:  # whose aligner has learnt nothing
        return []
    fits, utterances = [Fit(*each) for each in json.loads(kept.read_bytes())], list(lines)
    if least_agreement(fits) is None:
        materials.reporter.say(f"{stage.name}: {stage.aligner} hears too little to check '{name}'")
    found = [utterances[at] for at in mismatched(fits)]
    if materials.accelerator.is_main_process:
        listing = "".join(f"{each.place}: {each.text}\n" for each in found)
        path = materials.run.folder / f"mismatched-{stage.name}-{name}.txt"
        atomic.write_all({path: listing.encode(errors="backslashreplace")})
    return found


def _fits(name: str, lines: Mapping[Utterance, Line], stage: Transcribing, materials: Materials) -> list[Fit]:
    model = open_aligner(stage, materials).to(materials.accelerator.device)
    decoder, fits = LetterDecoder(model.alphabet, model.step_ms, orthography=materials.orthography()), []
    with materials.reporter.steps(f"{stage.name}: aligning '{name}'", 0, len(lines)) as advance:
        for line in lines.values():
            assert line.clip
            (emissions,) = model.listen([materials.bank.audio(line.clip)])
            fits.append(fit(decoder, emissions, line.text))
            advance()
    return fits


def open_aligner(stage: Transcribing, materials: Materials) -> LetterModel:
    model = open_trained(materials.locate(stage.aligner or ""))
    if not isinstance(model, LetterModel):
        raise TrainingError(f"{stage.name}: its aligner, {stage.aligner}, is not a letter model")
    return model
