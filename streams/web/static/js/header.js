// The top of every view: where you are, what time is shown, and whether to believe it.

import { addressOf, go, parameter, thisAddressWith } from "./address.js";
import { caller, operator } from "./caller.js";
import { wallMs, wallTime } from "./charts.js";
import { isSilent, silentForS } from "./connection.js";
import { byId, make, put, timeField, toned } from "./dom.js";
import { preferences, toggle } from "./preferences.js";
import { searchBox } from "./search.js";
import { isBlocked } from "./sound.js";
import { clock, duration, say } from "./words.js";

const LINKS = { "/": "metro", "/railway": "railway", "/alerts": "alerts", "/history": "history", "/health": "health" };
const WORST_FIRST = ["service_stopped", "feed_stopped", "behind", "live", "quiet", "waiting"];
const SIGNS = { live: ["good", "●"], quiet: ["", "○"], waiting: ["", "○"], behind: ["warning", "◆"] };
const STEP_MINUTES = 15;
const KAFKA_PATIENCE_S = 10; // while events are still counted, only this worker has lost it

let reopen, pastField;

/** The parts that hold what is being typed. `onSwitch` follows a change of language, theme or sound. */
export function buildHeader(onSwitch) {
  reopen = onSwitch;
  pastField = timeField(say("look_back"), (at) => go(thisAddressWith({ at })));
  byId("finder").replaceChildren(searchBox());
  byId("at").replaceChildren(pastField.element);
}

export function showHeader(page, { status, worker, [page.view]: view }) {
  const feeds = Object.entries(status?.feeds ?? {}).filter(([name]) => (page.feed ?? name) === name).map(([, feed]) => feed);
  const feed = feeds.sort((a, b) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state))[0];
  const past = parameter("at")?.slice(0, 16);
  const time = (page.timeOf?.(view) ?? past ?? feed?.time)?.slice(0, 16);
  // Asked for a time that has not come, the service gives the present.
  if (past && feed?.time && past > feed.time.slice(0, 16) && view?.time && view.time.slice(0, 16) < past) {
    if (view.time.slice(0, 10) <= feed.time.slice(0, 10)) return go(thisAddressWith({ at: null }), "replaceState");
  }
  const step = (minutes) => () => go(thisAddressWith({ at: later(past ?? time ?? status.now, minutes) }));
  const alarm = alarmOf(feed, worker, past || page.isOfThePast);
  const link = ([path, key]) => make("a", { href: addressOf(path), "aria-current": key === page.section && "page" }, say(key));
  const switcher = (name, label) => make("button", { id: name, onclick: () => (toggle(name), reopen()) }, label);

  put(byId("links"), Object.entries(LINKS).map(link));
  put(
    byId("tools"),
    status?.notice && make("span", { id: "notice" }, say(status.notice)),
    make("span", { id: "state" }, stateOf(feed, alarm, past)),
    make("time", { id: "clock" }, time && [make("small", {}, time.slice(0, 10)), clock(time)]),
    page.parameters.includes("at") && !past && make("button", { id: "look-back", disabled: !status, onclick: step(-STEP_MINUTES) }, `◀ ${say("look_back")}`),
    switcher("sound", say(preferences.sound === "off" ? "sound_off" : isBlocked() ? "sound_blocked" : "sound_on")),
    switcher("theme", say(preferences.theme === "dark" ? "light" : "dark")),
    switcher("lang", preferences.lang === "en" ? "中文" : "English"),
    caller.name
      ? make("form", { id: "operator", method: "post", action: "/sign-in" }, make("button", { title: say("sign_out") }, `${caller.name} ⏏`))
      : operator() && make("span", { id: "operator", title: say("operator") }, operator()),
  );

  const caution = past ? `◀ ${say("looking_back", { time: time.replace("T", " ") })}` : feed?.state === "behind" && `◆ ${say("behind", { age: duration(feed.behind_s) })}`;
  const stepper = (sign, minutes) => make("button", { onclick: step(minutes) }, sign + say("n_minutes", { n: Math.abs(minutes) }));
  byId("banner").hidden = !(alarm || caution);
  byId("past").hidden = !past || Boolean(alarm);
  put(byId("warning"), alarm ? `✕ ${alarm}` : caution);
  put(byId("earlier"), stepper("−", -STEP_MINUTES));
  put(byId("later"), stepper("+", STEP_MINUTES), make("a", { href: thisAddressWith({ at: null }) }, say("back_to_now")));
  if (past) pastField.show(past);
  for (const [name, holds] of Object.entries({ stale: alarm, lost: isSilent("status"), past })) document.body.classList.toggle(name, Boolean(holds));
}

const later = (time, minutes) => wallTime(wallMs(time) + minutes * 60_000).slice(0, 16);

function stateOf(feed, alarm, past) {
  if (past && !alarm) return toned("warning", `◀ ${say("state_past")}`);
  const [tone, sign] = SIGNS[feed?.state] ?? [];
  const name = feed?.state === "behind" ? say("behind_by", { age: duration(feed.behind_s) }) : sign && say(`state_${feed.state}`);
  return [
    alarm ? toned("critical", `✕ ${say("stale")}`) : sign && toned(tone, `${sign} ${name}`),
    feed?.event_age_s != null && !past && make("small", {}, say("last_event", { age: duration(feed.event_age_s + silentForS("status")) })),
  ];
}

/** Names the part that has stopped, from the browser's end of the chain to the feed's. */
function alarmOf(feed, worker, past) {
  if (isSilent("worker")) return say("no_connection", { age: duration(silentForS("worker")) });
  if (isSilent("status")) return say("no_store", { age: duration(silentForS("status")) });
  if (past) return null;
  if (worker?.kafka_lost && (feed?.event_age_s ?? Infinity) > KAFKA_PATIENCE_S) return say("no_kafka");
  if (feed?.state === "service_stopped") return say("service_stopped", { age: duration(feed.commit_age_s) });
  if (feed?.state === "feed_stopped") return say("feed_stopped", { age: duration(feed.event_age_s) });
  return null;
}
