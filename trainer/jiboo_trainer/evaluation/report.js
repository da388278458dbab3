"use strict";

const PAGE = 25;
const { language, direction, trials, utterances } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
let chosen = [];
let first = 0;

// Strings become text nodes, so nothing in a corpus is ever read as markup.
function tag(name, properties, ...content) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...content);
  return element;
}

const searchable = (text) => text.normalize("NFC").toLowerCase();

function token(pair) {
  if (!Array.isArray(pair)) return tag("span", {}, pair);
  const [said, heard] = pair;
  if (!heard) return tag("del", {}, said);
  if (!said) return tag("ins", {}, heard);
  return tag("ruby", {}, tag("mark", {}, heard), tag("rt", {}, said));
}

function row(outcome, number, measure) {
  const alignment = outcome?.[measure];
  if (!alignment) return [];
  const gap = measure === "characters" ? "" : " ";
  const tokens = alignment.flatMap((pair) => [token(pair), gap]);
  const count = outcome.errors[measure];
  const guide = outcome.guide ? [tag("small", { lang: language }, outcome.guide)] : [];
  return [
    tag("div", { className: "quiet" }, trials[number], ...guide),
    tag("div", { className: `aligned ${measure}`, lang: language, dir: direction }, ...tokens),
    tag("div", { className: "quiet errors" }, `${count} error${count === 1 ? "" : "s"}`),
  ];
}

function card({ place, speaker, said, trials: outcomes }, measure) {
  const lines = said.filter(Boolean).map((text) => tag("span", { dir: "auto" }, text));
  return tag(
    "article",
    {},
    tag("small", {}, [place, speaker].filter(Boolean).join(" · ")),
    tag("p", { className: "said", lang: language, dir: direction }, ...lines),
    tag("div", { className: "rows" }, ...outcomes.flatMap((each, number) => row(each, number, measure))),
  );
}

function show(from) {
  first = from;
  const page = chosen.slice(first, first + PAGE);
  byId("list").replaceChildren(...page.map((utterance) => card(utterance, byId("measure").value)));
  byId("count").textContent = page.length ? `${first + 1}–${first + page.length} of ${chosen.length}` : "None";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= chosen.length;
}

const WEIGHTS = {
  most: (counts) => counts.reduce((sum, count) => sum + count),
  apart: (counts) => Math.max(...counts) - Math.min(...counts),
  corpus: () => 0,
};

function choose() {
  const [measure, speaker] = [byId("measure").value, byId("speaker")?.value];
  const [weigh, query] = [WEIGHTS[byId("order").value], searchable(byId("query").value.trim())];
  chosen = utterances.filter((utterance) => {
    const outcomes = utterance.trials.filter((outcome) => outcome?.[measure]);
    if (!outcomes.length || (speaker && utterance.speaker !== speaker)) return false;
    utterance.weight = weigh(outcomes.map((outcome) => outcome.errors[measure]));
    const texts = [utterance.place, ...utterance.said, ...outcomes.map((outcome) => outcome.heard)];
    return !query || texts.some((text) => searchable(text).includes(query));
  });
  chosen.sort((one, other) => other.weight - one.weight);
  show(0);
}

for (const [id, step] of [["previous", -PAGE], ["next", PAGE]]) {
  byId(id).addEventListener("click", () => {
    show(first + step);
    byId("utterances").scrollIntoView();
  });
}
document.querySelector(".controls").addEventListener("input", choose);
choose();
