// Finding a station or an OD by name.

import { addressOf, odName } from "./address.js";
import { make, put } from "./dom.js";
import { preferences } from "./preferences.js";
import { placeName, say } from "./words.js";

/** A field with what the service finds listed under it. `options` makes links or buttons of that. */
function finder(attributes, options) {
  const list = make("div", { class: "found", onmousedown: (event) => event.preventDefault() }); // the field keeps the focus
  let finding;
  async function find(q) {
    const reply = await fetch(`/api/search?${new URLSearchParams({ q, lang: preferences.lang })}`).catch(() => null);
    const found = reply?.ok ? options(await reply.json(), input) : [];
    if (q === input.value) put(list, found.length || !q ? found : make("small", {}, say(reply?.ok ? "nothing_found" : "no_answer")));
  }
  async function onkeydown(event) {
    const items = [input, ...list.querySelectorAll("a, button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step) items[items.indexOf(event.target) + step]?.focus();
    else if (event.key === "Escape" && list.firstChild) (input.focus(), put(list));
    else if (event.key === "Enter" && event.target === input && !input.form) finding?.then(() => list.querySelector("a, button")?.click());
    else return;
    event.preventDefault();
  }
  const input = make("input", { autocomplete: "off", maxlength: 100, ...attributes, oninput: () => (finding = find(input.value)) });
  list.addEventListener("click", () => setTimeout(() => put(list)));
  return make("span", { class: "finder", onkeydown }, input, list);
}

export function searchBox() {
  const links = ({ stations, ods }, input) => {
    const link = (href, name, kind) => make("a", { href, onclick: () => void (input.value = "") }, name, make("small", {}, say(kind)));
    return [
      ...stations.map((name) => link(addressOf("/station", { name }), placeName(name), "metro")),
      ...ods.map((od) => link(addressOf("/railway", { od }), odName(od), "railway")),
    ];
  };
  return finder({ id: "search", type: "search", placeholder: say("search"), "aria-label": say("search") }, links);
}

/** A name that is chosen from the list goes into the field, unless `choose` takes it. */
export const stationField = (attributes, choose = (name, input) => (input.value = name)) =>
  finder(attributes, ({ stations }, input) =>
    stations.map((name) => make("button", { type: "button", onclick: () => (choose(name, input), input.focus()) }, name)),
  );
