// Who changed what, when, and what came of it.

import { detailLink, link } from "../address.js";
import { h } from "../dom.js";
import { DAY, HOUR, MINUTE, clock, day, duration, number, objectName, plural } from "../format.js";
import { column, driftsOf } from "../model.js";
import { badge, legend, placeholder } from "./widgets.js";

const PAGE = 100;
const BUCKETS = 60;
const LEAST_SCALE = 3; // So that a lone drift does not look like a storm.
const SPANS = [10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY];

const OUTCOME_STATES = new Map([["Repaired", "ready"], ["Suspended", "paused"], ["Contested", "failed"], ["Unrepairable", "failed"]]);

export function driftView({ mirror, chosen, shown }) {
  const drifts = driftsOf(mirror, chosen, shown);
  if (drifts.length === 0) {
    return shown.active ? placeholder("No drift matches", "", true) : placeholder("No drift", "Changes to delivered objects show up here as they happen.");
  }
  const limit = chosen.drifts > 0 ? chosen.drifts : PAGE;
  const days = Map.groupBy(drifts.slice(0, limit), ({ time }) => day(time));
  return h(
    "section.scroller.drifts",
    { "aria-label": "Drift" },
    histogram(drifts),
    [...days].map(([name, own]) => h("section.card.day", h("h2", name), h("ol.timeline", own.map(entry)))),
    drifts.length > limit && h("a.button", { href: link({ drifts: limit + PAGE }) }, `Show more of the ${number(drifts.length - limit)} older`),
  );
}

function outcomes(drifts) {
  const repaired = drifts.filter(({ outcome }) => outcome === "Repaired").length;
  return [["ready", repaired, "repaired"], ["drifted", drifts.length - repaired, "not repaired"]];
}

function histogram(drifts) {
  const span = SPANS.find((length) => Date.now() - drifts.at(-1).time < length) ?? SPANS.at(-1);
  const width = span / BUCKETS;
  const last = Math.floor(Date.now() / width);
  // A cluster's clock may be ahead of this one.
  const byBucket = Map.groupBy(drifts, ({ time }) => Math.min(last, Math.floor(time / width)));
  const buckets = Array.from({ length: BUCKETS }, (_, index) => last - BUCKETS + 1 + index).map((bucket) => ({
    start: bucket * width,
    own: byBucket.get(bucket) ?? [],
  }));
  const peak = Math.max(1, ...buckets.map(({ own }) => own.length));
  const stack = ({ start, own }) =>
    h(
      "span",
      { title: `${plural(own.length, "drift")} from ${new Date(start).toLocaleString("en-GB")}` },
      outcomes(own).map(([state, count]) => count > 0 && h(`span.${state}`, { style: `height: ${(100 * count) / Math.max(peak, LEAST_SCALE)}%` })),
    );
  return h(
    "figure.card.histogram",
    h("figcaption", h("h2", h("b", number(drifts.length)), drifts.length === 1 ? " recent drift" : " recent drifts"), legend(outcomes(drifts))),
    h("div.stacks", { role: "img", "aria-label": `Drift over the last ${duration(span)}` }, buckets.map(stack)),
    h("p.axis", h("span", `${duration(span)} ago`), h("span", `Up to ${number(peak)} in ${duration(width)}`), h("span", "Now")),
  );
}

function entry(drift) {
  return h(
    `li.${stateOf(drift)}`,
    h("time", { datetime: drift.detectedAt }, clock(drift.time)),
    change(drift),
    h("a.place", { href: detailLink(drift) }, h("strong", drift.cluster), " ", h("small", column(drift.profile).name)),
    outcome(drift),
  );
}

function stateOf(drift) {
  return OUTCOME_STATES.get(drift.outcome) ?? "drifted";
}

export function change({ object, change, manager, fields = [] }) {
  return h(
    "div.change",
    h("p", `${object.kind} `, h("strong", objectName(object)), ` ${change.toLowerCase()}`, manager && [" by ", h("strong", manager)]),
    fields.map((field) => h("code", field)),
  );
}

export function outcome(drift) {
  // The two times come from the agent's clock and the hub's, which may disagree.
  const took = Date.parse(drift.repairedAt) - Date.parse(drift.detectedAt);
  return badge(stateOf(drift), took >= 0 ? `${drift.outcome} in ${duration(Math.max(1, took))}` : drift.outcome);
}
