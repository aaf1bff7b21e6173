// Who is at this browser. All its tabs share one sign-in and one remembered name, and either can change in any of them.

import { preferences } from "./preferences.js";

const ASK_EVERY_MS = 15_000; // a token that has been withdrawn looks like any other outage

export let caller = await (await fetch("/api/me")).json();

/** The name that an act will be recorded under. */
export const operator = () => caller.name ?? preferences.operator;

export function followCaller(onChange) {
  async function ask() {
    const reply = await fetch("/api/me").catch(() => null);
    if (reply?.status === 401) location.reload();
    if (reply?.ok) caller = await reply.json();
    preferences.operator = localStorage["railpulse.operator"] ?? "";
    onChange();
  }
  for (const event of ["storage", "focus"]) addEventListener(event, ask);
  setInterval(ask, ASK_EVERY_MS);
  localStorage["railpulse.opened"] = Date.now(); // tells the other tabs, since this one may have just signed in
}
