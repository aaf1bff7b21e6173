// Language, and how numbers and times are shown in it.

import { preferences } from "./preferences.js";

const load = async (name) => (await fetch(`/static/words/${name}.json`)).json();
const [en, zh, alerts] = await Promise.all(["en", "zh", "alerts"].map(load));

export const MARKS = { warning: "▲", major: "▲▲", critical: "▲▲▲" };

export const say = (key, values = {}) =>
  ({ en, zh })[preferences.lang][key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
export const levelName = (level) => `${MARKS[level]} ${alerts[preferences.lang].levels[level]}`;
export const kindName = (kind) => alerts[preferences.lang].kinds[kind][0];
export const silenceableKinds = alerts.en.silenceable;
export const isAboutAStation = (kind) => alerts.en.about_stations.includes(kind);
export const placeName = (name) => (name === "network" ? alerts[preferences.lang].network : name === "unknown" ? say("unknown_station") : name);
export const partName = (name) => alerts[preferences.lang].parts[name] ?? placeName(name);
export const reasonName = (reason) => alerts[preferences.lang].reasons[reason];
export const explanation = (alert) => alert[`text_${preferences.lang}`];

export const number = (value) => (value == null ? "–" : Math.round(value).toLocaleString("en"));
export const percent = (share) => (share == null ? "–" : `${Math.round(share * 100)}%`);
/** No forecast is certain. */
export const chance = (share) => (share > 0.99 ? ">99%" : percent(share));
/** Marks a figure that is estimated, not counted. */
export const about = (figure) => (figure === "–" ? figure : `≈${figure}`);
export function change(ratio) {
  if (ratio >= 3) return `×${ratio.toFixed(ratio < 10 ? 1 : 0)}`;
  const points = Math.round(ratio * 100 - 100);
  return `${points < 0 ? "−" : "+"}${Math.abs(points)}%`;
}
export const short = (value) =>
  value == null ? "" : value.toLocaleString(preferences.lang, { notation: "compact", maximumSignificantDigits: value < 1000 ? 3 : 2 });

// Times arrive in the network's zone, and are shown as they are wherever the browser is.
export const clock = (iso) => iso?.slice(11, 16) ?? "–";
export const moment = (iso) => (iso ? `${iso.slice(5, 10)} ${clock(iso)}` : "–");
export const weekday = (date) => new Date(date).toLocaleDateString(preferences.lang, { weekday: "short", timeZone: "UTC" });
export const headway = (seconds) => (seconds == null ? "–" : `${Math.floor(seconds / 60)}′${`${seconds % 60}`.padStart(2, "0")}″`);

export function duration(seconds) {
  const [unit, size] = [["days", 86400], ["hours", 3600], ["minutes", 60]].find(([, size]) => seconds >= 2 * size) ?? ["seconds", 1];
  return say(`n_${unit}`, { n: number(Math.max(0, Math.floor(seconds / size))) });
}
