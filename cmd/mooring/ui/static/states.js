// The states of clusters, deliveries and objects, worst first. Each is also the name of an icon and of a CSS class.

export const STATES = {
  failed: "Failed",
  held: "Needs approval",
  offline: "Offline",
  drifted: "Drifted",
  progressing: "Progressing",
  waiting: "Waiting",
  paused: "Paused",
  previewed: "Previewed",
  ready: "Ready",
};

const ORDER = Object.keys(STATES);

/** Orders states, worst first. */
export function rank(state) {
  return ORDER.indexOf(state);
}

/** Reports whether a state is unlikely to pass by itself. */
export function needsAttention(state) {
  return rank(state) <= rank("drifted");
}

/** Counts things by their state, as [state, count] pairs, worst first. */
export function tally(things) {
  const counts = new Map(ORDER.map((state) => [state, 0]));
  for (const { state } of things) counts.set(state, counts.get(state) + 1);
  return [...counts].filter(([, count]) => count > 0);
}
