// What surrounds every view: the tabs, the connection's state and the state filter.

import { link, unfilteredLink } from "../address.js";
import { h, icon } from "../dom.js";
import { number } from "../format.js";
import { isIn } from "../model.js";
import { STATES } from "../states.js";
import { message } from "./widgets.js";

const VIEWS = [["", "Fleet"], ["rollouts", "Rollouts"], ["drift", "Drift"]];

export function tabs({ chosen }) {
  return VIEWS.map(([view, name]) => h("a", { href: link({ view }), "aria-current": view === chosen.view && "page" }, name));
}

export function session({ mirror, chosen }) {
  const dark = chosen.theme ? chosen.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const other = dark ? "light" : "dark";
  const namespace = mirror.session.get("namespace");
  const [state, text] = loss(mirror) ? ["failed", "Not live"] : mirror.loading ? ["waiting", "Connecting"] : ["ready", "Live"];
  return [
    h("span.context", h("strong", mirror.session.get("title")), namespace && ` / ${namespace}`),
    h(`span.pulse.${state}`, { role: "status" }, text),
    h("a.tool", { href: link({ theme: other }), "aria-label": `Switch to the ${other} theme`, title: `Switch to the ${other} theme` }, icon("theme")),
  ];
}

function loss(mirror) {
  if (mirror.severed) return { title: "Lost mooring ui.", advice: "If it has stopped, start it again and open the new address." };
  const [lost] = mirror.feedsIn("lost");
  return lost && { title: "Lost the hub.", advice: "Trying again.", error: lost.error };
}

export function notice({ mirror }) {
  const lost = loss(mirror);
  if (lost) {
    return h("div.notice.failed", icon("offline"), h("p", h("strong", lost.title), ` What you see may be out of date. ${lost.advice}`), message(lost.error));
  }
  const denied = mirror.feedsIn("denied").map(({ name }) => name);
  return denied.length > 0 && h("div.notice.waiting", icon("held"), h("p", `You may not list ${denied.join(" or ")}, so some detail is left out.`));
}

export function stateFilter({ chosen, shown }) {
  const chips = Object.entries(STATES).map(([state, name]) => {
    const count = shown.found.filter((delivery) => isIn(delivery, state)).length;
    const on = chosen.states.includes(state);
    const toggled = on ? chosen.states.filter((other) => other !== state) : [...chosen.states, state];
    // Hidden and not left out, so that focus stays on its chip while others come and go.
    const attributes = { href: link({ state: toggled.join() }), "aria-current": on, hidden: count === 0 && !on };
    return h(`a.chip.${state}`, attributes, icon(state), name, " ", h("b", number(count)));
  });
  return [chips, h("a.clear", { href: unfilteredLink(), hidden: !shown.active }, "Clear")];
}
