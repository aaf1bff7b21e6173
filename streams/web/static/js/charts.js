// Charts in the board's colours.

import { choices, download, make, panel, put } from "./dom.js";
import { say } from "./words.js";

const HOUR_MS = 3_600_000;
const AHEAD_MS = 2.2 * HOUR_MS;

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
/** Plotly reads markup in labels, and a name from a feed must stay text. */
export const plotText = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt()};`);
export const forgetCharts = () => document.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.purge(chart));

export function plot(element, traces, { xaxis, yaxis, ...layout }) {
  const axis = { gridcolor: colour("rule"), zerolinecolor: colour("rule"), automargin: true, ticklabelstandoff: 4 };
  const { fontSize, fontFamily } = getComputedStyle(element);
  const font = { color: colour("muted"), family: fontFamily, size: parseFloat(fontSize) * 0.85 };
  element.classList.add("drawn");
  const common = {
    width: element.clientWidth,
    height: element.clientHeight,
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font,
    margin: { l: 4, r: 8, t: 4, b: 4 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    hovermode: "x unified",
    hoverlabel: { bgcolor: colour("raised"), font: { color: colour("text") } },
    xaxis: { ...axis, ...xaxis, title: { text: xaxis.title, standoff: 4, font } },
    yaxis: { ...axis, rangemode: "tozero", tickformat: ",d", ...yaxis },
  };
  Plotly.react(element, traces, { ...common, ...layout }, { displayModeBar: false, showTips: false });
}

// The network's wall clock, as Plotly takes it.
export const wallMs = (time) => Date.parse(`${time.slice(0, 19)}Z`);
export const wallTime = (ms) => new Date(ms).toISOString().slice(0, 19);

/** A day's flow against the usual, with the forecast and its band. */
export function flowPanel(view, hoursBack, redraw) {
  const measure = choices(["entries", "exits"], redraw);
  const { element, body, note } = panel("flow", say("flow"), measure.element, download(view, "flow"));
  const lacking = element.appendChild(make("p", { class: "lacking" }));
  function show({ time, flow, step_minutes, forecast, forecast_status }) {
    put(note, say("per_step", { n: step_minutes }));
    put(lacking, forecast_status && forecast_status !== "ok" && say(`forecast_${forecast_status}`));
    if (!flow.length) return Plotly.purge(body);
    const middle = (step) => wallTime(wallMs(step.time) + step_minutes * 30_000);
    const line = (key, steps, field, style, more) => ({ name: say(key), x: steps.map(middle), y: steps.map((step) => step[field]), mode: "lines", line: style, ...more });
    const of = measure.value;
    const only = (estimated) => flow.map((step) => (step.estimated === estimated ? step : { time: step.time, [of]: null }));
    const hollow = { mode: "markers", marker: { symbol: "circle-open", color: colour("warning"), size: 8, line: { width: 2 } }, hoverinfo: "name" };
    const traces = [
      line("usual", flow, `usual_${of}`, { color: colour("muted"), width: 2, dash: "dot" }),
      line("actual", only(false), of, { color: colour("actual"), width: 3.5 }),
      line("estimate", only(true), of, { color: colour("actual"), width: 2, dash: "dash" }),
      line("incomplete", flow.filter((step) => step.incomplete), of, {}, hollow),
      line("low", forecast, `${of}_p10`, { width: 0 }, { showlegend: false }),
      line("band", forecast, `${of}_p90`, { width: 0 }, { fill: "tonexty", fillcolor: colour("band") }),
      line("forecast", forecast, `${of}_p50`, { color: colour("forecast"), width: 3, dash: "dash" }),
    ].filter(({ y }) => y.some((value) => value != null));
    const now = wallMs(time);
    const opens = wallMs(flow.find((step) => step[of] > 0 || step[`usual_${of}`] > 0)?.time ?? time);
    const from = Math.max(Math.min(opens - HOUR_MS / 4, now - HOUR_MS), now - hoursBack * HOUR_MS);
    const range = [from, Math.min(now + AHEAD_MS, wallMs(middle(flow.at(-1))))].map(wallTime);
    const shown = traces.flatMap(({ x, y }) => y.filter((_, n) => x[n] >= range[0] && x[n] <= range[1]));
    const nowLine = { type: "line", x0: wallTime(now), x1: wallTime(now), y0: 0, y1: 1, yref: "paper", line: { color: colour("muted"), width: 1 } };
    plot(body, traces, {
      uirevision: `${of} ${flow[0].time}`,
      showlegend: true,
      shapes: [nowLine],
      xaxis: { type: "date", tickformat: "%H:%M", hoverformat: "%H:%M", range },
      yaxis: { range: [0, Math.max(4, ...shown) * 1.06] },
    });
  }
  return { element, show };
}
