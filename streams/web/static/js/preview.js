// What the act in the dialog would do, shown while it is being filled in.

import { make, put, table } from "./dom.js";
import { preferences } from "./preferences.js";
import { about, clock, moment, number, percent, say } from "./words.js";

export const PREVIEWED = ["event", "closure", "limit", "trains"];
const PAUSE_MS = 400;
const FIGURES = {
  highest_load: (effect) => about(percent(effect.load)),
  longest_queue: (effect) => [about(number(effect.most_waiting)), make("br"), make("small", {}, effect.waiting_at)],
  left_behind: (effect) => about(number(effect.left_behind)),
  held_outside: (effect) => about(number(effect.held_outside)),
  no_path: (effect) => about(number(effect.no_path)),
};

/** `show(request)` asks once typing pauses. Only the answer to the last request is shown. */
export function previewPane() {
  const element = make("div", { class: "preview", "aria-live": "polite" });
  let [timer, latest] = [];
  async function fetchFor(request) {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(request) };
    const reply = await fetch(`/api/preview?lang=${preferences.lang}`, options).catch(() => null);
    const answer = await reply?.json().catch(() => null);
    if (request === latest) put(element, reply?.ok ? effects(answer) : make("small", {}, answer?.error ?? say("no_preview")));
  }
  function show(request) {
    clearTimeout(timer);
    latest = request;
    put(element, request && make("small", {}, say("working_out")));
    if (request) timer = setTimeout(fetchFor, PAUSE_MS, request);
  }
  return { element, show };
}

function effects({ start, end, like_day, without_it, with_it, put_off, buses_per_hour }) {
  const rows = Object.keys(FIGURES).filter((id) => !(without_it[id] === 0 && with_it[id] === 0)).map((id) => ({ id }));
  const columns = [
    ["estimate", ({ id }) => say(id), "name"],
    ["without_it", ({ id }) => FIGURES[id](without_it), "number"],
    ["with_it", ({ id }) => FIGURES[id](with_it), "number"],
  ];
  const stops = Object.entries(put_off).slice(0, 3).map(([name, people]) => `${name} ${about(number(people))}`);
  return [
    make("small", {}, say(like_day ? "preview_usual" : "preview_live", { start: moment(start), end: clock(end), day: like_day })),
    table(columns, rows),
    stops.length > 0 && make("p", {}, say("preview_bridging", { stations: stops.join(" · "), n: buses_per_hour })),
  ];
}
