"""A comparison's figures: a table for the terminal, and one for each strategy that `jiboo rank` can read."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from jiboo import atomic
from jiboo.scoring import FEWEST_SAMPLES, Tally, error_rate, paired_change
from jiboo_trainer.evaluation.spelt import percents
from jiboo_trainer.evaluation.table import table
from jiboo_trainer.evaluation.wording import counted, p_text, with_interval
from jiboo_trainer.run import Run
from jiboo_trainer.transfer.scores import GREEDILY, WITH_MODEL, ZERO_SHOT, Scores
from jiboo_trainer.transfer.strategies import Arm
from jiboo_trainer.transfer.study import BASELINE, Trial

_NAMES = {"words": "WER", "characters": "CER"}


class Results:
    def __init__(self, run: Run, scores: Scores) -> None:
        self._run, self._errors, self._test = run, scores.errors, scores.test
        self._seeds: dict[Arm, list[int]] = {}
        for trial in self._errors:
            self._seeds.setdefault(trial.arm, []).append(trial.seed)
        any_one = self._errors[Trial(BASELINE, 1)]
        self._ways = [way for way in (WITH_MODEL, GREEDILY) if way in any_one]
        self._measures = [measure for measure in _NAMES if measure in any_one[GREEDILY][0]]
        speakers = [each.speaker for each in self._test.utterances]
        self._speakers = len(set(speakers) - {""})
        self._groups = speakers if all(speakers) and self._speakers >= FEWEST_SAMPLES else None

    def _pooled(self, arm: Arm, way: str, measure: str, seeds: Sequence[int]) -> list[Tally]:
        """Each utterance's errors under all the seeds together."""
        by_seed = ([each[measure] for each in self._errors[Trial(arm, seed)][way]] for seed in seeds)
        return [Tally(*map(sum, zip(*tallies, strict=True))) for tallies in zip(*by_seed, strict=True)]

    def _label(self, arm: Arm) -> list[str]:
        is_control = any(each.control for each in self._run.recipe.speech if each.name == arm.source)
        return [arm.method, arm.source + " (control)" * is_control]

    def _rates(self, arm: Arm) -> list[str]:
        return [
            with_interval(error_rate(self._pooled(arm, way, measure, self._seeds[arm]), self._groups))
            for way in self._ways
            for measure in self._measures
        ]

    def _change(self, arm: Arm) -> list[str]:
        """In the CER that a pack would have, against the same seeds of the target alone."""
        way, seeds = self._ways[0], sorted(self._seeds[arm])
        each = ", ".join(
            f"{percents(self._errors[Trial(arm, seed)][way])['characters']:.1f}" for seed in seeds
        )
        seeds = [seed for seed in seeds if seed in self._seeds[BASELINE]]
        if arm == BASELINE:
            return [each, "", ""]
        before, after = (self._pooled(one, way, "characters", seeds) for one in (BASELINE, arm))
        change = paired_change(before, after, self._groups)
        return [each, with_interval(change), p_text(change)]

    def lines(self) -> Iterator[str]:
        size, drawn = (
            counted(len(self._test.clips), "utterance"),
            "speakers" if self._groups else "utterances",
        )
        yield f"Test set: {size}" + f" from {counted(self._speakers, 'speaker')}" * bool(self._speakers)
        yield f"Errors in percent, as the mean of the seeds, with 95% intervals over {drawn}"
        columns = [
            _NAMES[each] + " with LM" * (way == WITH_MODEL) for way in self._ways for each in self._measures
        ]
        yield from table(
            ["Strategy", "Source", *columns], [self._label(a) + self._rates(a) for a in self._seeds]
        )
        yield from table(
            [
                "Strategy",
                "Source",
                f"CER{' with LM' * (WITH_MODEL in self._ways)} by seed",
                "Against target-only",
                "p",
            ],
            [self._label(arm) + self._change(arm) for arm in self._seeds],
        )

    def tables(self) -> dict[Path, bytes]:
        """Apart, since a mean over strategies would say nothing of the sources."""
        ways = {"{}": self._ways[0], "zero_shot_{}": ZERO_SHOT, "greedy_{}": GREEDILY}
        header = [
            "strategy",
            "source",
            "seed",
            *(way.format(n.lower()) for way in ways for n in _NAMES.values()),
        ]
        rows: dict[str, list[list[str]]] = {}
        for trial, errors in self._errors.items():
            rates = [percents(errors[way]) if way in errors else {} for way in ways.values()]
            cells = [
                f"{rate[measure]:.2f}" if measure in rate else "" for rate in rates for measure in _NAMES
            ]
            method = trial.arm.method
            rows.setdefault(method, [header]).append([method, trial.arm.source, str(trial.seed), *cells])
        return {
            self._run.folder / "results" / f"{method}.tsv": "".join(
                "\t".join(row) + "\n" for row in each
            ).encode()
            for method, each in rows.items()
        }


def report(run: Run, scores: Scores) -> list[str]:
    """Writes the tables, and gives what to print."""
    results = Results(run, scores)
    lines = [*results.lines(), "", *scores.notes]
    summary = "\n".join(lines).rstrip() + "\n"
    atomic.write_all(results.tables() | {run.folder / "results" / "summary.txt": summary.encode()})
    # By dev, so that the test set's figures stay those of a model that it did not choose.
    rates = {trial.stage: run.outcome(trial.stage).get("dev_cer") for trial in scores.errors}
    lines.append(f"Wrote {run.folder / 'results'}")
    if measured := {name: rate for name, rate in rates.items() if rate is not None}:
        best = min(measured, key=measured.__getitem__)
        lines.append(f"To make a pack of the best on dev: jiboo export {run.folder} PACK --stage {best}")
    return lines
