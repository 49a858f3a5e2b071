// Joins the server's tables and applies the filters. Nothing here touches the page.
//
// A delivery is one profile on one cluster. A column is a ClusterProfile, or all the Profiles
// of one name: no cluster can have two of those, and a column each would leave the matrix empty.

import { compareNames } from "./format.js";
import { needsAttention, rank } from "./states.js";

const TENANT_PREFIX = "tenant.";

/** Describes the column of a profile's ID. */
export function column(id) {
  const tenant = id.startsWith(TENANT_PREFIX);
  return { id, name: tenant ? id.slice(TENANT_PREFIX.length) : id, kind: tenant ? "Profile" : "ClusterProfile" };
}

/** Returns every cluster by its key, each with its deliveries by column. */
export function join(mirror) {
  const clusters = new Map();
  const add = (key, row) => {
    const [namespace, name] = key.split("/");
    return clusters.set(key, { key, namespace, name, ...row, deliveries: new Map() }).get(key);
  };
  mirror.clusters.forEach((row, key) => add(key, row));
  for (const delivery of mirror.deliveries.values()) {
    const cluster = clusters.get(delivery.cluster) ?? add(delivery.cluster, { state: "offline", reason: "NotRegistered" });
    cluster.deliveries.set(delivery.profile, delivery);
  }
  return clusters;
}

/** Returns a test of whether some texts together hold every word of a search. */
function searcher(search) {
  const terms = search.toLowerCase().split(/\s+/).filter(Boolean);
  if (terms.length === 0) return () => true;
  return (...texts) => {
    const haystack = texts.join(" ").toLowerCase();
    return terms.every((term) => haystack.includes(term));
  };
}

/** Reports whether a delivery is in a state. Drift counts even where something worse hides it. */
export function isIn(delivery, state) {
  return delivery.state === state || (state === "drifted" && Boolean(delivery.drifted));
}

/**
 * Applies the filters. `selected` holds the keys of the clusters that pass the label selector, if there is one.
 * In the result, `found` is the deliveries that pass all but the state filter, and `matching` those that pass all.
 */
export function filter(clusters, { text, states, sort }, selected) {
  const search = searcher(text);
  const inState = (thing) => states.length === 0 || states.some((state) => isIn(thing, state));
  const isSelected = (key) => !selected || selected.has(key);
  const result = { rows: [], found: [], matching: new Set(), inState, isSelected, active: Boolean(text || states.length || selected) };

  for (const cluster of clusters.values()) {
    if (!isSelected(cluster.key)) continue;
    const found = [...cluster.deliveries.values()].filter((d) => search(d.cluster, column(d.profile).name, d.reason, d.message));
    const matching = found.filter(inState);
    result.found.push(...found);
    for (const delivery of matching) result.matching.add(delivery);
    // Every connected cluster is ready, which says nothing of its deliveries.
    const speaksForItself = cluster.state !== "ready" || cluster.deliveries.size === 0;
    if (matching.length > 0 || (speaksForItself && inState(cluster) && search(cluster.key, cluster.reason, cluster.message))) {
      result.rows.push({ ...cluster, urgency: urgency([cluster, ...matching]) });
    }
  }
  result.rows.sort((a, b) => (sort === "name" ? 0 : a.urgency - b.urgency) || compareNames(a.key, b.key));
  return result;
}

// Passing states all rank as ready, so that a rollout does not shuffle the rows.
function urgency(things) {
  return Math.min(...things.map(({ state }) => rank(needsAttention(state) ? state : "ready")));
}

/** Returns the columns of some rows, ClusterProfiles first, each with its deliveries there. */
export function columnsOf(rows) {
  const deliveries = rows.flatMap((row) => [...row.deliveries.values()]);
  return [...Map.groupBy(deliveries, (delivery) => delivery.profile)]
    .map(([id, own]) => ({ ...column(id), deliveries: own }))
    .sort((a, b) => compareNames(a.kind, b.kind) || compareNames(a.name, b.name));
}

/** Groups the deliveries that need attention by cause, worst first. */
export function causesOf(deliveries) {
  const troubled = deliveries.filter(({ state }) => needsAttention(state));
  return [...Map.groupBy(troubled, ({ state, reason }) => `${state} ${reason}`).values()]
    .map((group) => ({
      ...group[0],
      clusters: new Set(group.map(({ cluster }) => cluster)).size,
      profiles: [...new Set(group.map(({ profile }) => column(profile).name))],
    }))
    .sort((a, b) => rank(a.state) - rank(b.state) || b.clusters - a.clusters || compareNames(a.reason, b.reason));
}

/** Returns every profile, each with its deliveries. */
export function allProfiles(mirror) {
  const byProfile = Map.groupBy(mirror.deliveries.values(), ({ profileKey }) => profileKey);
  return [...mirror.profiles.values()].map((profile) => {
    const deliveries = byProfile.get(profile.key) ?? [];
    // A profile repeats its worst cluster's reason, but only the delivery knows whether that is a failure.
    const failing = deliveries.some(({ state, reason }) => state === "failed" && reason === profile.reason);
    return { ...profile, deliveries, state: failing ? "failed" : profile.state };
  });
}

/** Returns the profiles that pass the filters themselves, or have a delivery that does. */
export function profilesOf(mirror, { text, labels }, { inState, matching }) {
  const search = searcher(text);
  const passes = (profile) => !labels && inState(profile) && search(profile.key, profile.reason, profile.message);
  return allProfiles(mirror).filter((profile) => passes(profile) || profile.deliveries.some((delivery) => matching.has(delivery)));
}

/** Reports whether a profile needs attention that none of its deliveries shows, as when a stage awaits approval. */
export function isStuck({ state, reason, deliveries }) {
  return (state === "failed" || state === "held") && !deliveries.some((delivery) => delivery.state === state && delivery.reason === reason);
}

/** Returns the drifts that pass the filters, newest first. */
export function driftsOf(mirror, { text }, { inState, isSelected }) {
  const search = searcher(text);
  const drifts = [];
  for (const [key, own] of mirror.drift) {
    const delivery = mirror.deliveries.get(key);
    if (!delivery || !isSelected(delivery.cluster) || !inState(delivery)) continue;
    const { cluster, profile } = delivery;
    for (const drift of own) {
      const { object, change, manager, outcome, fields } = drift;
      if (search(cluster, column(profile).name, object.kind, `${object.namespace ?? ""}/${object.name}`, change, manager, outcome, fields)) {
        drifts.push({ ...drift, cluster, profile, time: Date.parse(drift.detectedAt) });
      }
    }
  }
  return drifts.sort((a, b) => b.time - a.time);
}
