// The page's copy of the fleet.

import { ask } from "./api.js";

const pollInterval = 500;
// A tab that has slept for longer shows its state as old until it has asked again.
const maxSleep = 15000;
const byName = new Intl.Collator("en", { numeric: true });
const away = "Cannot reach crdfleet ui. Start it again and open the address that it prints; this page then reconnects.";

/**
 * Calls showRows whenever a row changes, and showPulse after each attempt to ask. A pulse has
 * the state of the hub, a warning, and asOf: when the rows were last known to be current.
 */
export async function follow(showRows, showPulse) {
  const sets = new Map();
  const clusters = new Map();
  let [frame, asOf, heard] = [0, null, Date.now()];
  document.addEventListener("visibilitychange", () => {
    if (Date.now() - heard > maxSleep) showPulse({ state: "Away", warning: "This tab has been asleep. Catching up.", asOf });
  });
  for (;;) {
    const asked = Date.now();
    const update = await ask("fleet", { after: frame }).then((response) => (response.ok ? response.json() : null)).catch(() => null);
    if (update) {
      [frame, asOf, heard] = [update.frame, update.age === undefined ? null : asked - update.age, asked];
      if (update.whole) [sets, clusters].forEach((rows) => rows.clear());
      if (update.whole || Object.keys({ ...update.sets, ...update.clusters }).length > 0) {
        showRows({ hub: update.hub, loaded: true, sets: merge(sets, update.sets, (set) => set), clusters: merge(clusters, update.clusters, indexCluster) });
      }
    }
    showPulse(update ? { state: update.state, warning: update.warning, asOf } : { state: "Away", warning: away, asOf });
    await new Promise((resolve) => setTimeout(resolve, pollInterval));
  }
}

function merge(rows, changes, prepare) {
  for (const [name, row] of Object.entries(changes)) {
    if (row) rows.set(name, prepare({ needs: [], ...row, name }));
    else rows.delete(name);
  }
  return [...rows.values()].sort((a, b) => byName.compare(a.name, b.name));
}

function indexCluster(row) {
  const cells = Object.entries(row.cells);
  const labels = Object.entries(row.labels ?? {});
  const words = [row.name, row.kubernetes, row.connection, row.needs.map((need) => need.reason), labels.map(([, value]) => value),
    cells.map(([set, cell]) => [set, cell.state, cell.rule, cell.stage, cell.origin])];
  // In a plain object, a set or a label named "constructor" would always be there.
  return { ...row, cells: new Map(cells), labels: new Map(labels), text: words.flat(2).join(" ").toLowerCase() };
}
