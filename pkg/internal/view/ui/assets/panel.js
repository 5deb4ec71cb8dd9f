// The details of a cell, a set or a cluster, kept current while they are open.

import { bar, byId, count, el, number, refresh, shortDigest, shortOrigin, state, time, waves } from "./dom.js";

const [panel, title, content] = ["panel", "panel-title", "details"].map(byId);

let subject = null;
let versions = "";
let answer = "";
let loading = false;
let outdated = false;

export const panelIsOpen = () => subject !== null;

export function openPanel({ cluster, set }) {
  if (!cluster && !set) return;
  subject = { cluster, set };
  answer = "";
  title.replaceChildren(set, set && cluster ? el("span.faint", null, " on ") : "", cluster);
  content.replaceChildren();
  panel.hidden = false;
  load();
}

export function closePanel() {
  subject = null;
  panel.hidden = true;
}

export function updatePanel(fleet) {
  if (!subject) return;
  const version = (rows, name) => rows.find((row) => row.name === name)?.version;
  const next = [fleet.lost, version(fleet.sets, subject.set), version(fleet.clusters, subject.cluster)].join();
  if (next !== versions && fleet.lost !== "ui") load();
  versions = next;
}

/** Has one request out at a time, so that answers cannot overtake each other. */
async function load() {
  outdated = true;
  if (loading) return;
  loading = true;
  while (outdated && subject) {
    outdated = false;
    const asked = subject;
    const text = await fetch(`api/details?${new URLSearchParams(asked)}`)
      .then((response) => (response.ok ? response.text() : failure("The hub no longer has this.")))
      .catch(() => failure("The details cannot be read while crdfleet ui is away."));
    if (asked !== subject || text === answer) continue;
    answer = text;
    const focused = panel.contains(document.activeElement);
    refresh(content, render(JSON.parse(text)).flat().filter(Boolean));
    if (focused && !panel.contains(document.activeElement)) panel.focus({ preventScroll: true });
  }
  loading = false;
}

const failure = (message) => JSON.stringify({ state: "Unknown", message });
const section = (heading, ...children) => el("section", null, el("h3", null, heading), children);

function render(details) {
  return [
    el("section", null,
      el("p.line", null, state(details.state), details.since && time(details.since)),
      details.message && el("p", null, details.message),
      details.facts && el("dl", null, details.facts.map(({ name, value }) => [el("dt", null, name), el("dd", null, value)]))),
    details.crds?.map(crd),
    details.waves && section("Waves", waves(details.waves)),
    details.remedies && section("For the set", details.remedies.map(remedy)),
    details.history && section("History", el("ol", null, details.history.map(revision))),
  ];
}

function crd({ name, state: crdState, message, stage, migration, findings }) {
  return el("section", null,
    el("div.line", null, el("h3.crd", null, name), state(crdState), stage && el("span.faint", null, `stage ${stage}`)),
    message && el("p", null, message),
    migration && [
      bar([["busy", migration.done], ["idle", migration.total - migration.done]]),
      el("p.faint", null, `${number(migration.done)} of ${count(migration.total, "object")} done`),
    ],
    findings?.map(finding));
}

function finding({ id, rule, severity, version, path, objects, examples, message, remedies }) {
  const more = objects - (examples?.length ?? 0);
  return el("article.finding", null,
    el("div.line", null, el("h4", null, rule), state(severity), el("code.faint", { title: "The finding's ID" }, id)),
    (version || path) && el("p", null, el("code", null, [version, path].filter(Boolean).join(" "))),
    el("p", null, message),
    examples && el("ul.examples", { "aria-label": "Example objects" },
      examples.map((name) => el("li", null, el("code", null, name))),
      more > 0 && el("li.faint", null, `and ${number(more)} more`)),
    remedies?.map(remedy));
}

function remedy({ advice, commands }) {
  return el("div.remedy", null, el("p.faint", null, advice), commands?.map(command));
}

function command(line) {
  // Short words stay whole, or a line would break between the dashes of a flag.
  const code = el("code", null, line.split(/( )/).map((word) => (word.length > 1 && word.length < 36 ? el("span", null, word) : word)));
  const button = el("button", { type: "button", "aria-live": "polite" }, "Copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(line);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy"), 1500);
    } catch {
      getSelection().selectAllChildren(code); // The user's own shortcut still works.
    }
  });
  return el("div.command", null, code, button);
}

function revision(entry) {
  return el("li", null,
    el("div.line", null, el("b", null, `${entry.number}`), el("code", null, shortDigest(entry.digest)), state(entry.outcome), time(entry.time)),
    el("p.faint", null, [shortOrigin(entry.origin), entry.changeCause].filter(Boolean).join(" · ")),
    entry.rollback && el("details", null, el("summary", null, "Roll back to this"), command(entry.rollback)));
}
