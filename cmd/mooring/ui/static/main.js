// Wires the page: whenever the fleet or the address changes, every part is drawn again from both.

import { choices, detailLink, link } from "./address.js";
import { patch } from "./dom.js";
import { columnsOf, filter, join } from "./model.js";
import { Mirror, Question } from "./server.js";
import { Detail } from "./views/detail.js";
import { driftView } from "./views/drift.js";
import { notice, session, stateFilter, tabs } from "./views/frame.js";
import { Matrix } from "./views/matrix.js";
import { overview } from "./views/overview.js";
import { rolloutsView } from "./views/rollouts.js";
import { placeholder } from "./views/widgets.js";

const AGE_REFRESH = 20_000;
const TYPING_PAUSE = 120;

const part = (id) => document.getElementById(id);
const inputs = [part("text"), part("labels")];

const mirror = new Mirror(redraw);
const selection = new Question("api/select", redraw);
const matrix = new Matrix(part("view"), go);
const detail = new Detail(part("detail"), redraw);
let frame;
let typing;
let listed;

function redraw() {
  frame ??= requestAnimationFrame(draw);
}

function draw() {
  cancelAnimationFrame(frame);
  frame = undefined;
  const chosen = choices();
  // The last selection stands in while the next is on its way, so that typing does not flicker.
  const selected = chosen.labels ? (selection.ask({ labels: chosen.labels }, mirror.clusterVersion) ?? selection.previous) : {};
  const clusters = join(mirror);
  const shown = filter(clusters, chosen, selected?.value && new Set(selected.value));
  const page = { mirror, chosen, clusters, shown };

  document.documentElement.dataset.theme = chosen.theme;
  document.title = ["Mooring", mirror.session.get("title")].filter(Boolean).join(" · ");
  part("labels").ariaInvalid = Boolean(selected?.error);
  patch(part("selector-error"), selected?.error && `The label selector is ignored: ${selected.error}`);
  patch(part("tabs"), tabs(page));
  patch(part("session"), session(page));
  patch(part("notice"), notice(page));
  patch(part("states"), stateFilter(page));
  rewindIfOtherList(chosen);
  patch(part("view"), mirror.loading || !selected ? placeholder("Reading the fleet…") : view(page));
  detail.draw(page);
}

function rewindIfOtherList({ view, text, labels, states, sort }) {
  const list = JSON.stringify([view, text, labels, states, sort]);
  if (list === listed) return;
  listed = list;
  for (const scroller of part("view").children) scroller.scrollTop = 0;
}

function view(page) {
  if (page.chosen.view === "rollouts") return rolloutsView(page);
  if (page.chosen.view === "drift") return driftView(page);
  if (page.clusters.size === 0) return placeholder("No clusters yet", "Add one with `mooring register`.");
  if (page.shown.rows.length === 0) return placeholder("No cluster matches", "", page.shown.active);
  return [overview(page), matrix.view(page, columnsOf(page.shown.rows))];
}

function followAddress() {
  const chosen = choices();
  for (const input of inputs) input.value = chosen[input.id];
  draw();
}

function go(address) {
  history.pushState(null, "", address);
  followAddress();
}

function recordTyping() {
  history.replaceState(null, "", link(Object.fromEntries(inputs.map(({ id, value }) => [id, value]))));
  redraw();
}

for (const input of inputs) {
  input.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(recordTyping, TYPING_PAUSE);
  });
}

document.addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href]");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(anchor.href);
});

document.addEventListener("keydown", (event) => {
  if (inputs.includes(event.target) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/") {
    event.preventDefault();
    part("text").select();
  } else if (event.key === "Escape" && detail.open) {
    go(detailLink());
  }
});

addEventListener("popstate", followAddress);
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
setInterval(redraw, AGE_REFRESH);
followAddress();
