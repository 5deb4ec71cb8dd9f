// Says whether what the page shows can be believed.

import { byId, el, refresh, say, state } from "./dom.js";

const words = { Running: "Live", Resuming: "Catching up", Stopped: "No hub", Unknown: "Hub unknown", Refused: "Refused" };
const ago = new Intl.RelativeTimeFormat("en");

function age(asOf) {
  const seconds = Math.max(0, (Date.now() - asOf) / 1000);
  const [unit, length] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, length]) => seconds >= 2 * length) ?? ["second", 1];
  return ago.format(-Math.floor(seconds / length), unit);
}

let shownAsOf = null;

export function showPulse(pulse, hub) {
  const word = words[pulse.state] ?? "Disconnected";
  const live = pulse.state === "Running";
  const doubtful = pulse.state === "Unknown" || pulse.state === "Resuming";
  // Each answer dates the same state a little differently.
  if (live || pulse.asOf === null || Math.abs(pulse.asOf - shownAsOf) > 2000) shownAsOf = pulse.asOf;
  const when = shownAsOf && new Date(shownAsOf);
  say(byId("warning"), pulse.warning ?? "");
  refresh(byId("age"), live || doubtful ? [] : [when
    ? el("time", { datetime: when.toISOString() }, `This is the state of ${when.toLocaleString()}, ${age(shownAsOf)}.`)
    : el("span", null, "This state is of unknown age.")]);
  byId("banner").hidden = live;
  byId("banner").className = doubtful ? "wait" : "bad";
  document.body.classList.toggle("lost", !live);
  refresh(byId("link"), [state(word)]);
  document.title = [!live && word, hub, "crdfleet"].filter(Boolean).join(" · ");
}
