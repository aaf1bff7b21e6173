// The whole metro at a glance.

import { pairLinks, stationLink } from "../address.js";
import { flowPanel } from "../charts.js";
import { download, figures, panel, put, table } from "../dom.js";
import { againstUsual, bandOf, lackOf } from "../loads.js";
import { mapPanel } from "../map.js";
import { queuesPanel } from "../queues.js";
import { about, change, headway, MARKS, number, percent, say } from "../words.js";

const SHOWN_ROWS = 30;

export const entriesToday = ({ entries_today, against_usual }) => ({
  title: say("entries_today"),
  value: number(entries_today),
  note: against_usual == null ? say("no_usual") : say("against_usual", { change: change(against_usual) }),
});

const lackNote = (view, ...needs) => (lackOf(view, ...needs) ? say(`${lackOf(view, ...needs)}_short`) : "");
export const tripsColumn = ["trips", (row) => about(number(row.trips)), "number"];

function periodName({ level, levels }) {
  if (levels === 1) return say("period_flat");
  return say(level === levels ? "period_peak" : level === 1 && levels > 2 ? "period_low" : "period_off_peak");
}

function period(periods) {
  const [network, lines] = [periods.find(({ subject }) => subject === "network"), periods.filter(({ subject }) => subject !== "network")];
  const [shortest, longest] = [Math.min, Math.max].map((end) => headway(end(...lines.map((line) => line.headway_s))));
  const byLine = lines.length > 1 ? say("by_line", { shortest, longest }) : "";
  return [
    { title: say("period"), value: network ? periodName(network) : "–", note: network ? `${network.start} – ${network.end}` : say("no_plan") },
    { title: say("headway"), value: headway(network?.headway_s), note: byLine },
  ];
}

function fullest(view) {
  const { sections } = view;
  const measure = sections.some((section) => section.load != null) ? "load" : "flow";
  const top = sections.filter((section) => section[measure] > 0).sort((a, b) => b[measure] - a[measure])[0];
  if (!top) return { title: say("fullest"), value: "–", note: lackNote(view, "network") };
  const [band, note] = [bandOf(top.load), pairLinks(top.origin, top.destination)];
  if (measure === "flow") return { title: say("busiest_section"), value: about(number(top.flow)), note };
  return { title: say("fullest"), value: band.sign + about(percent(top.load)), note, tone: band.from ? band.tone : null };
}

/** Each station's gravest open alert. */
function gravest(incidents) {
  const own = incidents.flatMap((incident) => incident.alerts).filter((alert) => !alert.travel_date);
  return new Map(own.sort((a, b) => MARKS[a.severity].length - MARKS[b.severity].length).map((alert) => [alert.subject, alert.severity]));
}

function build(redraw) {
  const [top, map, queues, flow] = [figures(), mapPanel(redraw), queuesPanel(), flowPanel("metro", 6, redraw)];
  const stations = panel("stations", say("busiest_stations"), download("metro", "stations"));
  const ods = panel("ods", say("busiest_ods"), download("metro", "ods"));
  function show(view, incidents) {
    const inside = { title: say("inside"), value: about(number(view.inside)), note: view.inside == null ? lackNote(view) : say("estimate") };
    top.show([inside, entriesToday(view), ...period(view.periods), fullest(view)]);
    queues.show(view);
    map.show(view, gravest(incidents));
    flow.show(view);
    const stationColumns = [
      ["last_minutes", (row) => stationLink(row.name), "name"],
      ["entries", (row) => number(row.entries), "number"],
      ["to_usual", (row) => againstUsual(row.entries, row.usual_entries), "number"],
      ["exits", (row) => number(row.exits), "number"],
    ];
    put(stations.body, table(stationColumns, view.stations.slice(0, SHOWN_ROWS), "waiting_for_taps", { n: view.recent_minutes }));
    const odColumns = [["last_30", (row) => pairLinks(row.origin, row.destination), "name"], tripsColumn];
    put(ods.body, table(odColumns, view.ods.slice(0, SHOWN_ROWS), lackOf(view) ?? (view.time ? "no_trips" : "waiting_for_taps")));
  }
  return { elements: [top, map, queues, flow, stations, ods].map((part) => part.element), show };
}

export default { view: "metro", section: "metro", feed: "taps", parameters: ["at"], timeOf: (view) => view?.time, build };
