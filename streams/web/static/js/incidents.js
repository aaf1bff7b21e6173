// The open alerts, by incident, and what operators have declared. It is beside every view.

import { actButton } from "./acts.js";
import { parameter, subjectLinks } from "./address.js";
import { make, panel, put, toned } from "./dom.js";
import { clock, explanation, kindName, levelName, MARKS, moment, placeName, say, silenceableKinds } from "./words.js";

const MAX_INCIDENTS = 50;
const MAX_NEWS = 4;
const MAX_STEPS = 4;

export function incidentsPanel() {
  const tools = make("span");
  const { element, body, note } = panel("alerts", say("open_alerts"), tools);
  function show({ incidents, acts }) {
    put(tools, actButton({ kind: "hold", station: parameter("name") }, say("declare")));
    put(note, incidents.length ? `${incidents.length}` : "");
    put(
      body,
      incidents.length ? incidents.slice(0, MAX_INCIDENTS).map(card) : make("p", { class: "all-clear" }, toned("good", `✓ ${say("all_clear")}`)),
      incidents.length > MAX_INCIDENTS && make("a", { href: "/alerts" }, say("more_alerts", { n: incidents.length - MAX_INCIDENTS })),
      acts.map(declaration),
    );
  }
  return { element, show };
}

function card({ id, severity, unanswered, alerts, acknowledged }) {
  const [first, ...others] = alerts;
  const action = alerts.find((alert) => alert.severity === severity && alert.action)?.action;
  const waiting = alerts.filter((alert) => !alert.acknowledged_by);
  // What makes the card grave, or makes it sound, is never folded away.
  const isGravest = (alert) => (unanswered ? alert.severity === unanswered && !alert.acknowledged_by && !alert.silenced : alert.severity === severity);
  const gravest = !isGravest(first) && others.find(isGravest);
  const holdable = [first, gravest].find((alert) => alert?.kind === "surge" && alert.subject !== "network" && !alert.held);
  const rest = others.filter((alert) => alert !== gravest);
  const [advised] = alerts.filter((alert) => alert.advice).sort((a, b) => b.advice.queue_without - a.advice.queue_without);
  const notifying = alerts.filter((alert) => !alert.silenced);
  return make(
    "article",
    { class: `incident ${severity} ${unanswered ? "unanswered" : ""}`, "data-key": id },
    make("div", {}, toned(severity, `${levelName(severity)} · ${kindName(first.kind)}`), make("small", {}, ` ${clock(first.raised_at)}`)),
    make("h3", {}, subjectLinks(first)),
    make("p", {}, explanation(first)),
    gravest && make("p", {}, member(gravest)),
    action && make("p", { class: "action" }, `➜ ${action}`),
    acknowledged && make("p", { class: "acknowledged" }, `✓ ${say("acknowledged", { name: acknowledged.operator, time: clock(acknowledged.time) })}`),
    acknowledged && waiting.length > 0 && news(waiting),
    rest.length > 0 && make("details", {}, make("summary", {}, say("related", { n: rest.length })), rest.map((alert) => make("div", { "data-key": alert.id }, member(alert)))),
    make(
      "footer",
      {},
      waiting.length > 0 && actButton({ kind: "acknowledge", alerts: waiting.slice(0, 1000).map((alert) => alert.id) }, null, "primary"),
      silenceableKinds.includes(notifying[0]?.kind) && actButton(silenceOf(notifying[0])),
      holdable && actButton({ kind: "hold", station: holdable.subject }),
      notifying.length < alerts.length && make("span", {}, `⊘ ${notifying.length ? say("still_notify", { n: notifying.length, of: alerts.length }) : say("silenced")}`),
      first.held && make("span", {}, `❚❚ ${say("held")}`),
    ),
    advised && advice(advised),
  );
}

/** It is one plan, though each alert tells what it does for its own platform. */
function advice({ advice, advice_lines: [effect, ...steps] }) {
  const more = steps.length > MAX_STEPS && make("li", { class: "muted" }, say("n_more", { n: steps.length - MAX_STEPS }));
  const list = make("ul", {}, steps.slice(0, MAX_STEPS).map((step) => make("li", {}, step)), more);
  return make("div", { class: "advice" }, effect, list, actButton({ kind: "advice", advice, lines: steps }));
}

/** Of a crowd, all at once. The whole network is silenced for one kind of alert alone, unless the operator says otherwise. */
function silenceOf({ kind, subject, incident_station }) {
  if (incident_station && incident_station !== "network") return { kind: "silence", station: incident_station };
  return subject === "network" ? { kind: "silence", station: placeName(subject), only: kind } : { kind: "silence", station: subject };
}

/** The alerts that have opened or grown graver since the incident was acknowledged, gravest first. */
function news(alerts) {
  function item(alert) {
    const before = alert.acknowledgements.at(-1)?.severity;
    return make("li", {}, name(alert), before && make("small", {}, ` ${say("was_level", { level: levelName(before) })}`));
  }
  const sorted = alerts.toSorted((a, b) => MARKS[b.severity].length - MARKS[a.severity].length);
  const more = alerts.length > MAX_NEWS && make("li", { class: "muted" }, say("n_more", { n: alerts.length - MAX_NEWS }));
  return make("div", { class: "news" }, make("b", {}, say("new_since")), make("ul", {}, sorted.slice(0, MAX_NEWS).map(item), more));
}

const name = (alert) => [toned(alert.severity, `${MARKS[alert.severity]} ${kindName(alert.kind)} `), make("b", {}, subjectLinks(alert))];
const member = (alert) => [name(alert), alert.silenced && " ⊘", make("br"), make("span", { class: "muted" }, explanation(alert))];

function declaration(act) {
  const span = `${moment(act.start)} – ${act.start.slice(0, 10) === act.end.slice(0, 10) ? clock(act.end) : moment(act.end)}`;
  const about = make("small", {}, `${span} · ${act.operator} ${act.note}`, act.detail && [make("br"), act.detail]);
  const text = make("span", {}, make("b", {}, `${say(`act_${act.kind}`)} · ${act.subject}`), make("br"), about);
  return make("div", { class: "declared", "data-key": act.id }, text, actButton({ kind: "end", ends: act.id }));
}
