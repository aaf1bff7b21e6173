// The live link to the service. It notices silence as well as errors, and never stops trying.

const SILENCE_MS = 7000; // the service speaks every 2 seconds

let source, reopen;
let openedAt = 0;
// The worker sends the first on its own, and the second only with an answer from Redis.
const heardAt = { worker: Date.now(), status: Date.now() };

export const silentForS = (event) => (Date.now() - heardAt[event]) / 1000;
export const isSilent = (event) => Date.now() - heardAt[event] > SILENCE_MS;

export function listen(views, query, onEvent) {
  reopen = () => {
    source?.close();
    source = new EventSource(`/api/events?views=${views}&${query}`);
    openedAt = Date.now();
    for (const name of ["worker", "status", "problem", ...views]) {
      source.addEventListener(name, ({ data }) => {
        // After a break, Redis has its full time to answer.
        if (name === "worker" && isSilent("worker")) heardAt.status = Date.now();
        if (name in heardAt) heardAt[name] = Date.now();
        onEvent(name, JSON.parse(data));
      });
    }
  };
  reopen();
}

/** A browser has six connections for all its tabs, so a hidden tab that has nothing to sound lets go of its own. */
export function keepUp(neededWhenHidden) {
  if (document.hidden && !neededWhenHidden) {
    source?.close();
    source = null;
  } else if (!source || (isSilent("worker") && Date.now() - openedAt > SILENCE_MS / 2)) reopen();
}
