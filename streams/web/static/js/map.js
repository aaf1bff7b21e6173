// The network: sections by load, stations by crowding. It is drawn in screen pixels, so labels keep their size.

import { addressOf } from "./address.js";
import { camera, steer } from "./camera.js";
import { choices, download, draw, make, panel, put } from "./dom.js";
import { againstUsual, bandOf, BANDS, lackOf } from "./loads.js";
import { about, clock, MARKS, number, percent, placeName, say } from "./words.js";

const MAX_LABELS = 40;
const CROWDED_MAP = { stations: 120, labels: 12 }; // there, more would not show whose they are

export function mapPanel(redraw) {
  const when = choices(["now", "next_hour"], redraw);
  const { element, body, note } = panel("map", say("network_map"), when.element, download("metro", "sections"));
  const [svg, legend] = [draw("svg", { role: "img", "aria-label": say("network_map") }), make("div", { class: "legend" })];
  const lacking = make("p", { class: "lacking" });
  let paint;
  steer(svg, () => paint());
  element.classList.add("map");
  element.append(lacking, legend);

  function show(view, alerts) {
    const { stations, sections, recent_minutes } = view;
    const placed = stations.filter((station) => station.x != null);
    const lack = lackOf(view, "network") ?? lackOf(view, "capacities");
    put(note, placed.length ? say("estimates") : say("recent_entries", { n: recent_minutes }));
    put(lacking, lack && say(lack));
    when.element.hidden = legend.hidden = !placed.length;
    if (!placed.length) return put(body, make("div", { class: "tiles" }, stations.map((station) => tile(station, alerts.get(station.name)))));
    if (!svg.isConnected) put(body, svg);
    put(legend, key(sections.some((section) => section.load != null)));
    paint = () => {
      svg.classList.toggle("zoomed", camera.zoom > 1);
      put(svg, shapes(placed, view, alerts, when.value === "now" ? "" : "_ahead", body));
    };
    paint();
  }
  return { element, show };
}

function positions(stations, { clientWidth, clientHeight }, margin) {
  const fit = (axis, pixels) => {
    const [low, high] = [Math.min, Math.max].map((end) => end(...stations.map((station) => station[axis])));
    return { centre: (low + high) / 2, scale: (pixels - 2 * margin) / (high - low || 1e-9) };
  };
  const [across, up] = [fit("x", clientWidth), fit("y", clientHeight)];
  // Some stretching fills the panel; much would make the network hard to recognise.
  const [xScale, yScale] = [Math.min(across.scale, 1.5 * up.scale), Math.min(up.scale, 1.5 * across.scale)];
  const at = ({ x, y }) => ({
    x: camera.x + camera.zoom * (clientWidth / 2 + (x - across.centre) * xScale),
    y: camera.y + camera.zoom * (clientHeight / 2 - (y - up.centre) * yScale),
  });
  return new Map(stations.map((station) => [station.name, at(station)]));
}

function shapes(stations, { sections, recent_minutes }, alerts, suffix, body) {
  const em = parseFloat(getComputedStyle(body).fontSize);
  const places = positions(stations, body, 2 * em);
  const unit = em * Math.min(0.19, Math.max(0.065, (1.3 * camera.zoom ** 0.8) / Math.sqrt(stations.length)));
  const fullness = (section) => section[`load${suffix}`] ?? 0;
  const mostFlow = Math.max(1, ...sections.map((section) => section[`flow${suffix}`] ?? 0));
  const drawn = sections.filter(({ origin, destination }) => places.has(origin) && places.has(destination));
  const lines = drawn.toSorted((a, b) => fullness(a) - fullness(b)).map((section) => stroke(section, suffix, places, fullness(section) >= BANDS[1].from ? Math.max(unit, 0.13 * em) : unit, mostFlow));

  const busiest = Math.max(1, ...stations.map(traffic));
  const stops = stations.map((station) => {
    const crowding = station[`crowding${suffix}`];
    const band = crowding >= BANDS[1].from ? bandOf(crowding) : null;
    return { station, crowding, band, alert: alerts.get(station.name), radius: (band ? Math.max(unit, 0.12 * em) : unit) * (1.3 + 1.7 * Math.sqrt(traffic(station) / busiest)), ...places.get(station.name) };
  });
  return [lines, stops.map((one) => stop(one, recent_minutes)), labels(stops, em, body)];
}

const traffic = (station) => (station.entries ?? 0) + (station.exits ?? 0);

/** Each direction keeps to its own right. */
function stroke(section, suffix, places, unit, mostFlow) {
  const [from, to, load, flow] = [places.get(section.origin), places.get(section.destination), section[`load${suffix}`], section[`flow${suffix}`]];
  const band = load == null ? { tone: "calm", width: 0.6 + (2.4 * (flow ?? 0)) / mostFlow } : bandOf(load);
  const aside = ((band.width + 0.3) * unit) / 2 / (Math.hypot(to.x - from.x, to.y - from.y) || 1);
  const [dx, dy] = [(from.y - to.y) * aside, (to.x - from.x) * aside];
  const figures = section.closed ? say("closed") : `${say("per_hour", { n: about(number(flow)) })}${load == null ? "" : ` · ${about(percent(load))}`}`;
  const ends = { x1: from.x + dx, y1: from.y + dy, x2: to.x + dx, y2: to.y + dy };
  const title = draw("title", {}, `${section.line} ${section.origin} → ${section.destination}\n${figures}`);
  return draw("line", { ...ends, class: section.closed ? "closed" : band.tone, "stroke-width": band.width * unit }, title);
}

function stop({ station, crowding, band, alert, radius, x, y }, n) {
  const counts = station.entries == null ? say("silent") : say("recent_counts", { n, entries: number(station.entries), exits: number(station.exits) });
  return draw(
    "a",
    { href: addressOf("/station", { name: station.name }), "aria-label": station.name, "data-key": station.name },
    alert && draw("circle", { class: `ring ${alert}`, cx: x, cy: y, r: radius + 6 }),
    draw("circle", { class: `stop ${station.entries == null || station.silent_since ? "silent" : (band?.tone ?? "")}`, cx: x, cy: y, r: radius, "stroke-width": Math.min(1.5, radius / 4) }),
    draw("title", {}, `${station.name}\n${counts}${crowding == null ? "" : ` · ${about(percent(crowding))}`}`),
  );
}

/** The urgent stations first and then the busiest, each where it covers no other label and the fewest stations. */
function labels(stops, em, { clientWidth, clientHeight }) {
  const urgency = ({ alert, band }) => (alert ? 10 + MARKS[alert].length : (band?.from ?? 0));
  const overlap = (a, b) => a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;
  const inView = (box) => box.x >= 0 && box.y >= 0 && box.x + box.w <= clientWidth && box.y + box.h <= clientHeight;
  const dots = stops.map(({ x, y, radius }) => ({ x: x - radius, y: y - radius, w: 2 * radius, h: 2 * radius }));
  const most = dots.filter(inView).length > CROWDED_MAP.stations ? CROWDED_MAP.labels : MAX_LABELS;
  const taken = [];
  return stops.toSorted((a, b) => urgency(b) - urgency(a)).map((one) => {
    const { station, alert, band, crowding, radius, x, y } = one;
    if (taken.length >= most && !alert) return null;
    const text = `${alert ? `${MARKS[alert]} ` : ""}${station.name.slice(0, 24)}${band ? ` ${about(percent(crowding))}` : ""}`;
    const [size, gap] = [em * (alert ? 1.05 : 0.8), radius + (alert ? 10 : 4)];
    const w = size * [...text].reduce((sum, letter) => sum + (letter > "\u2000" ? 1 : 0.58), 0);
    const spots = [[gap, -size / 2], [-gap - w, -size / 2], [-w / 2, -gap - size], [-w / 2, gap], [gap / 2, -gap - size], [-w - gap / 2, gap]];
    if (alert) spots.push(...[gap, gap + 1.2 * size, -gap - 2.2 * size].flatMap((dy) => [[-gap, dy], [gap - w, dy]]));
    const free = spots.map(([dx, dy]) => ({ x: x + dx, y: y + dy, w, h: size * 1.15 })).filter((box) => inView(box) && !taken.some((other) => overlap(box, other)));
    const covered = (box) => dots.filter((dot) => overlap(box, dot)).length;
    const box = free.sort((a, b) => covered(a) - covered(b))[0];
    if (!box || (covered(box) && !urgency(one))) return null;
    taken.push(box);
    return draw("text", { x: box.x, y: box.y + size * 0.85, "font-size": size, "pointer-events": "none", class: urgency(one) ? `urgent ${alert ?? band.tone}` : null }, text);
  });
}

function key(hasLoads) {
  const bar = (tone, width, text) => make("span", { class: tone }, make("i", { style: `height: ${width * 0.17}rem` }), text);
  const range = ({ from }, n) => (BANDS[n + 1] ? `${from * 100}–${BANDS[n + 1].from * 100}%` : `≥ ${percent(from)}`);
  const sign = (tone, mark, word) => make("span", { class: tone }, make("b", {}, mark), say(word));
  const bars = hasLoads ? BANDS.map((band, n) => bar(band.tone, band.width, range(band, n))) : bar("calm", 2, say("width_is_flow"));
  return [bars, sign(null, "●", "size_is_flow"), sign(null, "○", "silent"), sign("critical", "▲", "alert")];
}

function tile(station, alert) {
  const name = make("b", { class: alert && `toned ${alert}` }, alert && `${MARKS[alert]} `, placeName(station.name));
  const stopped = station.silent_since && `○ ${say("no_taps_since", { time: clock(station.silent_since) })}`;
  const recent = [number(station.entries), station.usual_entries != null && [" · ", againstUsual(station.entries, station.usual_entries)]];
  const figures = station.entries == null && station.entries_today ? say("n_today", { n: number(station.entries_today) }) : recent;
  const attributes = { href: addressOf("/station", { name: station.name }), title: placeName(station.name), "data-key": station.name };
  return make("a", attributes, name, make("small", {}, figures), stopped && make("small", {}, stopped));
}
