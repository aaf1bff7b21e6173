// What an operator can do from the board.

import { parameter } from "./address.js";
import { caller, operator } from "./caller.js";
import { byId, make, put } from "./dom.js";
import { prefer, preferences } from "./preferences.js";
import { previewPane, PREVIEWED } from "./preview.js";
import { stationField } from "./search.js";
import { kindName, say, silenceableKinds } from "./words.js";

const FIELDS = {
  acknowledge: [],
  end: ["note"],
  silence: ["station", "only", "start", "minutes", "note"],
  hold: ["station", "start", "minutes", "note"],
  event: ["station", "start", "minutes", "entries", "exits", "note"],
  closure: ["station", "to", "line", "start", "minutes", "note"],
  limit: ["station", "people_per_5_minutes", "start", "minutes", "note"],
  trains: ["station", "to", "line", "trains", "start", "minutes", "note"],
  advice: ["note"],
};
const INPUTS = {
  operator: { required: true, maxlength: 200 },
  station: { required: true },
  start: { type: "datetime-local" },
  minutes: { type: "number", min: 1, required: true, value: 30 },
  entries: { type: "number", min: 0 },
  exits: { type: "number", min: 0 },
  people_per_5_minutes: { type: "number", min: 0, required: true },
  trains: { type: "number", min: 1, required: true },
  note: { maxlength: 1000 },
};
export const DECLARABLE = ["hold", "event", "closure", "silence"];
const CHOICES = [...DECLARABLE, "limit", "trains"];

const dialog = byId("dialog");
// The id of each request that may or may not have been recorded. Sent again with it, the act is recorded once.
const unanswered = new Map();

const mayAct = () => caller.role === "operate" && !parameter("at");
export const actButton = (request, label, kind) =>
  mayAct() && make("button", { class: kind, "data-key": request.kind, onclick: () => act(request) }, label ?? say(`do_${request.kind}`));

/** Returns what went wrong, if anything did. */
async function send(request) {
  const content = JSON.stringify(Object.entries(request).sort());
  if (!unanswered.has(content)) unanswered.set(content, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const body = JSON.stringify({ request_id: unanswered.get(content), ...request });
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body, signal: AbortSignal.timeout(15_000) };
  const reply = await fetch(`/api/acts?lang=${preferences.lang}`, options).catch(() => null);
  if (reply?.status < 500) unanswered.delete(content);
  if (reply?.status === 401) return say("signed_out");
  return reply?.ok ? null : ((await reply?.json().catch(() => null))?.error ?? say("not_recorded"));
}

async function act(request) {
  const named = { ...request, operator: operator() };
  const error = request.kind === "acknowledge" && named.operator ? await send(named) : "";
  if (error !== null) ask(named, error);
}

/** `request` keeps what was typed for any kind of act, so that changing the kind loses nothing. */
function ask(request, error) {
  const names = [...(caller.name ? [] : ["operator"]), ...FIELDS[request.kind]];
  const problem = make("p", { class: "error", role: "alert" }, error && `✕ ${error}`);
  const confirm = make("button", { class: "primary" }, say("confirm"));
  const typed = () => Object.fromEntries(names.map((name) => [name, form.elements[name].value]));
  function filledIn() {
    const filled = Object.entries(typed()).filter(([, value]) => value);
    return Object.fromEntries(filled.map(([name, value]) => [name, INPUTS[name]?.type === "number" ? Number(value) : value]));
  }
  const preview = previewPane();
  let previewed;
  function showPreview() {
    const { operator: _, note: __, ...wanted } = filledIn();
    const isReady = PREVIEWED.includes(request.kind) && names.every((name) => name === "operator" || form.elements[name].validity.valid);
    if (previewed !== (previewed = JSON.stringify(wanted))) preview.show(isReady ? { kind: request.kind, ...wanted } : null);
  }
  async function onsubmit(event) {
    event.preventDefault();
    const given = filledIn();
    prefer("operator", given.operator);
    confirm.disabled = true;
    const { kind, alerts, ends, advice } = request;
    const requests = advice ? actsOf(advice) : [{ kind, ...(alerts && { alerts }), ...(ends && { ends }) }];
    let failure = null;
    for (const one of requests) failure ??= await send({ ...one, operator: operator(), ...given });
    confirm.disabled = false;
    if (failure) put(problem, `✕ ${failure}`);
    else dialog.close();
  }
  const choice = (kind) =>
    make("button", { type: "button", "aria-pressed": `${kind === request.kind}`, onclick: () => ask({ ...request, ...typed(), kind }, "") }, say(`act_${kind}`));
  const form = make(
    "form",
    { onsubmit, oninput: showPreview, onfocusin: showPreview },
    make("h2", {}, say(`act_${request.kind}`)),
    CHOICES.includes(request.kind) && make("span", { class: "choices" }, CHOICES.map(choice)),
    make("small", {}, say(`about_${request.kind}`)),
    request.lines && make("ul", {}, request.lines.map((line) => make("li", {}, line))),
    names.map((name) => labelledField(name, request)),
    preview.element,
    problem,
    make("footer", {}, make("button", { type: "button", onclick: () => dialog.close() }, say("cancel")), confirm),
  );
  dialog.replaceChildren(form);
  if (!dialog.open) dialog.showModal();
  [...form.elements].find((input) => input.required && !input.value)?.focus();
  showPreview();
}

/** Each has an id of its own, so that pressing again after a failure records only those that are missing. */
function actsOf({ as_of, entry_limits, extra_trains }) {
  const limits = entry_limits.map((limit) => ({ kind: "limit", ...limit }));
  const trains = extra_trains.map(({ from, ...rest }) => ({ kind: "trains", station: from, ...rest }));
  return [...limits, ...trains].map((one, n) => ({ ...one, request_id: `advice ${as_of} ${n}` }));
}

function labelledField(name, request) {
  const isTerminus = request.kind === "trains" && name === "to";
  return make("label", {}, say(isTerminus ? "field_last" : `field_${name}`), field(name, request[name], isTerminus));
}

function field(name, value, required) {
  const attributes = { name, autocomplete: "off", required, ...INPUTS[name], value: value ?? INPUTS[name]?.value };
  if (name === "station" || name === "to") return stationField(attributes);
  if (name !== "only") return make("input", attributes);
  const option = (kind) => make("option", { value: kind, selected: kind === value }, kind ? kindName(kind) : say("every_kind"));
  return make("select", { name }, ["", ...silenceableKinds].map(option));
}
