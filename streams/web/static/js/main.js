// Shows the view that the address names, and keeps it current.

import { parameter, thisAddressWith } from "./address.js";
import { followCaller } from "./caller.js";
import { forgetCharts } from "./charts.js";
import { keepUp, listen } from "./connection.js";
import { byId, put } from "./dom.js";
import { buildHeader, showHeader } from "./header.js";
import { incidentsPanel } from "./incidents.js";
import { preferences } from "./preferences.js";
import { sound } from "./sound.js";
import health from "./views/health.js";
import historyPage from "./views/history.js";
import metro from "./views/metro.js";
import railway from "./views/railway.js";
import shift from "./views/shift.js";
import station from "./views/station.js";
import { placeName, say } from "./words.js";

const PAGES = { "/": metro, "/station": station, "/railway": railway, "/alerts": shift, "/history": historyPage, "/health": health };

const root = byId("view");
let page, built, redraw;
let latest = {};

/** A view that is already shown stays in place, so that a step in time or another choice keeps the user's place. */
function open() {
  page = PAGES[location.pathname];
  if (!page.parameters.includes("at") && parameter("at")) history.replaceState(null, "", thisAddressWith({ at: null }));
  latest = { status: latest.status, worker: latest.worker };
  const given = page.parameters.map((name) => [name, parameter(name)]).filter(([, value]) => value);
  const query = new URLSearchParams([...given, ["lang", preferences.lang]]);
  const layout = `${location.pathname} ${parameter("name")} ${preferences.lang}`;
  if (layout !== built) build();
  built = layout;
  for (const link of root.querySelectorAll("[data-path]")) link.href = `${link.dataset.path}?${query}`;
  listen([page.view, "incidents"], query, hear);
  redraw();
  tick();
}

function build() {
  forgetCharts();
  const alerts = incidentsPanel();
  const { elements, show } = page.build(() => redraw());
  document.title = `${placeName(parameter("name") ?? say(page.section))} · railpulse`;
  root.className = page.view;
  root.replaceChildren(...elements, alerts.element);
  buildHeader(open);
  redraw = () => {
    root.dataset.state = latest[page.view] ? "shown" : latest.problem ? "failed" : "loading";
    put(byId("problem"), root.dataset.state === "failed" && `✕ ${latest.problem.error}`);
    if (latest.incidents) alerts.show(latest.incidents);
    if (latest[page.view]) show(latest[page.view], latest.incidents?.incidents ?? []);
  };
}

function hear(name, data) {
  if (name === "problem" && data.view !== page.view) return;
  // A board may hang on a wall through many upgrades.
  if (name === "status" && (latest.status?.release ?? data.release) !== data.release) location.reload();
  latest[name] = data;
  if (name !== "status" && name !== "worker") redraw();
  tick();
}

function tick() {
  const audible = preferences.sound === "on";
  keepUp(audible);
  showHeader(page, latest);
  const unanswered = !parameter("at") && latest.incidents?.incidents.some((one) => one.unanswered === "critical");
  if (audible && unanswered) sound();
}

addEventListener("popstate", open);
addEventListener("visibilitychange", tick);
open();
followCaller(() => (redraw(), tick()));
new ResizeObserver(() => redraw()).observe(root);
setInterval(tick, 1000);
