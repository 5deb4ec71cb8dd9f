// The grid. Only the rows in view exist, so the focus stays on the grid itself
// and a cursor marks the active cell.

import { bar, byId, count, el, number, reconcile, refresh, state, tone } from "./dom.js";

const rowHeight = 30;
const overscan = 8;
const [grid, head, body] = ["matrix", "head", "rows"].map(byId);
grid.style.setProperty("--row", `${rowHeight}px`);

let sets = [];
let clusters = [];
let drawn = new Map();
// Names rather than positions, so that it stays put as rows come and go. An
// empty cluster is the head row, and an empty set the column of names.
let cursor = { cluster: "", set: "" };

/** Shows some clusters. The headings count all. */
export function showMatrix(nextSets, nextClusters, all) {
  if (nextSets.map((set) => set.name).join() !== sets.map((set) => set.name).join()) drawn.clear();
  [sets, clusters] = [nextSets, nextClusters];
  grid.style.setProperty("--widest", `${Math.ceil(all.reduce((widest, cluster) => Math.max(widest, nameWidth(cluster)), 0))}px`);
  grid.setAttribute("aria-rowcount", clusters.length + 1);
  grid.style.setProperty("--sets", Math.max(sets.length, 1));
  body.style.height = `${clusters.length * rowHeight}px`;
  head.querySelector(".cursor")?.classList.remove("cursor");
  refresh(head, [slot("div.name", "columnheader", "", "", "Cluster"), ...sets.map((set) => setHeader(set, all))]);
  draw();
}

const ruler = document.createElement("canvas").getContext("2d");
const nameNote = (cluster) => (cluster.connection !== "Connected" ? cluster.connection : cluster.needs.find((need) => !need.set)?.reason);

/** The room that a name and its note take, with the padding of matrix.css. */
function nameWidth(cluster) {
  ruler.font = "500 13px Inter, system-ui, sans-serif";
  return ruler.measureText(`${cluster.name} ${nameNote(cluster) ?? "suspended"}`).width + 60;
}

function slot(selector, role, cluster, set, ...children) {
  return el(selector, { role, id: `cell/${cluster}/${set}`, "data-cluster": cluster, "data-set": set }, children);
}

function setHeader(set, all) {
  const tally = new Map(["good", "busy", "wait", "bad", "unknown", "idle"].map((name) => [name, 0]));
  const cells = all.map((cluster) => cluster.cells.get(set.name)).filter(Boolean);
  for (const cell of cells) tally.set(tone(cell.state), tally.get(tone(cell.state)) + 1);
  return slot("div", "columnheader", "", set.name,
    el("b", { title: set.name }, set.name), el("code.faint", { title: set.origin ?? "" }, set.origin ?? "no revision"),
    el("span.states", null, [...new Set([...set.modes ?? [], set.ready.reason])].filter((name) => !set.modes || !["Synced", "Pinned"].includes(name) || set.modes.includes(name)).map(state)),
    bar([...tally]),
    el("span.faint", null, `${number(tally.get("good"))} of ${number(cells.length)} synced`));
}

function clusterRow(cluster) {
  const note = nameNote(cluster) ? state(nameNote(cluster))
    : el("span.faint", null, cluster.suspended ? "suspended" : cluster.kubernetes?.replace(/[-+].*/, ""));
  return el("div", { role: "row" },
    slot("div.name", "rowheader", cluster.name, "", el("span", { title: cluster.name }, cluster.name), note),
    sets.map((set) => stateCell(cluster, set.name)));
}

function stateCell(cluster, set) {
  const cell = cluster.cells.get(set);
  if (!cell) return slot("div.none", "gridcell", cluster.name, set, el("span", { role: "img", "aria-label": "Not selected" }, "–"));
  const progress = [cell.stage, cell.percent && `${cell.percent}%`].filter(Boolean).join(" ");
  const note = cell.rule || progress || (cell.warnings && count(cell.warnings, "warning"));
  const node = slot(`div.${tone(cell.state)}`, "gridcell", cluster.name, set, state(cell.state),
    note && el("small", null, note), cell.origin && el("code.origin", { title: `Has ${cell.origin}` }, cell.origin));
  if (cell.unenforced) {
    node.classList.add("unenforced");
    node.title = "Watched, but not repaired";
  }
  if (cell.stale) {
    node.classList.add("stale");
    node.title = "No report on the set as it is now";
  }
  return node;
}

function draw() {
  const first = Math.floor(grid.scrollTop / rowHeight) - overscan;
  const last = first + Math.ceil(grid.clientHeight / rowHeight) + 2 * overscan;
  const rows = new Map();
  clusters.forEach((cluster, i) => {
    if ((i < first || i > last) && cluster.name !== cursor.cluster) return;
    const row = drawn.get(cluster) ?? clusterRow(cluster);
    row.style.top = `${i * rowHeight}px`;
    row.setAttribute("aria-rowindex", i + 2);
    rows.set(cluster, row);
  });
  drawn = rows;
  reconcile(body, [...rows.values()]);

  grid.querySelector(".cursor")?.classList.remove("cursor");
  const active = activeCell();
  active.classList.add("cursor");
  grid.setAttribute("aria-activedescendant", active.id);
}

/** The cell under the cursor or, if that has been filtered out, the nearest head. */
function activeCell() {
  return byId(`cell/${cursor.cluster}/${cursor.set}`) ?? byId(`cell//${cursor.set}`) ?? byId("cell//");
}

/** Moves the cursor to a position, in which -1 is the head row or the names. */
function moveTo(row, column) {
  cursor = { cluster: clusters[Math.min(row, clusters.length - 1)]?.name ?? "", set: sets[Math.min(column, sets.length - 1)]?.name ?? "" };
  draw();
  reveal();
}

export function reveal() {
  if (!cursor.cluster) grid.scrollTop = 0;
  grid.style.scrollPaddingTop = `${head.offsetHeight}px`;
  activeCell().scrollIntoView({ block: "nearest", inline: "nearest" });
}

export function enterMatrix() {
  grid.focus();
  moveTo(0, 0);
}

export function pointAt(cell) {
  cursor = cell;
  draw();
}

/** Calls open for a cell that is clicked or entered, and moved for one that a key leads to. */
export function onCell({ open, moved }) {
  grid.addEventListener("click", (event) => {
    const cell = event.target.closest("[data-cluster]");
    if (!cell) return;
    pointAt({ ...cell.dataset });
    open(cursor);
  });
  grid.addEventListener("keydown", (event) => {
    if (event.altKey || event.metaKey) return;
    const at = { ...activeCell().dataset };
    const row = clusters.findIndex(({ name }) => name === at.cluster);
    const column = sets.findIndex(({ name }) => name === at.set);
    const page = Math.floor((grid.clientHeight - head.offsetHeight) / rowHeight);
    const target = {
      ArrowUp: [row - 1, column], ArrowDown: [row + 1, column], ArrowLeft: [row, column - 1], ArrowRight: [row, column + 1],
      PageUp: [row - page, column], PageDown: [row + page, column],
      Home: event.ctrlKey ? [-1, column] : [row, -1], End: event.ctrlKey ? [Infinity, column] : [row, Infinity],
    }[event.key];
    if (target) {
      moveTo(...target);
      moved(cursor);
    } else if (event.key === "Enter" || event.key === " ") {
      open(at);
    } else {
      return;
    }
    event.preventDefault();
  });
}

grid.addEventListener("scroll", draw, { passive: true });
new ResizeObserver(() => head.firstChild && draw()).observe(grid);
