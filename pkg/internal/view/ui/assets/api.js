// Requests to crdfleet ui. They carry a key that only pages of this port can read.

const patience = 8000;

const given = new URLSearchParams(location.hash.slice(1)).get("key");
if (given) {
  localStorage.setItem("key", given);
  history.replaceState(null, "", location.pathname + location.search);
}

/** Fails if crdfleet ui is gone or silent. */
export const ask = (path, query) => fetch(`api/${path}?${new URLSearchParams(query)}`, {
  headers: { "Crdfleet-Key": localStorage.getItem("key") ?? "" },
  signal: AbortSignal.timeout(patience),
});
