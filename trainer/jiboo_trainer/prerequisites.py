"""What a stage needs, tried before the stages ahead of it take their days.

Models are opened whole, which downloads them, so that the rest of the run needs no network. The Whisper
that someone else's pack names is not downloaded: it must be here already.
"""

from collections.abc import Mapping

from jiboo_trainer.corpora import MANDARIN
from jiboo_trainer.ctc_stage import CtcStage, HeadStage, SplicingStage
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.letters.settings import LetterStage, PretrainingStage
from jiboo_trainer.materials import Materials
from jiboo_trainer.stage import Transcribing
from jiboo_trainer.whisper.settings import PgcaStage, TextStage


def check(materials: Materials, is_next: bool) -> None:
    """The stage that `is_next` is about to open its models itself."""
    stage = materials.stage
    if stage.warm_up > stage.steps > 0:  # as when a recipe that extends another shortens its stage
        raise TrainingError(
            f"{stage.name}: its warm_up of {stage.warm_up:,.0f} steps is longer than its {stage.steps:,} "
            "steps, so it would never reach its learning rate; lower warm_up, or give a share such as 0.1"
        )
    if isinstance(stage, PgcaStage):
        _check_guides(stage, materials)
    if isinstance(stage, SplicingStage):
        from jiboo_trainer.ctc_teachers import head_pack

        for name in dict.fromkeys([stage.teacher, *stage.labellers.values()]):
            if name and not materials.earlier(name):
                head_pack(materials.locate(name))
    if is_next:
        return
    outside = [name for name in (stage.base, stage.teacher) if name and not materials.earlier(name)]
    if isinstance(stage, TextStage):
        from jiboo_trainer.whisper.building import open_transcriber

        for name in outside:
            open_transcriber(materials.locate(name))
    elif isinstance(stage, CtcStage):
        from jiboo_trainer.ctc_lesson import open_teacher, starting_model

        if stage.base in outside:
            starting_model(stage, materials.locate(stage.base))
        if stage.teacher in outside:
            open_teacher(stage, materials)
    elif isinstance(stage, HeadStage) and stage.base in outside:
        from jiboo.whisper.sources import from_hub
        from jiboo_trainer.head_lesson import starting_point

        from_hub(starting_point(stage, materials)[1])
    elif isinstance(stage, LetterStage) and outside:
        from jiboo_trainer.letters import opening

        opening.starting_model(stage, materials.locate(stage.base))
    elif isinstance(stage, PretrainingStage) and outside:
        from jiboo_trainer.letters.pretraining import open_pretrained

        open_pretrained(materials.locate(stage.base))
    if isinstance(stage, Transcribing) and stage.aligner and not materials.earlier(stage.aligner):
        from jiboo_trainer.transcripts import open_aligner

        open_aligner(stage, materials)


def _check_guides(stage: PgcaStage, materials: Materials) -> None:
    from jiboo_trainer.guides.embeddings import Embeddings
    from jiboo_trainer.guides.translators import Translator

    every = _translations(stage, materials)
    if not (lines := [line for line in every if line.get(MANDARIN)]):
        raise TrainingError(
            f"{stage.name}: the corpus has no Mandarin to learn a guide from; add NAME.zh.srt files or a "
            "translation column, or train only the other stages with --stage"
        )
    if unguided := len(every) - len(lines):
        materials.reporter.say(
            f"{stage.name}: {unguided:,} of {len(every):,} lines have no Mandarin, and so no guide"
        )
    _ = Embeddings(materials.locate(stage.bert), stage.bert_layers).model
    others = [language for language in stage.languages if language != MANDARIN]
    if not stage.translator:
        if lacking := [each for each in others if not any(line.get(each) for line in lines)]:
            raise TrainingError(f"{stage.name}: has no translator, and no line has a '{lacking[0]}' guide")
    elif others:
        # Even if every line has its own translations, since the pack will carry it.
        try:
            translator = Translator(materials.locate(stage.translator))
            _ = translator.model
        except TrainingError as error:
            error.add_note(f'with stage.{stage.name}.languages = ["{MANDARIN}"], no translator is needed')
            raise
        for language in others:
            if not all(line.get(language) for line in lines):
                translator.token(language)


def _translations(stage: PgcaStage, materials: Materials) -> list[Mapping[str, str]]:
    sources, lines = materials.sources, list[Mapping[str, str]]()
    for speech in map(materials.speech.__getitem__, stage.shares):
        lines += [each.translations for each in sources.utterances(speech)]
        lines += [{MANDARIN: row["translation"]} for row in sources.rows(speech)]
    return lines
