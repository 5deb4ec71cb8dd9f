// Puts the page together: the header, the rollouts, the filters and the keys.

import { byId, count, el, number, refresh, say, state, waves } from "./dom.js";
import { follow } from "./fleet.js";
import { onLabel, showLabels } from "./labels.js";
import { enterMatrix, onCell, pointAt, reveal, showMatrix } from "./matrix.js";
import { showNeeds } from "./needs.js";
import { closePanel, openPanel, panelIsOpen, updatePanel } from "./panel.js";
import { showPulse } from "./pulse.js";
import { matcher, withLabel } from "./search.js";

const [search, attention, grid, panel] = ["search", "attention", "matrix", "panel"].map(byId);

let fleet = { hub: "", sets: [], clusters: [], loaded: false };
let hubState = "";

function showRollouts() {
  const rolling = fleet.sets.filter((set) => set.rolling && set.revision);
  byId("rollouts").hidden = rolling.length === 0;
  refresh(byId("rollouts"), rolling.map((set) => el("button", { type: "button", "data-set": set.name },
    el("span.what", null, el("b", null, set.name), set.modes?.map(state), el("span.faint", null, set.revision.changeCause), el("code.faint", null, set.origin)),
    waves(set.waves ?? []))));
}

function showClusters() {
  const matching = fleet.clusters.filter(matcher(search.value));
  const troubled = matching.filter((cluster) => cluster.needs.length > 0);
  const needy = troubled.length + fleet.sets.filter((set) => set.needs.length > 0).length;
  const shown = attention.ariaPressed === "true" ? troubled : matching;
  attention.classList.toggle("some", needy > 0);
  say(attention.lastElementChild, hubState === "Running" ? number(needy) : `${number(needy)}?`);
  say(byId("shown"), shown.length < fleet.clusters.length ? `${number(shown.length)} of ${number(fleet.clusters.length)}` : "");
  byId("filters").hidden = fleet.clusters.length === 0;
  grid.hidden = fleet.clusters.length + fleet.sets.length === 0;
  showNeeds(fleet.sets, matching);
  showMatrix(fleet.sets, shown, fleet.clusters);

  const notes = fleet.loaded ? emptiness(matching, shown) : [];
  byId("empty").hidden = notes.length === 0;
  refresh(byId("empty"), notes);
}

function emptiness(matching, shown) {
  const note = (heading, ...text) => el("div", null, el("h2", null, heading), el("p.faint", null, text));
  const notes = [];
  if (fleet.clusters.length === 0) {
    notes.push(note("No clusters yet", "Register one with ", el("code", null, "crdfleet join NAME --member-context CONTEXT"), "."));
  } else if (matching.length === 0) {
    notes.push(note("No cluster matches", "A cluster has to match every word and label of the search."));
  } else if (shown.length === 0) {
    notes.push(hubState === "Running" ? note("No cluster needs attention", "None of these is blocked, failed, held, out of sync, unguarded or out of reach.")
      : note("No cluster was last known to need attention", "That may have changed."));
  }
  if (fleet.sets.length === 0) notes.push(note("No sets yet", "Create a CRDSet to say which CRDs go where."));
  return notes;
}

/** Keeps the filters in the address, so that a reload or a bookmark has them too. */
function filtersChanged() {
  const query = new URLSearchParams();
  if (search.value) query.set("q", search.value);
  if (attention.ariaPressed === "true") query.set("attention", "1");
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  grid.scrollTop = 0;
  showClusters();
}

function close() {
  closePanel();
  grid.focus();
}

const saved = new URLSearchParams(location.search);
search.value = saved.get("q") ?? "";
attention.ariaPressed = saved.has("attention");

search.addEventListener("input", filtersChanged);
search.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" && event.key !== "ArrowDown") return;
  event.preventDefault();
  enterMatrix();
});
onLabel((label) => {
  search.value = withLabel(search.value, label);
  filtersChanged();
});
attention.addEventListener("click", () => {
  attention.ariaPressed = attention.ariaPressed !== "true";
  filtersChanged();
});
for (const list of ["needs", "rollouts"]) {
  byId(list).addEventListener("click", (event) => {
    const { cluster = "", set = "" } = event.target.closest("button")?.dataset ?? {};
    if (!cluster && !set) return;
    pointAt({ cluster, set });
    openPanel({ cluster, set });
    panel.focus();
  });
}
byId("close").addEventListener("click", close);
onCell({
  open(cell) {
    openPanel(cell);
    if (cell.cluster) reveal(); // The panel has taken room.
  },
  moved: (cell) => panelIsOpen() && openPanel(cell),
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
    search.select();
  } else if (event.key === "Escape" && event.target === search && search.value) {
    search.value = "";
    filtersChanged();
  } else if (event.key === "Escape") {
    close();
  }
});

follow((next) => {
  fleet = next;
  say(byId("hub"), fleet.hub);
  say(byId("summary"), `${count(fleet.clusters.length, "cluster")} · ${count(fleet.sets.length, "set")}`);
  showRollouts();
  showLabels(fleet.clusters);
  showClusters();
  updatePanel();
}, (pulse) => {
  showPulse(pulse, fleet.hub);
  if (pulse.state === hubState) return;
  hubState = pulse.state;
  showClusters();
  if (hubState !== "Away") updatePanel();
});
