// The fleet at a glance: how much is ready, and what is wrong, by cause.

import { detailLink, link } from "../address.js";
import { h, icon } from "../dom.js";
import { number, plural, words } from "../format.js";
import { causesOf, isStuck, profilesOf } from "../model.js";
import { tally } from "../states.js";
import { bar } from "./widgets.js";

export function overview({ mirror, chosen, shown }) {
  const deliveries = [...shown.matching];
  const ready = deliveries.filter(({ state }) => state === "ready").length;
  const causes = [...profilesOf(mirror, chosen, shown).filter(isStuck).map(stuckProfile), ...causesOf(deliveries).map(sharedCause)];
  return h(
    "section.overview",
    { "aria-label": "Overview" },
    h(
      "div.card.headline",
      h("h2", h("b", number(ready)), ` of ${number(deliveries.length)} ready`),
      bar(tally(deliveries).reverse()),
      h("p", `${plural(new Set(deliveries.map(({ profile }) => profile)).size, "profile")} on ${plural(shown.rows.length, "cluster")}`),
    ),
    h("ul.causes", causes.length > 0 ? causes : h("li.card.calm.ready", icon("ready"), shown.active ? "Nothing that passes the filters needs attention." : "No profile needs attention.")),
  );
}

function stuckProfile(profile) {
  return card(profile, detailLink({ profile: profile.id }), "Profile ", h("b", profile.key));
}

function sharedCause(cause) {
  const { state, reason, clusters, profiles } = cause;
  const affected = profiles.length > 2 ? plural(profiles.length, "profile") : profiles.join(", ");
  return card(cause, link({ state, text: reason }), h("b", plural(clusters, "cluster")), ` · ${affected}`);
}

function card({ state, reason, message }, href, ...where) {
  return h(
    "li",
    h(`a.card.cause.${state}`, { href, title: message }, h("h3", icon(state), words(reason)), h("p.where", where), h("p.example", message)),
  );
}
