// The platforms where people are left behind, and the stations where they are held or stranded.

import { pairLinks, stationLink } from "./address.js";
import { panel, put, table, toned } from "./dom.js";
import { about, number, say } from "./words.js";

const SHOWN_ROWS = 20;
const MIN_LEFT_BEHIND = 10; // fewer are within the estimate's error

const people = (count) => (count ? about(number(count)) : "–");
const nowAndAhead = (row, name) => most(row, name) > 0 && `${people(row[name])} → ${people(row[`${name}_ahead`])}`;
const most = (row, name) => Math.max(row[name] ?? 0, row[`${name}_ahead`] ?? 0);
const isOverfull = (section, waiting) => section.platform_capacity != null && waiting > section.platform_capacity;

export const shownQueue = (section, waiting) => (isOverfull(section, waiting) ? toned("critical", "▲ ", people(waiting)) : people(waiting));

/** It is hidden while nobody is held up. */
export function queuesPanel() {
  const { element, body, note } = panel("queues", say("queues"));
  function show({ sections, stations }) {
    const platforms = sections.filter((one) => most(one, "left_behind") >= MIN_LEFT_BEHIND || isOverfull(one, most(one, "waiting")));
    const platformColumns = [
      ["platform", (row) => pairLinks(row.origin, row.destination), "name"],
      ["now", (row) => shownQueue(row, row.waiting), "number"],
      ["next_hour", (row) => shownQueue(row, row.waiting_ahead), "number"],
      ["left_behind", (row) => people(row.left_behind), "number"],
      ["wait", (row) => (row.wait_minutes ? about(say("n_minutes", { n: Math.round(row.wait_minutes) })) : "–"), "number"],
    ];
    const troubles = ["held_outside", "put_off", "no_path"].filter((name) => stations.some((row) => most(row, name)));
    const trouble = (row) => troubles.reduce((sum, name) => sum + most(row, name), 0);
    const stationColumns = [["now_then_ahead", (row) => stationLink(row.name), "name"], ...troubles.map((name) => [name, (row) => nowAndAhead(row, name), "number"])];
    const worstFirst = (rows, size) => rows.toSorted((a, b) => size(b) - size(a)).slice(0, SHOWN_ROWS);
    element.hidden = !platforms.length && !troubles.length;
    put(note, say("queues_are_estimates"));
    put(
      body,
      platforms.length > 0 && table(platformColumns, worstFirst(platforms, (row) => most(row, "waiting"))),
      troubles.length > 0 && table(stationColumns, worstFirst(stations.filter(trouble), trouble)),
    );
  }
  return { element, show };
}
