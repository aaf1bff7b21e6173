// One station: its day, its people and its alerts.

import { actButton, DECLARABLE } from "../acts.js";
import { pairLinks, parameter, stationLink, subjectName } from "../address.js";
import { flowPanel } from "../charts.js";
import { download, figures, make, panel, put, table, toned } from "../dom.js";
import { againstUsual, bandOf, lackOf, shownLoad } from "../loads.js";
import { shownQueue } from "../queues.js";
import { about, clock, explanation, kindName, MARKS, moment, number, percent, placeName, say } from "../words.js";
import { entriesToday, tripsColumn } from "./metro.js";

function recent({ recent: row, recent_minutes }, measure) {
  const usual = [`${say("to_usual")} `, againstUsual(row[measure], row[`usual_${measure}`])];
  const note = row.silent_since ? `○ ${say("no_taps_since", { time: clock(row.silent_since) })}` : row[measure] == null ? say("not_counted") : usual;
  return { title: say(`recent_${measure}`, { n: recent_minutes }), value: number(row[measure]), note };
}

function crowding({ crowding, crowding_ahead }) {
  if (crowding == null) return { title: say("crowding"), value: "–", note: say("no_capacity") };
  const band = bandOf(crowding);
  return { title: say("crowding"), value: band.sign + about(percent(crowding)), tone: band.from ? band.tone : null, note: [`${say("next_hour")} `, shownLoad(crowding_ahead)] };
}

function build(redraw) {
  const name = parameter("name");
  const [top, flow] = [figures(), flowPanel("station", 24, redraw)];
  const [destinations, origins, sections] = ["destinations", "origins", "sections"].map((key) => panel(key, say(key), download("station", key)));
  const past = panel("history", say("its_alerts"), download("station", "alerts"));
  function show(view) {
    const buttons = make("span", { class: "choices" }, DECLARABLE.map((kind) => actButton({ kind, station: name }, say(`act_${kind}`))));
    top.show([{ title: say("station"), value: placeName(name), note: buttons }, entriesToday(view), recent(view, "entries"), recent(view, "exits"), crowding(view.recent)]);
    flow.show(view);
    const ends = (end, rows) => table([["last_30", (row) => stationLink(row[end]), "name"], tripsColumn], rows, lackOf(view) ?? "no_trips");
    put(destinations.body, ends("destination", view.destinations));
    put(origins.body, ends("origin", view.origins));
    const load = (row, suffix) => (row.closed ? say("closed") : row.load == null ? about(number(row[`flow${suffix}`])) : shownLoad(row[`load${suffix}`]));
    const sectionColumns = [
      ["estimate", (row) => pairLinks(row.origin, row.destination), "name"],
      ["now", (row) => load(row, ""), "number"],
      ["next_hour", (row) => load(row, "_ahead"), "number"],
      ["on_platform", (row) => shownQueue(row, row.waiting), "number"],
    ];
    put(sections.body, table(sectionColumns, view.sections, lackOf(view, "network") ?? "not_in_network"));
    const entry = (alert) => [
      toned(alert.severity, `${MARKS[alert.severity]} ${kindName(alert.kind)} `),
      alert.subject !== name && subjectName(alert),
      make("div", { class: "muted" }, make("small", {}, `${moment(alert.raised_at)} · ${explanation(alert)}`)),
    ];
    put(past.body, table([["last_7_days", entry, "prose"]], view.alerts, "no_alerts_in_7_days"));
  }
  return { elements: [top, flow, destinations, origins, sections, past].map((part) => part.element), show };
}

export default { view: "station", section: "metro", feed: "taps", parameters: ["name", "at"], timeOf: (view) => view?.time, build };
