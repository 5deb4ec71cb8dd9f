// The menu of labels. A select would take the first arrow key for a choice.

import { byId, el, refresh } from "./dom.js";

const [button, menu] = ["labels", "label-menu"].map(byId);
// A label with more values than this names clusters rather than groups them.
const maxValues = 40;

export function showLabels(clusters) {
  const values = new Map();
  for (const cluster of clusters) {
    for (const [key, value] of cluster.labels) values.set(key, (values.get(key) ?? new Set()).add(value));
  }
  const labels = [...values].filter(([, found]) => found.size <= maxValues).flatMap(([key, found]) => [...found].map((value) => `${key}=${value}`));
  refresh(menu, labels.sort().map((label) => el("button", { type: "button", role: "menuitem", tabindex: -1 }, label)));
}

/** Calls picked with key=value. */
export function onLabel(picked) {
  const open = () => {
    const { left, bottom } = button.getBoundingClientRect();
    menu.style.inset = `${bottom + 4}px auto auto ${left}px`;
    menu.showPopover();
    menu.firstChild?.focus();
  };
  const close = () => {
    menu.hidePopover();
    button.focus();
  };
  button.addEventListener("click", open);
  button.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowDown") return;
    event.preventDefault();
    open();
  });
  menu.addEventListener("toggle", (event) => (button.ariaExpanded = event.newState === "open"));
  menu.addEventListener("click", ({ target }) => {
    if (target === menu) return;
    close();
    picked(target.textContent);
  });
  menu.addEventListener("keydown", (event) => {
    const { target, key } = event;
    const next = { ArrowDown: target.nextSibling ?? menu.firstChild, ArrowUp: target.previousSibling ?? menu.lastChild, Home: menu.firstChild, End: menu.lastChild }[key];
    if (key === "Tab" || key === "Escape") close();
    next?.focus();
    if (next || key === "Escape") {
      event.preventDefault();
      event.stopPropagation();
    }
  });
}
