// The list of what needs a person: each reason of each set once, with its clusters.

import { byId, el, names, refresh, state, tone } from "./dom.js";

const weight = ({ reason }) => (reason === "CRDDeleted" ? -2 : reason === "Blocked" ? -1 : ["bad", "unknown", "wait"].indexOf(tone(reason)) + 4 * (reason === "Unguarded"));

export function showNeeds(sets, clusters) {
  const groups = new Map();
  const add = (need, cluster) => {
    const key = `${need.set}/${need.reason}`;
    if (!groups.has(key)) groups.set(key, { set: "", ...need, clusters: new Set() });
    if (cluster) groups.get(key).clusters.add(cluster);
  };
  for (const set of sets) set.needs.forEach((need) => add(need));
  for (const cluster of clusters) cluster.needs.forEach((need) => add(need, cluster.name));

  byId("needs").hidden = groups.size === 0;
  refresh(byId("needs"), [...groups.values()].sort((a, b) => weight(a) - weight(b)).map(({ set, reason, message, clusters: [...held] }) => {
    // A set's details have the findings of all its clusters; any other cause is told by one of them.
    const cluster = reason === "Blocked" && held.length > 1 ? "" : held[0] ?? "";
    return el("button", { type: "button", "data-set": set, "data-cluster": cluster, title: message ?? "" },
      state(reason), el("b", null, [set, names(held, 2)].filter(Boolean).join(" on ")), el("span.faint", null, message));
  }));
}
