// Any stations, lines and days, beside their like days, and each day's report.

import { go, pairLinks, parameter, stationLink } from "../address.js";
import { colour, plot, plotText, wallMs, wallTime } from "../charts.js";
import { choices, make, panel, put, table, timeField } from "../dom.js";
import { preferences } from "../preferences.js";
import { stationField } from "../search.js";
import { change, number, placeName, say, weekday } from "../words.js";

const STEPS = [15, 30, 60, 1440];
const DEFAULT_DAYS = 7;
const BUSIEST_ODS = 30;
const REFRESH_MS = 60_000;
const TONES = ["actual", "major", "good", "forecast", "warning", "critical", "calm"];

const daysLater = (day, days) => wallTime(Date.parse(day) + days * 86_400_000).slice(0, 10);
const subjectName = (subject) => placeName(subject.replace(/^line:/, ""));

function choose(edit) {
  const query = new URLSearchParams(location.search);
  edit(query);
  go(`/history?${query}`);
}

/** What the address asks for, with the defaults filled in. */
function askedFor({ days, last_whole_day, day_starts }) {
  const address = new URLSearchParams(location.search);
  const dayIn = (name) => (/^\d{4}-\d\d-\d\d$/.test(parameter(name)) && Date.parse(parameter(name)) >= 0 ? parameter(name) : null);
  const to = dayIn("to") ?? last_whole_day ?? days.at(-1);
  const from = dayIn("from") ?? days.find((day) => day > daysLater(to, -DEFAULT_DAYS) && day <= to) ?? to;
  const picked = [...address].filter(([name]) => name === "station" || name === "line");
  const range = [["since", `${from}T${day_starts}`], ["until", `${daysLater(to, 1)}T${day_starts}`], ["lang", preferences.lang]];
  const [step, compare] = [Number(parameter("step") ?? 60), parameter("compare") !== "false"];
  const counts = new URLSearchParams([...(picked.length ? picked : [["station", "network"]]), ...range, ["step", step], ["compare", compare]]);
  const origin = address.getAll("station").length === 1 && address.get("station") !== "network" ? address.get("station") : "";
  const wholeRange = ((Date.parse(to) - Date.parse(from)) / 86_400_000 + 1) * 1440;
  return { from, to, step, compare, picked, counts, od: new URLSearchParams([...range, ["origin", origin], ["step", wholeRange]]) };
}

async function get(path) {
  const reply = await fetch(path).catch(() => null);
  return (await reply?.json().catch(() => null)) ?? { error: say("no_answer") };
}

function bySubject(rows) {
  const subjects = new Map(rows.map((row) => [row.station, []]));
  for (const row of rows) subjects.get(row.station).push(row);
  return [...subjects];
}

function drawCounts(element, rows, { step, compare, counts }, measure) {
  const traces = bySubject(rows).flatMap(([subject, steps], n) => {
    const [name, color] = [plotText(subjectName(subject)), colour(TONES[n % TONES.length])];
    const x = steps.map(({ time }) => (step < 1440 ? wallTime(wallMs(time)) : time.slice(0, 10)));
    const line = (field, more) => ({ name, x, y: steps.map((one) => one[field]), mode: steps.length < 60 ? "lines+markers" : "lines", legendgroup: subject, ...more });
    const like = line(`like_${measure}`, { name: `${name} · ${say("like_days")}`, mode: "lines", line: { color, width: 1.5, dash: "dot" } });
    return [line(measure, { line: { color, width: 2.5 } }), ...(compare ? [like] : [])];
  });
  const format = step < 1440 ? "%m-%d %H:%M" : "%m-%d";
  plot(element, traces, { uirevision: `${counts}`, showlegend: true, xaxis: { type: "date", tickformat: format, hoverformat: format, nticks: 8 } });
}

/** Like days count only in the steps that both have. */
function totals(rows) {
  const sum = (steps, field) => (steps.some((one) => one[field] != null) ? steps.reduce((total, one) => total + one[field], 0) : null);
  return bySubject(rows).map(([id, steps]) => {
    const both = steps.filter((one) => one.entries != null && one.like_entries != null);
    const like = sum(both, "like_entries");
    return { id, entries: sum(steps, "entries"), exits: sum(steps, "exits"), ratio: like && sum(both, "entries") / like };
  });
}

const totalColumns = [
  ["subject", ({ id }) => (id === "network" || id.startsWith("line:") ? subjectName(id) : stationLink(id)), "name"],
  ["entries", (row) => number(row.entries), "number"],
  ["exits", (row) => number(row.exits), "number"],
  ["against_like_days", (row) => (row.ratio ? change(row.ratio) : "–"), "number"],
];
const odColumns = [["od", (row) => pairLinks(row.origin, row.destination), "name"], ["trips", (row) => number(row.trips), "number"]];
const link = (label, href) => make("a", { class: "button", href, download: true }, label);

function pickers() {
  const dayField = (name, key) => timeField(say(key), (day) => choose((query) => query.set(name, day)), "date");
  const [from, to, rest, chips] = [dayField("from", "from"), dayField("to", "until"), make("span", { class: "range" }), make("span", { class: "range" })];
  const add = (name, value) => value && choose((query) => query.append(name, value));
  const station = stationField({ placeholder: say("add_station"), "aria-label": say("add_station") }, (name, input) => ((input.value = ""), add("station", name)));
  const element = make("section", { class: "panel pickers", id: "pickers" }, make("span", { class: "range" }, from.element, "–", to.element), rest, station, chips);
  function show({ lines }, { picked, step, compare, ...days }) {
    from.show(days.from);
    to.show(days.to);
    const stepButton = (minutes) =>
      make("button", { "aria-pressed": `${minutes === step}`, onclick: () => choose((query) => query.set("step", minutes)) }, minutes < 1440 ? say("n_minutes", { n: minutes }) : say("by_day"));
    const onchange = ({ target }) => (add(...(target.selectedIndex === 1 ? ["station", "network"] : ["line", target.value])), (target.value = ""));
    put(
      rest,
      make("span", { class: "choices" }, STEPS.map(stepButton)),
      make("button", { "aria-pressed": `${compare}`, onclick: () => choose((query) => query.set("compare", !compare)) }, say("like_days")),
      make("select", { "aria-label": say("add_line"), onchange }, make("option", { value: "" }, say("add_line")), ["network", ...lines].map((value) => make("option", { value }, placeName(value)))),
    );
    put(chips, picked.map(([name, value]) => make("button", { title: say("remove"), onclick: () => choose((query) => query.delete(name, value)) }, `${placeName(value)} ✕`)));
  }
  return { element, show };
}

function build(redraw) {
  const [controls, measure] = [pickers(), choices(["entries", "exits"], redraw)];
  const links = { counts: make("span"), ods: make("span") };
  const [chart, sums] = [panel("counts", say("flow"), measure.element, links.counts), panel("totals", say("totals"))];
  const [ods, reports] = [panel("ods", say("busiest_ods"), links.ods), panel("reports", say("daily_report"))];
  const lacking = chart.element.appendChild(make("p", { class: "lacking" }));
  let wanted, found, timer, isOutdated;
  async function load(key, asked, isFinal) {
    [wanted, found, isOutdated] = [key, wanted === key ? found : null, false];
    clearTimeout(timer);
    const [counts, od] = await Promise.all([get(`/api/counts?${asked.counts}`), get(`/api/od?${asked.od}&top=${BUSIEST_ODS}`)]);
    if (wanted !== key) return;
    found = { counts, od };
    if (counts.error || od.error || !isFinal) timer = setTimeout(() => ((isOutdated = true), redraw()), REFRESH_MS);
    redraw();
  }
  function show(view) {
    for (const part of [controls, sums, ods, reports]) part.element.hidden = !view.days.length;
    if (!view.days.length) return put(lacking, say("no_days"));
    const asked = askedFor(view);
    if (wanted !== `${asked.counts}` || isOutdated) load(`${asked.counts}`, asked, asked.to <= view.last_whole_day);
    controls.show(view, asked);
    put(links.counts, link("CSV", `/api/counts.csv?${asked.counts}`));
    put(links.ods, link("CSV", `/api/od.csv?${asked.od}`));
    const files = (day) => Object.entries({ html: "HTML", xlsx: "XLSX" }).map(([suffix, label]) => link(label, `/api/report.${suffix}?date=${day}&lang=${preferences.lang}`));
    const days = view.days.filter((day) => day >= asked.from && day <= asked.to).reverse();
    put(reports.body, table([["date", (day) => `${day} ${weekday(day)}`, "name"], ["download_report", (day) => make("span", { class: "choices" }, files(day))]], days));
    for (const part of [chart, sums, ods]) part.body.classList.toggle("loading", !found);
    if (!found) return;
    const { counts, od } = found;
    const rows = counts.counts ?? [];
    const caveat = counts.coarser_days?.length ? "coarser_days" : rows.some((row) => row.incomplete) ? "some_steps_short" : rows.some((row) => row.entries == null) && "gaps_are_unknown";
    put(lacking, counts.error ? make("b", { class: "error" }, `✕ ${counts.error}`) : caveat && say(caveat));
    put(chart.note, asked.step < 1440 ? say("per_step", { n: asked.step }) : say("per_day"));
    drawCounts(chart.body, rows, asked, measure.value);
    put(sums.body, table(totalColumns, totals(rows)));
    put(ods.note, od.od?.length && od.missing_days.length ? say("days_without_trips", { n: od.missing_days.length }) : "");
    put(ods.body, od.error ? make("p", { class: "error" }, od.error) : table(odColumns, od.od, "no_trips_kept"));
  }
  return { elements: [controls, chart, sums, ods, reports].map((part) => part.element), show };
}

export default { view: "history", section: "history", parameters: [], isOfThePast: true, build };
