// The details of a cell, a set or a cluster, kept current while they are open.

import { ask } from "./api.js";
import { bar, byId, count, el, names, number, refresh, shortDigest, shortOrigin, state, time, waves } from "./dom.js";

const [panel, title, content] = ["panel", "panel-title", "details"].map(byId);

let subject = null;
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

export function updatePanel() {
  if (subject) load();
}

/** Has one request out at a time, so that answers cannot overtake each other. */
async function load() {
  outdated = true;
  if (loading) return;
  loading = true;
  while (outdated && subject) {
    outdated = false;
    const asked = subject;
    const text = await ask("details", asked)
      .then((response) => (response.ok ? response.text() : response.status === 404 ? failure("The hub no longer has this.") : Promise.reject()))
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
  const { true: blockers = [], false: others = [] } = Object.groupBy(details.findings ?? [], ({ severity }) => severity === "blocker");
  return [
    el("section", null,
      el("p.line", null, state(details.state), details.since && time(details.since)),
      details.message && el("p", null, details.message),
      details.facts && el("dl", null, details.facts.map(({ name, value }) => [el("dt", null, name), el("dd", null, value)]))),
    details.alerts?.map(alert),
    blockers.length > 0 && section(count(blockers.length, "blocker"), blockers.map(finding)),
    details.crds?.map(crd),
    details.stages && section("Conversions and migrations", details.stages.map(stage)),
    details.waves && section("Waves", waves(details.waves)),
    details.remedies && section("For the set", details.remedies.map(remedy)),
    others.length > 0 && section("Stopping nothing", others.map(finding)),
    details.history && section("History", el("ol", null, details.history.map(revision))),
  ];
}

function alert({ reason, message, since, commands }) {
  return el("section.alert", null, el("p.line", null, state(reason), since && time(since)), el("p", null, message), commands?.map(command));
}

const progress = ({ done, total }) => total > 0 && [
  bar([["busy", done], ["idle", total - done]]),
  el("p.faint", null, `${number(done)} of ${count(total, "object")} done`),
];

function crd({ name, state: crdState, message, stage: at, migration }) {
  return el("section", null,
    el("div.line", null, el("h3.crd", null, name), state(crdState), at && el("span.faint", null, `stage ${at}`)),
    message && el("p", null, message),
    migration && progress(migration));
}

function stage(details) {
  return el("div.stage", null,
    el("p", null, el("b", null, details.crd), " ", details.stage ? `at stage ${details.stage}` : "being rewritten", ` on ${names(details.clusters, 3)}`),
    progress(details));
}

function finding({ id, rule, severity, crd: name, clusters, total, version, path, objects, examples, message, remedies }) {
  const more = objects - (examples?.length ?? 0);
  return el("article.finding", null,
    el("div.line", null, el("h4", null, rule), state(severity), el("code.faint", { title: "The finding's ID" }, id)),
    !subject.cluster && el("p.held", null, el("b", null, count(clusters.length, "cluster")), total && `, ${count(total, "object")}`, `: ${names(clusters, 8)}`),
    el("p", null, el("code", null, [name, version, path].filter(Boolean).join(" "))),
    el("p", null, clusters.length > 1 && objects && el("span.faint", null, `On ${clusters[0]}: `), message),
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
