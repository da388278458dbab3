"""An evaluation as one HTML file that needs nothing else."""

import base64
import hashlib
import json
import unicodedata
from collections.abc import Iterable, Iterator
from functools import partial
from importlib.resources import files
from typing import Any
from xml.etree.ElementTree import Element

from jiboo.scoring import Alignment
from jiboo_trainer.evaluation import sounds_report
from jiboo_trainer.evaluation.markup import Content, figure, folded, outline, page, shaded, table, tag
from jiboo_trainer.evaluation.measures import MEASURES
from jiboo_trainer.evaluation.rare_characters import font_face
from jiboo_trainer.evaluation.record import COMMONEST
from jiboo_trainer.evaluation.results import Attention, Evaluation, Trial
from jiboo_trainer.evaluation.sounds import Sounds
from jiboo_trainer.evaluation.wording import token_text

_HAN = "zh-Hant-TW"  # chooses Taiwan's glyphs; few systems choose a font by "nan"


def report(evaluation: Evaluation, sounds: Sounds) -> bytes:
    script = files(__package__).joinpath("report.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    parts = {
        "Error rates": _rates(evaluation),
        "Paired tests": _comparisons(evaluation),
        "Speakers": _speakers(evaluation),
        "Classes": sounds_report.classes(sounds),
        "Phonemes": sounds_report.phonemes(sounds),
        "Mismatches": sounds_report.doubts(sounds),
        "Confusions": _confusions(evaluation),
        "Gates": _gates(evaluation),
        "Attention": _attention(evaluation),
        "Utterances": _utterances(evaluation),
    }
    body = tag(
        "body",
        *outline(f"Evaluation on {evaluation.corpus}", evaluation.extent, parts),
        tag("script", _script_data(evaluation), type="application/json", id="data"),
        tag("script", script),
    )
    return page("evaluate", body, font_face("".join(body.itertext())), f"script-src 'sha256-{digest}'")


def _language(trial: Trial) -> str:
    return trial.orthography.code if trial.orthography else _HAN


def _rates(evaluation: Evaluation) -> Iterator[Element]:
    spans = {
        trial: (rate.percent, *(rate.interval or (rate.percent, rate.percent)))
        for trial, rates in evaluation.rates.items()
        for rate in [rates["characters"]]
    }
    top = max(map(max, spans.values())) or 1

    def bar(trial: Trial) -> Element:
        rate, low, high = (100 * each / top for each in spans[trial])
        style = f"--rate:{rate:.1f}%;--low:{low:.1f}%;--high:{high:.1f}%"
        return tag("td", tag("div", class_="bar", style=style, aria_hidden="true"))

    yield tag("p", f"In percent, from free decoding, with 95% intervals over {evaluation.resampled}.")
    first, *others = evaluation.measures
    yield table(
        [
            "Model",
            evaluation.varied,
            MEASURES[first],
            "",
            *(MEASURES[each] for each in others),
            "Real-time factor",
        ],
        (
            [
                trial.model.name,
                trial.setting,
                figure(rates[first]),
                bar(trial),
                *(figure(rates.get(measure)) for measure in others),
                tag("td", f"{trial.decoded.real_time_factor:.3f}", tag("small", trial.model.device)),
            ]
            for trial, rates in evaluation.rates.items()
        ),
        names=2,
    )
    yield tag("ul", *(tag("li", note) for note in evaluation.notes), class_="quiet")


def _comparisons(evaluation: Evaluation) -> Iterator[Element]:
    if evaluation.comparisons:
        yield tag("p", "The change in points on the same utterances. Bold where p is below 0.05.")
        yield table(
            ["From", "To", "By CER", *(MEASURES[measure] for measure in evaluation.measures)],
            (
                [
                    each.before.label,
                    each.after.label,
                    each.verdict,
                    *(figure(each.changes.get(measure)) for measure in evaluation.measures),
                ]
                for each in evaluation.comparisons
            ),
            names=3,
        )


def _speakers(evaluation: Evaluation) -> Iterator[Element]:
    if evaluation.speakers:
        rates = evaluation.speaker_rates
        yield tag("p", "CER in percent, with 95% intervals over each speaker's utterances.")
        yield table(
            ["Speaker", "Utterances", *(trial.label for trial in rates)],
            (
                [name, str(len(numbers)), *(figure(each[name].get("characters")) for each in rates.values())]
                for name, numbers in evaluation.speakers.items()
            ),
        )


def _confusions(evaluation: Evaluation) -> Iterator[Element]:
    yield tag("p", "The commonest errors, as what was said → what was heard. ∅ is nothing.")
    for number, trial in enumerate(evaluation.trials):
        lists, token = [], partial(sounds_report.token, language=_language(trial))
        for measure in trial.tallies:
            commonest = trial.confusions(measure).most_common(COMMONEST)
            items = (
                tag("li", token(said), " → ", token(heard), " ", tag("small", f"×{count}"))
                for (said, heard), count in commonest
            )
            found = tag("ol", *items, class_="chips") if commonest else tag("p", "No errors.")
            lists += [tag("h3", measure.capitalize()), found]
        yield folded(trial.label, lists, is_open=not number)


def _gates(evaluation: Evaluation) -> Iterator[Element]:
    trials = [trial for trial in evaluation.trials if trial.gates]
    if trials:
        yield tag("p", "How far each branch is open in each decoder layer: 0 is shut, and ±1 fully open.")
    for trial in trials:
        layers = list(zip(*trial.gates.values(), strict=True))
        widest = max(abs(gate) for layer in layers for gate in layer) or 1
        rows: Iterable[list[Content]] = (
            [str(number), *(shaded(f"{gate:+.3f}", gate / widest) for gate in layer)]
            for number, layer in enumerate(layers, 1)
        )
        yield tag("h3", trial.model.name)
        yield table(["Layer", *trial.gates], rows, class_="gates")


def _attention(evaluation: Evaluation) -> Iterator[Element]:
    trials = [trial for trial in evaluation.trials if trial.attention]
    if trials:
        yield tag(
            "p",
            "Which part of the guide (columns) each character (rows) drew on, for utterances spread through "
            "the corpus. Colour is scaled to each map's largest weight, and a dot marks each row's.",
        )
    for trial in trials:
        languages = dict.fromkeys(language for each in trial.attention for language in each.tokens)
        for number, language in enumerate(languages):
            maps = (_map(evaluation, each, language) for each in trial.attention if language in each.tokens)
            title = f"{trial.model.name}, guide language {language}"
            yield folded(title, [tag("div", *maps, class_="maps")], is_open=not number)


def _map(evaluation: Evaluation, attention: Attention, language: str) -> Element:
    top = max((weight for row in attention.weights[language] for weight in row), default=0) or 1
    rows: Iterable[list[Content]] = (
        [
            character,
            *(shaded("•" * (weight == max(row) > 0), weight / top, title=f"{weight:.2f}") for weight in row),
        ]
        for character, row in zip(attention.characters, attention.weights[language], strict=True)
    )
    said = tag("span", evaluation.utterances[attention.utterance].text, lang=_HAN)
    weights = table(["", *attention.tokens[language]], rows, class_="map", lang=_HAN)
    return tag("figure", tag("figcaption", "Said: ", said), weights)


def _utterances(evaluation: Evaluation) -> Iterator[Element]:
    def choice(label: str, name: str, options: Iterable[tuple[Any, str]]) -> Element:
        listed = (tag("option", text, value=str(value)) for value, text in options)
        return tag("label", label, tag("select", *listed, id=name))

    orders = [("most", "Most errors first"), ("corpus", "As in the corpus")]
    orders += [("apart", "Largest difference first")] * (len(evaluation.trials) > 1)
    # An alphabet is read in words.
    is_spelt = any(trial.orthography for trial in evaluation.trials)
    measures = sorted(evaluation.measures, key=lambda each: is_spelt and each != "words")
    speakers = [("", "All"), *((name, name) for name in evaluation.speakers)]
    yield tag(
        "div",
        choice("Aligned by", "measure", ((each, each.capitalize()) for each in measures)),
        choice("Order", "order", orders),
        *[choice("Speaker", "speaker", speakers)] * bool(evaluation.speakers),
        tag("label", "Containing", tag("input", type="search", id="query")),
        class_="controls",
    )
    yield tag(
        "p",
        tag("ruby", tag("mark", "heard"), tag("rt", "said")),
        " ",
        tag("del", "dropped"),
        " ",
        tag("ins", "added"),
        class_="aligned legend",
    )
    yield tag("noscript", "The utterances are shown by this file's own script, which has been turned off.")
    yield tag("div", id="list")
    yield tag(
        "div",
        tag("button", "Previous", id="previous"),
        tag("span", id="count", role="status"),
        tag("button", "Next", id="next"),
        class_="pager",
    )


def _legible(measure: str, pairs: Alignment) -> Alignment:
    """A mark cannot be drawn apart from its letter, so an error in one shows the two together."""
    if measure == "phonemes":
        return [(said and token_text(said), heard and token_text(heard)) for said, heard in pairs]
    cells: Alignment = []
    for said, heard in pairs:
        if said != heard:
            said, heard = said.replace(" ", "␣"), heard.replace(" ", "␣")
        if cells and any(unicodedata.category(each[0])[0] == "M" for each in (said, heard) if each):
            cells[-1] = cells[-1][0] + said, cells[-1][1] + heard
        else:
            cells.append((said, heard))
    return cells


def _script_data(evaluation: Evaluation) -> str:
    """The script shows a page of these at a time, since a browser labours over thousands."""

    def outcome(trial: Trial, number: int) -> dict[str, Any] | None:
        if not (found := trial.outcomes.get(number)):
            return None
        aligned = {
            measure: [said if said == heard else [said, heard] for said, heard in _legible(measure, pairs)]
            for measure, pairs in found.alignments.items()
        }
        errors = {measure: trial.tallies[measure][number].errors for measure in aligned}
        guide = found.guide * (trial.guide == "wrong")
        return {"heard": " ".join(found.heard), "guide": guide, "errors": errors, **aligned}

    speaker = {number: name for name, numbers in evaluation.speakers.items() for number in numbers}
    utterances = [
        {
            "place": each.place,
            "speaker": speaker.get(number, ""),
            "said": [each.text, each.roman, each.translation],
            "trials": [outcome(trial, number) for trial in evaluation.trials],
        }
        for number, each in enumerate(evaluation.utterances)
    ]
    first = evaluation.trials[0]
    data = {
        "language": _language(first),
        "direction": "rtl" if first.orthography and first.orthography.right_to_left else "ltr",
        "trials": [trial.label for trial in evaluation.trials],
        "utterances": utterances,
    }
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")
