// Small pieces that several views share.

import { unfilteredLink } from "../address.js";
import { h, icon } from "../dom.js";
import { age, number } from "../format.js";
import { STATES } from "../states.js";

export function badge(state, text = STATES[state]) {
  return h(`span.badge.${state}`, icon(state), h("span", text));
}

/** Draws [state, count, label] parts as one bar. The label defaults to the state's. */
export function bar(parts) {
  const present = parts.filter(([, count]) => count > 0);
  const description = present.map(describe).join(", ");
  return h(
    "span.bar",
    { role: "img", "aria-label": description || "Nothing", title: description },
    present.map(([state, count]) => h(`span.${state}`, { style: `flex-grow: ${count}` })),
  );
}

/** Spells out the parts of a bar. */
export function legend(parts) {
  const present = parts.filter(([, count]) => count > 0);
  return h("ul.legend", present.map((part) => h(`li.${part[0]}`, icon(part[0]), describe(part))));
}

function describe([state, count, label = STATES[state].toLowerCase()]) {
  return `${number(count)} ${label}`;
}

export function when(time) {
  return h("time", { datetime: time, title: new Date(time).toString() }, age(time));
}

/** Sets what a message has between backquotes as code. */
export function message(text) {
  return text && h("p.message", text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? h("code", piece) : piece)));
}

export function placeholder(title, hint, filtered) {
  return h("div.placeholder", h("h2", title), message(hint), filtered && h("a.button", { href: unfilteredLink() }, "Clear the filters"));
}
