// A shift's alerts, and what operators did.

import { addressOf, go, parameter, subjectLinks, thisAddressWith } from "../address.js";
import { download, downloadLink, make, panel, put, table, timeField, toned } from "../dom.js";
import { explanation, kindName, levelName, moment, say } from "../words.js";

const MAX_ROWS = 500;

const alertColumns = [
  ["raised", (alert) => make("a", { href: addressOf("/", { at: alert.raised_at.slice(0, 16) }), class: alert.id === parameter("id") && "chosen", title: say("look_back") }, moment(alert.raised_at))],
  ["ended", (alert) => (alert.end ? moment(alert.end) : make("b", {}, say("still_open")))],
  ["level", (alert) => toned(alert.severity, levelName(alert.severity))],
  ["kind", (alert) => `${alert.id === alert.incident ? "" : "↳ "}${kindName(alert.kind)}`],
  ["subject", subjectLinks, "prose subject"],
  ["explanation", explanation, "prose wide"],
  ["response", (alert) => alert.response || "–", "prose subject"],
];

const actColumns = [
  ["time", (act) => moment(act.time)],
  ["operator", (act) => act.operator],
  ["act", (act) => say(`act_${act.kind}`)],
  ["subject", (act) => act.subject, "prose subject"],
  ["from", (act) => moment(act.start)],
  ["until", (act) => moment(act.end)],
  ["detail", (act) => act.detail, "prose subject"],
  ["note", (act) => act.note, "prose"],
];

function build() {
  const [since, until] = [["since", "from"], ["until", "until"]].map(([name, key]) => timeField(say(key), (time) => go(thisAddressWith({ [name]: time }))));
  const range = make("span", { class: "range" }, since.element, "–", until.element);
  const log = panel("log", say("alerts"), range, downloadLink("/api/shift.html", say("shift_report")), download("shift", "alerts"));
  const acts = panel("acts", say("acts"), download("shift", "acts"));
  let sought = parameter("id");
  function show(view) {
    since.show(view.since);
    until.show(view.until);
    put(log.note, say(view.alerts.length > MAX_ROWS ? "newest_alerts" : "alerts_in_incidents", { n: view.alerts.length, incidents: view.incidents.length, shown: MAX_ROWS }));
    put(log.body, table(alertColumns, view.alerts.slice(0, MAX_ROWS)));
    if (sought) log.body.querySelector(".chosen")?.scrollIntoView({ block: "center" });
    sought = null;
    put(acts.body, table(actColumns, view.acts.slice(0, MAX_ROWS)));
  }
  return { elements: [log.element, acts.element], show };
}

export default { view: "shift", section: "alerts", parameters: ["since", "until"], build };
