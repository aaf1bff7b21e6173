// The few shapes that every view is made of. Text only ever becomes text nodes, never markup.

import { patch } from "./patch.js";
import { say } from "./words.js";

function fill(element, attributes, children) {
  element.handlers = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = element.handlers[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(3).filter((child) => child != null && child !== false);

export const byId = (id) => document.getElementById(id);
export const make = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const draw = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A table that is gone for a while, as estimates are during a catch-up, comes back at the same place. */
export function put(element, ...children) {
  const hasTable = () => element.firstChild instanceof HTMLTableElement;
  if (hasTable()) element.tableTop = element.scrollTop;
  patch(element, present(children));
  if (hasTable() && element.tableTop) element.scrollTop = element.tableTop;
}

export const toned = (tone, ...text) => make("span", { class: `toned ${tone ?? ""}` }, text);
export const empty = (key) => make("p", { class: "empty" }, say(key));

export function panel(area, title, ...tools) {
  const [body, note] = [make("div", { class: "body" }), make("small")];
  const header = make("header", {}, make("h2", {}, title), note, tools);
  const element = make("section", { class: "panel", id: area }, header, body);
  element.style.gridArea = area;
  return { element, body, note };
}

export function figures() {
  const element = make("dl", { class: "figures", id: "figures" });
  element.style.gridArea = "figures";
  const card = ({ title, value, note, tone }) =>
    make("div", { class: tone }, make("dt", {}, title), make("dd", { class: "value" }, value), make("dd", {}, note));
  return { element, show: (cards) => put(element, cards.map(card)) };
}

/** Each column is [its heading's key, a function from a row to its cell, its class]. `values` go into the headings. */
export function table(columns, rows, whenEmpty = "none", values = {}) {
  if (!rows.length) return empty(whenEmpty);
  const head = make("tr", {}, columns.map(([key, , kind]) => make("th", { class: kind }, say(key, values))));
  function line(row) {
    const cells = columns.map(([, cell, kind]) => make("td", { class: kind }, cell(row)));
    return make("tr", { "data-key": row.id ?? cells[0].textContent }, cells);
  }
  return make("table", {}, make("thead", {}, head), make("tbody", {}, rows.map(line)));
}

const chosen = new Map(); // by a group's keys, so that a choice outlasts a change of view or language

/** Buttons of which one is pressed. `value` is that one's key. */
export function choices(keys, onChange) {
  const group = { element: make("span", { class: "choices" }) };
  const choose = (key) => {
    chosen.set(`${keys}`, (group.value = key));
    const button = (one) => make("button", { "aria-pressed": `${one === key}`, onclick: () => (choose(one), onChange()) }, say(one));
    put(group.element, keys.map(button));
  };
  choose(chosen.get(`${keys}`) ?? keys[0]);
  return group;
}

/** A typed time applies on Enter or on leaving the field, since each digit of it would otherwise be a time of its own. */
export function timeField(label, apply, type = "datetime-local") {
  const onblur = () => element.value && element.value !== element.defaultValue && apply(element.value);
  const element = make("input", { type, "aria-label": label, onblur, onkeydown: ({ key }) => key === "Enter" && element.blur() });
  function show(time) {
    if (document.activeElement !== element) element.value = element.defaultValue = time.slice(0, 16);
  }
  return { element, show };
}

/** Its address follows the view's parameters. */
export const downloadLink = (path, label, title) => make("a", { class: "button", "data-path": path, download: true, title }, label);
export const download = (view, name) => downloadLink(`/api/${view}/${name}.csv`, "CSV", say("download"));
