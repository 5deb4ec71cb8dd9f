// The search: a Kubernetes label selector, among whose terms may be plain words.

const key = String.raw`[^\s,()!=<>]+`;
// Spaces part terms as commas do, so in "a= b" the value is b, as it is to Kubernetes.
const term = new RegExp(String.raw`!\s*(?<absent>${key})|(?<name>${key})(?:\s+(?<among>in|notin)\s*\((?<list>[^)]*)\)?|\s*(?<operator>!=|==?|<|>)\s*(?<value>[^\s,]*))?`, "g");

function test({ absent, name, among, list, operator, value }) {
  if (absent) return ({ labels }) => !labels.has(absent);
  if (among) {
    const values = list.split(",").map((item) => item.trim());
    return ({ labels }) => values.includes(labels.get(name)) === (among === "in");
  }
  if (operator === "<" || operator === ">") {
    return ({ labels }) => /^\d+$/.test(labels.get(name)) && Math.sign(labels.get(name) - value) === (operator === ">" ? 1 : -1);
  }
  if (operator) return ({ labels }) => (labels.get(name) === value) !== (operator === "!=");
  return ({ labels, text }) => labels.has(name) || text.includes(name.toLowerCase());
}

/** Returns a test for the clusters that match every term. */
export function matcher(query) {
  const tests = [...query.matchAll(term)].map(({ groups }) => test(groups));
  return (cluster) => tests.every((matches) => matches(cluster));
}

/** Returns the query with label=value in place of its other terms on that label. */
export function withLabel(query, label) {
  const others = [...query.matchAll(term)].filter(({ groups }) => !label.startsWith(`${groups.absent ?? groups.name}=`));
  return [...others.map(([text]) => text), label].join(", ");
}
