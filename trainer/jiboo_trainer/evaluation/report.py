"""An evaluation as one HTML file that needs nothing else. Text is escaped where the tree is written."""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from typing import Any
from xml.etree.ElementTree import Element, tostring

from jiboo.scoring import Change, Rate
from jiboo_trainer.evaluation.measures import MEASURES
from jiboo_trainer.evaluation.rare_characters import font_face
from jiboo_trainer.evaluation.record import COMMONEST
from jiboo_trainer.evaluation.results import Attention, Evaluation, Trial
from jiboo_trainer.evaluation.wording import change_text, interval_text, p_text, rate_text

OPENING = b"<!doctype html>\n<!-- jiboo evaluate -->\n"  # by which an earlier report is known
_HAN = "zh-Hant-TW"  # chooses Taiwan's glyphs; few systems choose a font by "nan"

Content = Element | str


def report(evaluation: Evaluation) -> bytes:
    style, script = (files(__package__).joinpath(f"report.{end}").read_text("utf-8") for end in ("css", "js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; font-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    parts = {
        "Error rates": _rates(evaluation),
        "Paired tests": _comparisons(evaluation),
        "Speakers": _speakers(evaluation),
        "Confusions": _confusions(evaluation),
        "Gates": _gates(evaluation),
        "Attention": _attention(evaluation),
        "Utterances": _utterances(evaluation),
    }
    sections = {title: content for title, part in parts.items() if (content := list(part))}
    body = _tag(
        "body",
        _tag("h1", f"Evaluation on {evaluation.corpus}"),
        _tag("p", evaluation.extent, class_="quiet"),
        _tag("nav", *(_tag("a", title, href=f"#{_anchor(title)}") for title in sections)),
        *(_tag("section", _tag("h2", title), *each, id=_anchor(title)) for title, each in sections.items()),
        _tag("script", _script_data(evaluation), type="application/json", id="data"),
        _tag("script", script),
    )
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", http_equiv="Content-Security-Policy", content=policy),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", f"Evaluation on {evaluation.corpus}"),
        _tag("style", style, font_face("".join(body.itertext()))),
    )
    page = tostring(_tag("html", head, body, lang="en"), "unicode", method="html")
    return OPENING + page.encode(errors="replace")


def _tag(tag: str, /, *content: Content, **attributes: str) -> Element:
    element = Element(tag, {name.rstrip("_").replace("_", "-"): value for name, value in attributes.items()})
    for part in content:
        if isinstance(part, Element):
            element.append(part)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + part
        else:
            element.text = (element.text or "") + part
    return element


def _anchor(title: str) -> str:
    return title.lower().replace(" ", "-")


def _table(header: Iterable[str], rows: Iterable[Sequence[Content]], names: int = 1, **more: str) -> Element:
    """The first cells of a row are `names`, and the rest are figures: text, or a `td` of their own."""
    top = (_tag("th", text, scope="col", class_="name" * (at < names)) for at, text in enumerate(header))
    body = (
        _tag(
            "tr",
            *(_tag("th", cell, scope="row", class_="name") for cell in row[:names]),
            *(cell if isinstance(cell, Element) else _tag("td", cell) for cell in row[names:]),
        )
        for row in rows
    )
    table = _tag("table", _tag("thead", _tag("tr", *top)), _tag("tbody", *body), **more)
    return _tag("div", table, class_="scroll", tabindex="0")


def _figure(figure: Rate | Change | None) -> Content:
    if figure is None:
        return "–"
    if isinstance(figure, Rate):
        return _tag("td", rate_text(figure), _tag("small", interval_text(figure)))
    value = _tag("strong" if figure.is_significant else "span", change_text(figure))
    return _tag("td", value, _tag("small", interval_text(figure)), _tag("small", f"p {p_text(figure)}"))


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
        return _tag("td", _tag("div", class_="bar", style=style, aria_hidden="true"))

    yield _tag("p", f"In percent, from free decoding, with 95% intervals over {evaluation.resampled}.")
    first, *others = evaluation.measures
    yield _table(
        ["Model", "Guide", MEASURES[first], "", *(MEASURES[each] for each in others), "Real-time factor"],
        (
            [
                trial.model.name,
                trial.guide,
                _figure(rates[first]),
                bar(trial),
                *(_figure(rates.get(measure)) for measure in others),
                _tag("td", f"{trial.decoded.real_time_factor:.3f}", _tag("small", trial.model.device)),
            ]
            for trial, rates in evaluation.rates.items()
        ),
        names=2,
    )
    yield _tag("ul", *(_tag("li", note) for note in evaluation.notes), class_="quiet")


def _comparisons(evaluation: Evaluation) -> Iterator[Element]:
    if evaluation.comparisons:
        yield _tag("p", "The change in points on the same utterances. Bold where p is below 0.05.")
        yield _table(
            ["From", "To", "By CER", *(MEASURES[measure] for measure in evaluation.measures)],
            (
                [
                    each.before.label,
                    each.after.label,
                    each.verdict,
                    *(_figure(each.changes.get(measure)) for measure in evaluation.measures),
                ]
                for each in evaluation.comparisons
            ),
            names=3,
        )


def _speakers(evaluation: Evaluation) -> Iterator[Element]:
    if evaluation.speakers:
        rates = evaluation.speaker_rates
        yield _tag("p", "CER in percent, with 95% intervals over each speaker's utterances.")
        yield _table(
            ["Speaker", "Utterances", *(trial.label for trial in rates)],
            (
                [name, str(len(numbers)), *(_figure(each[name].get("characters")) for each in rates.values())]
                for name, numbers in evaluation.speakers.items()
            ),
        )


def _confusions(evaluation: Evaluation) -> Iterator[Element]:
    yield _tag("p", "The commonest errors, as what was said → what was heard. ∅ is nothing.")
    for number, trial in enumerate(evaluation.trials):
        lists = []
        for measure in trial.tallies:
            commonest = trial.confusions(measure).most_common(COMMONEST)
            items = (
                _tag("li", f"{said or '∅'} → {heard or '∅'} ", _tag("small", f"×{count}"))
                for (said, heard), count in commonest
            )
            found = _tag("ol", *items, class_="chips", lang=_HAN) if commonest else _tag("p", "No errors.")
            lists += [_tag("h3", measure.capitalize()), found]
        yield _folded(trial.label, lists, is_open=not number)


def _folded(title: str, content: Iterable[Element], is_open: bool) -> Element:
    return _tag("details", _tag("summary", title), *content, **({"open": ""} if is_open else {}))


def _shaded(text: str, strength: float, **more: str) -> Element:
    sign = "heat negative" if strength < 0 else "heat"
    return _tag("td", text, class_=sign, style=f"--heat:{abs(strength):.2f}", **more)


def _gates(evaluation: Evaluation) -> Iterator[Element]:
    trials = [trial for trial in evaluation.trials if trial.gates]
    if trials:
        yield _tag("p", "How far each branch is open in each decoder layer: 0 is shut, and ±1 fully open.")
    for trial in trials:
        layers = list(zip(*trial.gates.values(), strict=True))
        widest = max(abs(gate) for layer in layers for gate in layer) or 1
        rows: Iterable[list[Content]] = (
            [str(number), *(_shaded(f"{gate:+.3f}", gate / widest) for gate in layer)]
            for number, layer in enumerate(layers, 1)
        )
        yield _tag("h3", trial.model.name)
        yield _table(["Layer", *trial.gates], rows, class_="gates")


def _attention(evaluation: Evaluation) -> Iterator[Element]:
    trials = [trial for trial in evaluation.trials if trial.attention]
    if trials:
        yield _tag(
            "p",
            "Which part of the guide (columns) each character (rows) drew on, for utterances spread through "
            "the corpus. Colour is scaled to each map's largest weight, and a dot marks each row's.",
        )
    for trial in trials:
        languages = dict.fromkeys(language for each in trial.attention for language in each.tokens)
        for number, language in enumerate(languages):
            maps = (_map(evaluation, each, language) for each in trial.attention if language in each.tokens)
            title = f"{trial.model.name}, guide language {language}"
            yield _folded(title, [_tag("div", *maps, class_="maps")], is_open=not number)


def _map(evaluation: Evaluation, attention: Attention, language: str) -> Element:
    top = max((weight for row in attention.weights[language] for weight in row), default=0) or 1
    rows: Iterable[list[Content]] = (
        [
            character,
            *(_shaded("•" * (weight == max(row) > 0), weight / top, title=f"{weight:.2f}") for weight in row),
        ]
        for character, row in zip(attention.characters, attention.weights[language], strict=True)
    )
    said = _tag("span", evaluation.utterances[attention.utterance].text, lang=_HAN)
    table = _table(["", *attention.tokens[language]], rows, class_="map", lang=_HAN)
    return _tag("figure", _tag("figcaption", "Said: ", said), table)


def _utterances(evaluation: Evaluation) -> Iterator[Element]:
    def choice(label: str, name: str, options: Iterable[tuple[Any, str]]) -> Element:
        listed = (_tag("option", text, value=str(value)) for value, text in options)
        return _tag("label", label, _tag("select", *listed, id=name))

    orders = [("most", "Most errors first"), ("corpus", "As in the corpus")]
    orders += [("apart", "Largest difference first")] * (len(evaluation.trials) > 1)
    speakers = [("", "All"), *((name, name) for name in evaluation.speakers)]
    yield _tag(
        "div",
        choice("Aligned by", "measure", ((each, each.capitalize()) for each in evaluation.measures)),
        choice("Order", "order", orders),
        *[choice("Speaker", "speaker", speakers)] * bool(evaluation.speakers),
        _tag("label", "Containing", _tag("input", type="search", id="query")),
        class_="controls",
    )
    yield _tag(
        "p",
        _tag("ruby", _tag("mark", "heard"), _tag("rt", "said")),
        " ",
        _tag("del", "dropped"),
        " ",
        _tag("ins", "added"),
        class_="aligned legend",
    )
    yield _tag("noscript", "The utterances are shown by this file's own script, which has been turned off.")
    yield _tag("div", id="list")
    yield _tag(
        "div",
        _tag("button", "Previous", id="previous"),
        _tag("span", id="count", role="status"),
        _tag("button", "Next", id="next"),
        class_="pager",
    )


def _script_data(evaluation: Evaluation) -> str:
    """The script shows a page of these at a time, since a browser labours over thousands."""

    def outcome(trial: Trial, number: int) -> dict[str, Any] | None:
        if not (found := trial.outcomes.get(number)):
            return None
        aligned = {
            measure: [said if said == heard else [said, heard] for said, heard in pairs]
            for measure, pairs in found.alignments.items()
        }
        return {"heard": " ".join(found.heard), "guide": found.guide * (trial.guide == "wrong"), **aligned}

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
    data = {
        "language": _HAN,
        "trials": [trial.label for trial in evaluation.trials],
        "utterances": utterances,
    }
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")
