// The page's copy of the fleet, and the search over it.

import { tone } from "./dom.js";

const retryDelay = 1000;
const byName = new Intl.Collator("en", { numeric: true });
const troubles = new Set(["Blocked", "Failed", "Unknown", "Held", "OutOfSync"]);

/** Calls show with the fleet whenever it changes. Its lost is "hub", "ui" or null. */
export function follow(show, last = { hub: "", sets: [], clusters: [], loaded: false }) {
  // A stream begins with every row, so each starts from nothing.
  const sets = new Map();
  const clusters = new Map();
  const events = new EventSource("api/events");
  events.onmessage = ({ data }) => {
    const update = JSON.parse(data);
    last = {
      hub: update.hub, loaded: true, lost: update.lost ? "hub" : null,
      sets: merge(sets, update.sets, (set) => set), clusters: merge(clusters, update.clusters, indexCluster),
    };
    show(last);
  };
  events.onerror = () => {
    events.close();
    show({ ...last, lost: "ui" });
    setTimeout(follow, retryDelay, show, last);
  };
}

function merge(rows, changes, prepare) {
  for (const [name, row] of Object.entries(changes)) {
    if (row) rows.set(name, prepare({ ...row, name }));
    else rows.delete(name);
  }
  return [...rows.values()].sort((a, b) => byName.compare(a.name, b.name));
}

function indexCluster(row) {
  const cells = Object.values(row.cells);
  const labels = Object.entries(row.labels ?? {});
  const words = [row.name, row.kubernetes, row.connection, labels.map(([, value]) => value), cells.map((cell) => [cell.state, cell.rule, cell.stage])];
  return {
    ...row,
    // In a plain object, a set or a label named "constructor" would always be there.
    cells: new Map(Object.entries(row.cells)),
    labels: new Map(labels),
    text: words.flat(2).join(" ").toLowerCase(),
    troubled: ["bad", "unknown"].includes(tone(row.connection)) || cells.some((cell) => troubles.has(cell.state)),
  };
}

/** Returns a test for the clusters that match every term: a word, key=value or key!=value. */
export function matcher(query) {
  const tests = query.split(/[\s,]+/).filter(Boolean).map((term) => {
    const [, key, not, value] = term.match(/^(.+?)(!?)==?(.*)$/) ?? [];
    if (key) return (cluster) => (cluster.labels.get(key) === value) !== Boolean(not);
    return (cluster) => cluster.text.includes(term.toLowerCase());
  });
  return (cluster) => tests.every((test) => test(cluster));
}
