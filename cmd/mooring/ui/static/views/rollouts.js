// How far each profile's latest change has got, stage by stage.

import { detailLink } from "../address.js";
import { h } from "../dom.js";
import { commandLine, compareNames, number, plural, words } from "../format.js";
import { profilesOf } from "../model.js";
import { rank, tally } from "../states.js";
import { badge, bar, legend, message, placeholder, when } from "./widgets.js";

const STAGE_STATES = new Map([
  ["AwaitingApproval", "held"],
  ["Progressing", "progressing"],
  ["Soaking", "progressing"],
  ["Halted", "failed"],
  ["Complete", "ready"],
]);

export function rolloutsView({ mirror, chosen, shown }) {
  const profiles = profilesOf(mirror, chosen, shown).sort(
    (a, b) => isUnderWay(b) - isUnderWay(a) || rank(a.state) - rank(b.state) || compareNames(a.key, b.key),
  );
  if (profiles.length === 0) return placeholder(shown.active ? "No profile matches" : "No profiles to show", "", shown.active);
  return h("section.scroller.rollouts", { "aria-label": "Rollouts" }, profiles.map(card));
}

function isUnderWay({ rollout }) {
  return Boolean(rollout.stages?.some(({ state }) => state !== "Complete"));
}

function card(profile) {
  const { id, name, namespace, state, reason, rollout, deliveries } = profile;
  const parts = tally(deliveries).reverse();
  const saidByStage = rollout.stages?.some((stage) => stage.message && profile.message?.endsWith(stage.message));
  return h(
    rollout.stages ? "article.card.rollout.staged" : "article.card.rollout",
    h(
      "header",
      h("h2", h("a", { href: detailLink({ profile: id }) }, name)),
      namespace && h("span.tag", `Profile in ${namespace}`),
      badge(state, words(reason)),
      h("span.aside", rollout.changedAt && ["Changed ", when(rollout.changedAt)]),
    ),
    !rollout.stages && [bar(parts), legend(parts)],
    rollout.rolledBack > 0 && h("p", badge("failed", `Rolled back on ${plural(rollout.rolledBack, "cluster")}`)),
    (state !== "ready" || deliveries.length === 0) && !saidByStage && message(profile.message),
    rollout.stages && stages(profile),
  );
}

export function stages(profile) {
  return h("ol.stages", profile.rollout.stages.map((stage, index) => stageItem(profile, stage, index)));
}

function stageItem(profile, stage, index) {
  const { clusters, updated, moving, failed, skipped } = stage;
  const state = STAGE_STATES.get(stage.state) ?? "waiting";
  const parts = [
    ["ready", updated, "updated"],
    ["progressing", moving, "moving"],
    ["failed", failed, "failed"],
    ["offline", skipped, "skipped"],
    ["waiting", clusters - updated - moving - failed - skipped, "to go"],
  ];
  return h(
    `li.stage.${state}`,
    h("h3", h("span.step", index + 1), stage.name ?? (index === 0 ? "All clusters" : "The rest")),
    h("p.progress", h("span", h("b", number(updated)), ` of ${number(clusters)}`), badge(state, words(stage.state))),
    bar(parts),
    legend(parts),
    stage.approval ? approval(profile, stage.approval) : message(stage.message),
  );
}

/** Shows the command that lets a held change go ahead. */
export function approval({ key }, revision) {
  return h("code.command", commandLine("mooring", "approve", key, revision));
}
