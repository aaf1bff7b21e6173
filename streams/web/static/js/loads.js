// How full is full. Each band has a colour and, so that colour never stands alone, a width and a sign.

import { toned } from "./dom.js";
import { about, change, percent } from "./words.js";

export const BANDS = [
  { from: 0, tone: "calm", width: 1, sign: "" },
  { from: 0.6, tone: "warning", width: 1.6, sign: "" },
  { from: 0.85, tone: "major", width: 2.2, sign: "◆ " },
  { from: 1, tone: "critical", width: 3, sign: "▲ " },
];
const MIN_TO_COMPARE = 20;
const NOTABLE = { ratio: 1.3, people: 100 };

export const bandOf = (load) => BANDS.findLast(({ from }) => load >= from);
export const shownLoad = (load) => (load >= BANDS[1].from ? toned(bandOf(load).tone, bandOf(load).sign, about(percent(load))) : about(percent(load)));

/** Why a view has no trips, or no sections: the key of a text that also says how to supply them. */
export function lackOf({ lacks }, ...needs) {
  const lack = [...needs, "trips", "estimates"].find((one) => lacks.includes(one));
  return lack && `lacks_${lack}`;
}

/** A station's recent count beside its usual one. */
export function againstUsual(count, usual) {
  if (count == null || usual == null || Math.max(count, usual) < MIN_TO_COMPARE) return "–";
  const ratio = count / Math.max(usual, 1);
  const text = change(ratio);
  const notable = Math.abs(count - usual) >= NOTABLE.people && Math.max(ratio, 1 / ratio) >= NOTABLE.ratio;
  return notable ? toned("major", ratio > 1 ? "↑ " : "↓ ", text) : text;
}
