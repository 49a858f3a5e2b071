// The sections of the detail panel. Each is left out when it has nothing to say.

import { link } from "../address.js";
import { h, icon } from "../dom.js";
import { number, objectName, words } from "../format.js";
import { STATES, rank } from "../states.js";
import { change, outcome } from "./drift.js";
import { badge, message, when } from "./widgets.js";

const FIRST_OBJECTS = 100;

export function section(title, ...content) {
  return h("section", h("h3", title), content);
}

export function list(title, items, item) {
  return items?.length > 0 && section(title, h("ul.items", items.map((one) => h("li", item(one)))));
}

export function verdict({ state, reason, message: text }) {
  const cause = words(reason);
  return h(`div.verdict.${state}`, h("p", icon(state), h("strong", STATES[state]), " ", h("span", cause !== STATES[state] && cause)), message(text));
}

/** Lists [name, value] pairs, leaving out those with no value. */
export function facts(pairs) {
  return h("dl.facts", pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]));
}

/** Lists conditions, without the message that the verdict has given. */
export function conditions(all, said) {
  return list("Conditions", all, (condition) => [
    h("p.line", h("strong", condition.type), h("span.tag", condition.status), h("span", words(condition.reason)), when(condition.lastTransitionTime)),
    condition.message !== said && message(condition.message),
  ]);
}

function objectLine(object, ...rest) {
  return h("p.line", h("span.object", h("small", object.kind), " ", h("strong", objectName(object))), rest);
}

export function problems({ pending, warnings, suspended }) {
  return [
    list("Errors and waits", pending, (problem) => [objectLine(problem.object, h("span.tag", words(problem.reason))), message(problem.message)]),
    list("Warnings", warnings, message),
    list("Repair suspended", suspended, ({ object, until }) => objectLine(object, h("span", `until ${new Date(until).toLocaleString("en-GB")}`))),
  ];
}

export function preview({ preview: planned }) {
  return list("Would change", planned?.changes, ({ object, operation, detail }) => [objectLine(object, h("span.tag", operation)), detail && h("pre", detail)]);
}

export function recentDrift({ recentDrift: drifts }) {
  return list("Recent drift", drifts, (drift) => [change(drift), h("p.line", outcome(drift), when(drift.detectedAt))]);
}

export function objectCounts({ objects, conditions: all }) {
  // With no agent reporting, zero would be a guess.
  const watched = all?.some(({ type, status }) => type === "Drifted" && status !== "Unknown");
  const count = (name) => (name === "drifted" && !watched ? "–" : number(objects?.[name] ?? 0));
  return h("dl.counts", ["desired", "applied", "healthy", "drifted"].map((name) => h("div", h("dt", name), h("dd", count(name)))));
}

/** Lists the inventory, or says why it cannot be read. */
export function inventory(answer, all) {
  if (!answer) return section("Objects", message("Reading the cluster's inventory…"));
  if (answer.error) return section("Objects", h("p", "Only the hub's summary is shown, as the full list is in the cluster."), message(answer.error));
  if (answer.value.length === 0) return section("Objects", message("The cluster's inventory has none."));
  const objects = answer.value.toSorted((a, b) => rank(a.state) - rank(b.state));
  const shown = all ? objects : objects.slice(0, FIRST_OBJECTS);
  return [
    list("Objects", shown, (row) => [objectLine(row.object, badge(row.state, row.verdict)), message(row.message)]),
    shown.length < objects.length && h("a.button", { href: link({ objects: "all" }) }, `Show all ${number(objects.length)}`),
  ];
}
