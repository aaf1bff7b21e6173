// Every view, and everything chosen in it, has an address of its own.

import { make } from "./dom.js";
import { isAboutAStation, partName, placeName } from "./words.js";

export const parameter = (name) => new URLSearchParams(location.search).get(name);

/** A look at the past carries over from view to view. */
export function addressOf(path, parameters = {}) {
  const given = Object.entries({ at: parameter("at"), ...parameters }).filter(([, value]) => value);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const thisAddressWith = (parameters) =>
  addressOf(location.pathname, { ...Object.fromEntries(new URLSearchParams(location.search)), ...parameters });

export function go(address, how = "pushState") {
  history[how](null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

export const stationLink = (name) => make("a", { href: addressOf("/station", { name }), title: placeName(name) }, placeName(name));
export const pairLinks = (origin, destination) => [stationLink(origin), " → ", stationLink(destination)];

export const odName = (od) => od.replace(">", " → ");
export const subjectName = (alert) => alert.ends.join(" → ");

export function subjectLinks(alert) {
  const { kind, subject, ends, travel_date } = alert;
  if (travel_date) return make("a", { href: addressOf("/railway", { od: subject, travel_date }) }, subjectName(alert));
  if (ends.length === 2) return pairLinks(...ends);
  return subject !== "network" && isAboutAStation(kind) ? stationLink(subject) : partName(subject.replace(/^line:/, ""));
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([download], [target])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href"));
});
