// The pieces that the page is built from. Strings only ever become text nodes.

export const byId = (id) => document.getElementById(id);

/** Makes an element from "tag.class.class". Children that are not there are skipped. */
export function el(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** Gives parent these children, without moving those it has: that would lose a click or the focus. */
export function reconcile(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, i) => {
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
  });
}

/** Like reconcile, for new elements: an old one that looks the same stays. */
export function refresh(parent, children) {
  reconcile(parent, children.map((child, i) => (parent.children[i]?.isEqualNode(child) ? parent.children[i] : child)));
}

export function say(node, text) {
  if (node.textContent !== text) node.textContent = text; // Or a screen reader would repeat it.
}

const tones = new Map(Object.entries({
  good: ["Synced", "Connected", "Passed", "Live"],
  busy: ["Progressing", "Migrating", "Soaking", "Connecting", "Deleting"],
  wait: ["Held", "OutOfSync", "AwaitingApproval", "Suspended", "Pinned", "NoClusters", "warning",
    "Observing", "Rollback", "AwaitingCutover", "Unguarded", "Catching up", "Hub unknown"],
  idle: ["Pending", "Skipped", "Superseded", "NotSelected", "waived"],
  unknown: ["Unknown"],
}).flatMap(([tone, states]) => states.map((name) => [name, tone])));

/** Every reason that is not listed is a fault. */
export const tone = (name) => tones.get(name) ?? "bad";

/** A state as a mark and a word, so that it never rests on colour alone. */
export const state = (name) => el(`span.state.${tone(name)}`, null, name);

/** A bar of [tone, amount] parts. */
export function bar(parts) {
  return el("span.bar", { "aria-hidden": true }, parts.filter(([, amount]) => amount > 0).map(([name, amount]) => {
    const part = el(`i.${name}`);
    part.style.flexGrow = amount;
    return part;
  }));
}

export function waves(list) {
  return el("span.waves", null, list.map((wave) => el("span.wave", null,
    el("span.line", null, el("b", null, wave.name === "*" ? "all others" : wave.name), el("span.faint", null, `${number(wave.synced)}/${number(wave.clusters)}`)),
    bar([["good", wave.synced], ["idle", wave.clusters - wave.synced]]),
    state(wave.state))));
}

export const number = (n) => n.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const names = (list, limit) => list.slice(0, limit).join(", ") + (list.length > limit ? ` and ${number(list.length - limit)} more` : "");
export const shortDigest = (digest) => digest.replace("sha256:", "").slice(0, 12);
export const shortOrigin = (origin = "") => (/^[0-9a-f]{40,}$/.test(origin) ? origin.slice(0, 7) : origin);

export function time(stamp) {
  const text = new Date(stamp).toLocaleString(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
  return el("time.faint", { datetime: stamp, title: stamp }, text);
}
