"use strict";

const SHORTEST_MS = 800; // for each cue, when several come at once
const HOLD_MS = 1500; // beyond the cue's own length, since it comes after its speech
const MOST_WAITING = 4;

const cue = document.getElementById("cue");
const partial = document.getElementById("partial");
partial.hidden = new URLSearchParams(location.search).get("partial") === "off";

const waiting = [];
let isBusy = false;
let clearing;

function fill(box, lines) {
  box.replaceChildren(
    ...lines.map(([className, lang, textContent, dir = "ltr"]) =>
      Object.assign(document.createElement("p"), { className, lang, textContent, dir }),
    ),
  );
}

function advance() {
  const next = waiting.shift();
  isBusy = Boolean(next);
  if (!next) return;
  fill(cue, next.lines);
  clearTimeout(clearing);
  clearing = setTimeout(fill, next.duration_ms + HOLD_MS, cue, []);
  setTimeout(advance, SHORTEST_MS);
}

function connect() {
  const events = new EventSource("events");
  events.onopen = () => (document.body.dataset.state = "connected");
  events.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    fill(partial, message.type === "partial" ? message.lines : []);
    if (message.type !== "cue") return;
    if (waiting.push(message) > MOST_WAITING) waiting.shift();
    if (!isBusy) advance();
  };
  // A browser gives up by itself after some kinds of error.
  events.onerror = () => {
    document.body.dataset.state = "waiting";
    fill(partial, []);
    events.close();
    setTimeout(connect, 500);
  };
}

document.fonts.load("1em Iansui"); // or the first caption would have boxes for its rarer characters
connect();
