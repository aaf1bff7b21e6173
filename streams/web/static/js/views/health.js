// How the models and the service itself are doing, now.

import { stationLink } from "../address.js";
import { download, figures, make, panel, put, table, toned } from "../dom.js";
import { clock, duration, headway, number, partName, percent, placeName, reasonName, say } from "../words.js";

const SHOWN_VERSIONS = 4;

const error = (wmape) => (wmape == null ? "–" : `${wmape.toFixed(1)}%`);
const score = (value) => value?.toPrecision(3) ?? "–";

function cards({ wmape, baseline_wmape, fallen_back, lag_s, backlog_bytes, pairing_rate, events, stations }) {
  const both = (outcome) => events.filter((row) => row.outcome === outcome && !row.reason).reduce((sum, row) => sum + row.taps + row.queries, 0);
  const silent = stations.filter((row) => row.silent_since).length;
  const errorNote = fallen_back ? say("forecast_fallback") : wmape == null ? say("not_scored") : say("like_day_error", { error: error(baseline_wmape) });
  return [
    { title: say("forecast_error"), value: `${fallen_back ? "▲ " : ""}${error(wmape)}`, note: errorNote, tone: fallen_back ? "warning" : null },
    { title: say("lag"), value: lag_s == null ? "–" : duration(lag_s), note: say("backlog", { n: number(backlog_bytes / 1000) }) },
    { title: say("rejected"), value: number(both("rejected")), note: say("of_read", { n: number(both("read")) }) },
    { title: say("pairing_rate"), value: percent(pairing_rate), note: say("last_hour") },
    { title: say("silent_stations"), value: `${silent ? "○ " : ""}${silent}`, note: say("late_stations", { n: stations.filter((row) => row.late_minutes).length }), tone: silent ? "warning" : null },
  ];
}

const outcome = (row) =>
  row.in_service ? toned("good", `● ${say("in_service")}`) : row.outcome === "failed" ? toned("major", `✕ ${say("failed")}`) : say(row.outcome ?? "not_fitted");

const stationState = ({ silent_since, late_minutes }) =>
  silent_since ? toned("warning", `○ ${say("silent_since", { time: clock(silent_since) })}`) : late_minutes ? say("late_by", { n: late_minutes }) : say("not_in_network");

const TABLES = {
  models: [
    ["model", (row) => `${partName(row.model)} ${row.version ? `v${row.version}` : ""}`],
    ["history_to", (row) => row.history_to?.slice(5) ?? "–"],
    ["held_out", (row) => (row.version ? `${score(row.error)} / ${score(row.error_before)}` : "–"), "number"],
    ["outcome", outcome],
  ],
  periods: [
    ["day_type", (row) => say(row.day_type)],
    ["time", (row) => `${row.start} – ${row.end}`],
    ["level", (row) => "▮".repeat(row.level)],
    ["headway_short", (row) => headway(row.headway_s), "number"],
    ["trains", (row) => number(row.trains), "number"],
  ],
  events: [
    ["outcome", (row) => (row.reason ? make("small", {}, `↳ ${reasonName(row.reason)}`) : say(row.outcome))],
    ["taps", (row) => number(row.taps), "number"],
    ["queries", (row) => number(row.queries), "number"],
  ],
  stations: [["station", (row) => stationLink(row.name), "name"], ["state", stationState]],
  delivery: [
    ["target", (row) => row.name],
    ["state", (row) => (row.failing_since_s ? toned("major", `✕ ${row.last_error}`) : toned("good", `✓ ${say("working")}`)), "prose"],
    ["waiting", (row) => number(row.waiting), "number"],
    ["delivered", (row) => number(row.delivered), "number"],
  ],
};
const TITLES = { models: "models", periods: "periods", events: "feeds", stations: "silent_and_late", delivery: "delivery" };
const WHEN_EMPTY = { periods: "not_fitted", delivery: "no_targets" };

function build(redraw) {
  const line = make("select", { "aria-label": say("choose_line"), onchange: redraw });
  const top = figures();
  const panels = Object.entries(TITLES).map(([name, title]) => [name, panel(name, say(title), name === "periods" && line, download("health", name))]);
  function show(view) {
    top.show(cards(view));
    const subjects = [...new Set(view.periods.map((row) => row.subject))];
    put(line, subjects.map((value) => make("option", { value, "data-key": value }, placeName(value))));
    line.hidden = subjects.length < 2;
    const isRecent = (row, n) => row.in_service || view.models[n - SHOWN_VERSIONS]?.model !== row.model;
    const rows = { ...view, models: view.models.filter(isRecent), periods: view.periods.filter((row) => row.subject === line.value) };
    for (const [name, { body }] of panels) put(body, table(TABLES[name], rows[name], WHEN_EMPTY[name]));
  }
  return { elements: [top, ...panels.map(([, one]) => one)].map((part) => part.element), show };
}

export default { view: "health", section: "health", parameters: [], build };
