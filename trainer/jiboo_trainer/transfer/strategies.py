"""Each strategy as the stages that take the place of a recipe's last, which learns the target."""

from typing import Any, NamedTuple

from jiboo.errors import no_such
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.recipe import Recipe, overridden, validated
from jiboo_trainer.stage import Batched, Speech
from jiboo_trainer.transfer.arguments import Strategy

Settings = dict[str, Any]

# These reshape a base, which must happen only once.
_SURGERY = ("layers", "encoder", "encoder_layers", "decoder_layers", "new_adapters")
_OF_THE_TARGET = ("aligner", "language_token", "hours")
_OF_EVALUATION = ("evaluations", "evaluate_every", "patience", "dev_clips")


class Arm(NamedTuple):
    """One way to learn the target."""

    strategy: Strategy
    source: str = ""  # a speech set
    hours: float | None = None  # of it

    @property
    def method(self) -> str:
        """The same for every source."""
        if not self.hours:
            return self.strategy
        cap = f"{self.hours:g}h" if self.hours >= 1 else f"{60 * self.hours:g}min"
        return f"{self.strategy}-{cap.replace('.', '_')}"


class Plan(NamedTuple):
    speech: list[Settings]  # further sets
    stages: list[Settings]


def sources(recipe: Recipe) -> list[Speech]:
    """The speech sets in other languages."""
    return [each for each in recipe.speech if recipe.language_of(each) != recipe.language]


def _without(settings: Settings, *keys: str) -> Settings:
    return {key: value for key, value in settings.items() if key not in keys}


def plan(recipe: Recipe, arm: Arm, name: str, suffix: str = "") -> Plan:
    """The last stage is called `name`. One ahead of it is named after its source, and then the `suffix`."""
    last = recipe.stage[-1]
    if not recipe.language or last.kind not in ("letters", "whisper"):
        raise TrainingError(
            f"{recipe.name}: transfer needs a recipe that has a `language`, and that ends in a letters or "
            "whisper stage"
        )
    target: Settings = last.model_dump(exclude_unset=True) | {"kind": last.kind, "name": name}
    if arm.strategy == "target-only":
        return Plan([], [target])
    if arm.strategy in ("tokens", "pretraining") and last.kind != "letters":
        raise TrainingError(f"{recipe.name}: the strategy '{arm.strategy}' needs a letters stage")
    if arm.strategy == "sequential":
        first = overridden(_without(target, *_OF_THE_TARGET), recipe.transfer.sequential)
        first |= {"name": arm.source + suffix, "shares": {arm.source: 1}}
        return Plan([], [first, _without(target, *_SURGERY) | {"base": first["name"]}])
    if arm.strategy == "pretraining":
        # A set of its own, so that it needs no text and none of it is held out.
        (source,) = (each.model_dump() for each in recipe.speech if each.name == arm.source)
        sound = source | {"name": f"{arm.source}-sound", "kind": "unlabelled"}
        common = {key: target[key] for key in target.keys() & Batched.model_fields}
        first = overridden(_without(common, *_OF_THE_TARGET, *_OF_EVALUATION), recipe.transfer.pretraining)
        first |= {"kind": "pretraining", "name": sound["name"] + suffix, "shares": {sound["name"]: 1}}
        return Plan([sound], [first, target | {"base": first["name"]}])
    # In epochs, every line counts alike. In steps, the source has half of each batch.
    target["shares"] = last.shares | {arm.source: 1 if target.get("epochs") else sum(last.shares.values())}
    if arm.hours:
        target["hours"] = target.get("hours", {}) | {arm.source: arm.hours}
    return Plan([], [target | ({"language_tokens": True} if arm.strategy == "tokens" else {})])


def with_plans(recipe: Recipe, *plans: Plan) -> Recipe:
    """With their stages in place of its last. Those of one name are trained once, as the first has it."""
    settings = recipe.model_dump(exclude={"transfer"})
    speech, stages = settings["speech"], settings["stage"][:-1]
    for own, added in ((speech, [each.speech for each in plans]), (stages, [each.stages for each in plans])):
        for section in (section for sections in added for section in sections):
            own += [section] * all(section["name"] != each["name"] for each in own)
    return validated(settings | {"speech": speech, "stage": stages}, recipe.name)


def arm_of(recipe: Recipe, strategy: Strategy, source: str, hours: float | None = None) -> Arm:
    """The recipe's cap on the source holds for joint training, unless another is given."""
    if strategy == "target-only":
        return Arm(strategy)
    return Arm(strategy, source, hours or recipe.transfer.hours if strategy in ("joint", "tokens") else None)


def with_strategy(recipe: Recipe) -> Recipe:
    """As `jiboo train` carries it out."""
    transfer, names = recipe.transfer, [each.name for each in sources(recipe)]
    if transfer.strategy == "target-only":
        return recipe
    if transfer.source and transfer.source not in names:
        raise TrainingError(f"{recipe.name}: {no_such('source', transfer.source, names)}")
    if not transfer.source and len(names) != 1:
        advice = (
            "name it with --source" if not names else "choose it as transfer.source, or run `jiboo compare`"
        )
        raise TrainingError(f"{recipe.name}: the strategy '{transfer.strategy}' needs one source; {advice}")
    arm = arm_of(recipe, transfer.strategy, transfer.source or names[0])
    return with_plans(recipe, plan(recipe, arm, recipe.stage[-1].name))
