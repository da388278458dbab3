"""The model card that every pack carries: what it learnt from, and how it measured."""

from collections.abc import Iterable

from jiboo_trainer.recipe import Recipe
from jiboo_trainer.stage import Source


def licences(sources: Iterable[Source]) -> str:
    return "trained on data under " + "; ".join(sorted({source.licence for source in sources}))


def model_card(recipe: Recipe, checkpoint_cer: float, int8_cer: float) -> str:
    sources = (*recipe.used_speech, *recipe.background, *recipe.text)
    return "\n".join(
        [
            f"# Model card: {recipe.name}",
            "",
            "A Jiboo pack that writes Hokkien speech in Han characters and Tâi-lô, and translates it",
            "into Mandarin.",
            *(["", recipe.notes.strip()] if recipe.notes else []),
            "",
            "## Check at export",
            "",
            f"Character error rate on `{recipe.dev}`, clip by clip and with no guide:",
            f"{int8_cer:.1f}% in int8, and {checkpoint_cer:.1f}% from the checkpoint.",
            "",
            "## Training",
            "",
            "| Stage | Starts from | Teacher | Steps | Hours heard, after augmentation |",
            "|---|---|---|---|---|",
            *(
                f"| {s.name} | {s.base} | {s.teacher or 'none'} | {s.steps} "
                f"| {s.steps * s.batch_seconds / 3600:.0f} |"
                for s in recipe.stage
            ),
            "",
            "## Sources and licences",
            "",
            "| Files | Source | Licence |",
            "|---|---|---|",
            *(f"| `{source.files}` | {source.credit} | {source.licence} |" for source in sources),
            "| `speech_detector.onnx` in this pack | Silero VAD, by the Silero Team | MIT |",
            "",
        ]
    )
