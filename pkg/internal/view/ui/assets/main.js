// Puts the page together: the header, the rollouts, the filters and the keys.

import { byId, count, el, number, refresh, shortDigest, state, waves } from "./dom.js";
import { follow, matcher } from "./fleet.js";
import { enterMatrix, onCell, pointAt, reveal, showMatrix } from "./matrix.js";
import { closePanel, openPanel, panelIsOpen, updatePanel } from "./panel.js";

const [search, labels, attention, grid, panel] = ["search", "labels", "attention", "matrix", "panel"].map(byId);
// A label with more values than this names clusters rather than groups them.
const maxLabelValues = 40;

let fleet = { hub: "", sets: [], clusters: [], loaded: false };
let lostAt = null;

function say(node, text) {
  if (node.textContent !== text) node.textContent = text; // Or a screen reader would repeat it.
}

function showConnection() {
  lostAt = fleet.lost ? lostAt ?? new Date() : null;
  const cause = fleet.lost === "hub" ? "Cannot reach the hub. Reconnecting." : "Cannot reach crdfleet ui. Start it again and open the address that it prints; this page then reconnects.";
  say(byId("banner"), fleet.lost ? `${cause} Nothing here has been updated since ${lostAt.toLocaleTimeString()}, or a little before.` : "");
  byId("banner").hidden = !fleet.lost;
  document.body.classList.toggle("lost", Boolean(fleet.lost));
  refresh(byId("link"), [state(fleet.lost ? "Disconnected" : "Live")]);
  say(byId("hub"), fleet.hub);
  say(byId("summary"), fleet.loaded ? `${count(fleet.clusters.length, "cluster")} · ${count(fleet.sets.length, "set")}` : "");
  document.title = [fleet.lost && "Disconnected", fleet.hub, "crdfleet"].filter(Boolean).join(" · ");
}

function showRollouts() {
  const rolling = fleet.sets.filter((set) => set.rolling && set.revision);
  byId("rollouts").hidden = rolling.length === 0;
  refresh(byId("rollouts"), rolling.map((set) => el("button", { type: "button", "data-set": set.name },
    el("span.what", null, el("b", null, set.name), el("span.faint", null, set.revision.changeCause), el("code.faint", null, shortDigest(set.revision.digest))),
    waves(set.waves ?? []))));
}

function showLabels() {
  const values = new Map();
  for (const cluster of fleet.clusters) {
    for (const [key, value] of cluster.labels) values.set(key, (values.get(key) ?? new Set()).add(value));
  }
  const keys = [...values.keys()].filter((key) => values.get(key).size <= maxLabelValues).sort();
  refresh(labels, [el("option", { value: "" }, "Labels"), ...keys.map((key) =>
    el("optgroup", { label: key }, [...values.get(key)].sort().map((value) => el("option", null, `${key}=${value}`))))]);
}

function showClusters() {
  const matching = fleet.clusters.filter(matcher(search.value));
  const troubled = matching.filter((cluster) => cluster.troubled);
  const shown = attention.ariaPressed === "true" ? troubled : matching;
  attention.classList.toggle("some", troubled.length > 0);
  say(attention.lastElementChild, number(troubled.length));
  say(byId("shown"), shown.length < fleet.clusters.length ? `${number(shown.length)} of ${number(fleet.clusters.length)}` : "");
  byId("filters").hidden = fleet.clusters.length === 0;
  grid.hidden = fleet.clusters.length + fleet.sets.length === 0;
  showMatrix(fleet.sets, shown);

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
    notes.push(note("No cluster needs attention", "None of these is blocked, failed, held, out of sync or out of reach."));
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
labels.addEventListener("change", () => {
  const key = labels.value.replace(/=.*/, "=");
  search.value = [...search.value.split(/\s+/).filter((term) => term && !term.startsWith(key)), labels.value].join(" ");
  labels.value = "";
  filtersChanged();
});
attention.addEventListener("click", () => {
  attention.ariaPressed = attention.ariaPressed !== "true";
  filtersChanged();
});
byId("rollouts").addEventListener("click", (event) => {
  const set = event.target.closest("[data-set]")?.dataset.set;
  if (!set) return;
  pointAt({ cluster: "", set });
  openPanel({ cluster: "", set });
  panel.focus();
});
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
  showConnection();
  showRollouts();
  showLabels();
  showClusters();
  updatePanel(fleet);
});
