// Ticket demand for the dates on sale.

import { addressOf, odName } from "../address.js";
import { colour, plot } from "../charts.js";
import { choices, download, empty, figures, make, panel, put, table } from "../dom.js";
import { about, chance, change, clock, number, percent, say, short, weekday } from "../words.js";

const size = (cell) => cell.p50 ?? cell.seen;
const total = (rows, field) => rows.reduce((sum, row) => sum + row[field], 0);

function heatMap({ demand, bots, dates, chosen }) {
  const most = Math.max(1, ...demand.map(size));
  const heading = ({ travel_date, holiday }) =>
    make("th", { class: holiday && "toned warning" }, holiday ? say("holiday_short") : weekday(travel_date), make("br"), travel_date.slice(5));
  function cell(one) {
    const { od, travel_date, hot } = one;
    const title = `${odName(od)} ${travel_date}\n${say("seen")} ${number(one.seen)} · ${say("projected")} ${number(one.p50)} · ${say("usual")} ${number(one.usual)} · ${say("p_hot")} ${chance(one.p_hot)}`;
    const attributes = { class: hot && "hot", style: `--heat: ${Math.round(60 * (size(one) / most) ** 0.45)}%`, "aria-current": od === chosen.od && travel_date === chosen.travel_date };
    return make("td", attributes, make("a", { href: addressOf("/railway", { od, travel_date }), title }, hot && "▲", short(size(one))));
  }
  function row({ od, bot_share }) {
    const name = make("th", { title: odName(od) }, od.split(">").map((end, n) => make("div", {}, n ? `→ ${end}` : end)));
    return make("tr", { "data-key": od }, name, demand.filter((one) => one.od === od).map(cell), make("td", { class: "bots" }, percent(bot_share)));
  }
  const head = make("tr", {}, make("th"), dates.map(heading), make("th", { class: "bots" }, say("bots")));
  return make("table", { class: "heat" }, make("thead", {}, head), make("tbody", {}, bots.map(row)));
}

function watchList({ watch_list }) {
  const columns = [
    ["od_and_date", ({ od, travel_date }) => make("a", { href: addressOf("/railway", { od, travel_date }) }, `${travel_date.slice(5)} · ${odName(od)}`), "name"],
    ["p_hot", (row) => chance(row.p_hot), "number"],
    ["projected", (row) => short(row.p50), "number"],
    ["usual", (row) => short(row.usual), "number"],
  ];
  return table(columns, watch_list);
}

/** Clicks add up over the presale, towards the projected total and its band. */
function drawPresale(element, { presale, chosen }) {
  let sum = 0;
  const points = presale.map((day) => ({ ...day, sum: (sum += day.clicks ?? 0) }));
  const today = points.find((day) => day.projected);
  const seen = [...points.filter((day) => !day.projected), { days_left: today.days_left + 0.5, sum: chosen.seen }];
  const line = (key, days, style) => ({ name: say(key), x: days.map((day) => day.days_left), y: days.map((day) => day.sum), mode: "lines+markers", line: style });
  const traces = [line("seen", seen, { color: colour("actual"), width: 3 })];
  if (chosen.p50 != null) {
    const error_y = { type: "data", array: [chosen.p90 - chosen.p50], arrayminus: [chosen.p50 - chosen.p10], thickness: 3, width: 7 };
    traces.push(
      { ...line("projected", [seen.at(-1), ...points.filter((day) => day.projected)], { color: colour("forecast"), width: 3, dash: "dash" }), mode: "lines" },
      { name: say("band"), x: [0], y: [chosen.p50], error_y, mode: "markers", marker: { color: colour("forecast"), size: 9 }, showlegend: false },
      { name: say("usual_total"), x: [presale[0].days_left, 0], y: [chosen.usual, chosen.usual], mode: "lines", line: { color: colour("muted"), width: 2, dash: "dot" } },
    );
  }
  plot(element, traces, { xaxis: { autorange: "reversed", zeroline: false, title: say("days_left") } });
}

function drawBots(element, dates) {
  const bars = (key, field, marker) => ({ name: say(key), type: "bar", x: dates.map((one) => one.travel_date.slice(5)), y: dates.map((one) => one[field]), marker });
  const traces = [bars("people", "clicks", { color: colour("actual") }), bars("bots", "bot_clicks", { color: colour("major"), pattern: { shape: "/", bgcolor: colour("panel"), solidity: 0.6, size: 5 } })];
  plot(element, traces, { barmode: "stack", xaxis: { title: say("travel_date"), type: "category", nticks: 6, tickangle: 0 } });
}

function cards({ dates, demand, bots: byOd, chosen }) {
  const [people, bots] = [total(dates, "clicks"), total(dates, "bot_clicks")];
  const own = byOd.find(({ od }) => od === chosen.od);
  const hot = demand.filter((one) => one.hot).length;
  const against = chosen.usual ? ` · ${say("against_usual", { change: change(chosen.p50 / chosen.usual) })}` : "";
  return [
    { title: say("human_queries"), value: number(people), note: say("for_dates_on_sale") },
    { title: say("bot_share"), value: percent(bots / (people + bots || 1)), note: say("bot_queries", { n: number(bots) }) },
    { title: say("hot_dates"), value: `${hot ? "▲ " : ""}${hot}`, note: say("among_shown"), tone: hot ? "critical" : null },
    { title: `${chosen.travel_date.slice(5)} · ${odName(chosen.od)}`, value: chosen.p50 == null ? number(chosen.seen) : about(number(chosen.p50)), note: chosen.p50 == null ? say("seen") : `${number(chosen.p10)} – ${number(chosen.p90)}${against}` },
    { title: say("own_bot_share"), value: percent(own.bot_share), note: say("bot_queries", { n: number(own.bot_clicks) }) },
  ];
}

function build(redraw) {
  const whose = choices(["this_od", "all_ods"], redraw);
  const top = figures();
  const heat = panel("heat", say("demand"), download("railway", "demand"));
  const lacking = heat.element.appendChild(make("p", { class: "lacking" }));
  const watch = panel("watch", say("watch_list"), download("railway", "watch_list"));
  const presale = panel("presale", say("presale"), download("railway", "presale"));
  const bots = panel("bots", say("people_and_bots"), whose.element, download("railway", "bots"));
  const clusters = panel("clusters", say("clusters"), download("railway", "clusters"));
  function show(view) {
    for (const part of [top, watch, presale, bots, clusters]) part.element.hidden = !view.chosen;
    put(lacking, view.chosen && view.bots.length < view.od_count && say("some_ods", { shown: view.bots.length, n: number(view.od_count) }));
    if (!view.chosen) return put(heat.body, empty("waiting_for_queries"));
    top.show(cards(view));
    put(heat.note, say(view.status === "ok" ? "projected_at" : "projection_warming_up", { time: clock(view.time) }));
    put(heat.body, heatMap(view));
    put(watch.body, watchList(view));
    put(presale.note, `${view.chosen.travel_date.slice(5)} · ${odName(view.chosen.od)}`);
    drawPresale(presale.body, view);
    const own = view.demand.filter(({ od }) => od === view.chosen.od).map((one) => ({ ...one, clicks: one.seen }));
    drawBots(bots.body, whose.value === "this_od" ? own : view.dates);
    const columns = [
      ["cluster", (row) => `${say(row.holiday ? "holiday" : "ordinary")} ${row.cluster}`],
      ["example", (row) => make("a", { href: addressOf("/railway", { od: row.example }) }, odName(row.example)), "name"],
      ["cells", (row) => number(row.cells), "number"],
      ["mean_queries", (row) => number(row.mean_clicks), "number"],
    ];
    put(clusters.body, table(columns, view.clusters, "not_fitted"));
  }
  return { elements: [top, heat, watch, presale, bots, clusters].map((part) => part.element), show };
}

export default { view: "railway", section: "railway", feed: "queries", parameters: ["od", "travel_date", "at"], build };
