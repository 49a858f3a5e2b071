// Clusters by profiles. Only the rows in sight are in the page, so its cost does not grow with the fleet.

import { detailLink, link } from "../address.js";
import { h, icon, patch } from "../dom.js";
import { number, words } from "../format.js";
import { STATES, tally } from "../states.js";
import { bar } from "./widgets.js";

const ROW_HEIGHT = 34;
const SPARE_ROWS = 8;
const HEADER = -1; // The row of the profiles' names, and the column of the clusters'.

export class Matrix {
  #page;
  #columns;
  /** The keyboard's place, by name, so that it stays on its cluster when the rows move. */
  #cursor = {};

  /** Listens within `parent`, and calls `go` with the address of a cell that is opened by keyboard. */
  constructor(parent, go) {
    parent.addEventListener("scroll", ({ target }) => target === this.#element && this.#redraw(), { capture: true });
    parent.addEventListener("keydown", (event) => event.target === this.#element && this.#press(event, go));
    parent.addEventListener("click", ({ target }) => {
      const cell = target.closest(".cell");
      if (!cell) return;
      this.#place(cell.parentElement.ariaRowIndex - 2, cell.ariaColIndex - 2);
      this.#element.focus({ preventScroll: true });
      requestAnimationFrame(() => this.#reveal()); // By then the detail panel has taken its room.
    });
  }

  view(page, columns) {
    this.#page = page;
    this.#columns = columns;
    const attributes = {
      id: "matrix",
      role: "grid",
      tabindex: 0,
      "aria-label": "Clusters by profiles",
      "aria-readonly": true,
      "aria-rowcount": this.#rows.length + 1,
      "aria-colcount": columns.length + 1,
      "aria-activedescendant": this.#cursorID,
      style: `--columns: ${columns.length}; --row-height: ${ROW_HEIGHT}px`,
    };
    return h("div.card.matrix", attributes, this.#content());
  }

  get #element() {
    return document.getElementById("matrix");
  }

  get #rows() {
    return this.#page.shown.rows;
  }

  get #position() {
    const { cluster, profile } = this.#cursor;
    return {
      row: cluster === null ? HEADER : Math.max(0, this.#rows.findIndex(({ key }) => key === cluster)),
      column: this.#columns.findIndex(({ id }) => id === profile),
    };
  }

  get #cursorID() {
    const { row, column } = this.#position;
    return cellID(row, column);
  }

  #place(row, column) {
    const within = (index, list) => list[Math.min(index, list.length - 1)];
    this.#cursor = { cluster: within(row, this.#rows)?.key ?? null, profile: within(column, this.#columns)?.id };
  }

  #press(event, go) {
    const { row, column } = this.#position;
    const screenful = Math.max(1, Math.floor(this.#element.clientHeight / ROW_HEIGHT) - 3);
    const far = event.ctrlKey || event.metaKey;
    const target = {
      ArrowUp: [row - 1, column],
      ArrowDown: [row + 1, column],
      ArrowLeft: [row, column - 1],
      ArrowRight: [row, column + 1],
      PageUp: [Math.max(0, row - screenful), column],
      PageDown: [row + screenful, column],
      Home: far ? [0, column] : [row, HEADER],
      End: far ? [Infinity, column] : [row, Infinity],
    }[event.key];

    if (target && !event.altKey) {
      event.preventDefault();
      this.#place(...target);
      this.#redraw();
      this.#reveal();
    } else if (event.key === "Enter" || event.key === " ") {
      event.preventDefault();
      const anchor = document.getElementById(this.#cursorID).querySelector("a");
      if (anchor) go(anchor.href);
      this.#reveal();
    }
  }

  #reveal() {
    document.getElementById(this.#cursorID)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #redraw() {
    this.#element.setAttribute("aria-activedescendant", this.#cursorID);
    patch(this.#element, this.#content());
  }

  #content() {
    const cursor = this.#position;
    const screenful = Math.ceil(innerHeight / ROW_HEIGHT);
    const top = Math.min(Math.floor((this.#element?.scrollTop ?? 0) / ROW_HEIGHT), this.#rows.length - screenful);
    const inSight = (index) => index >= top - SPARE_ROWS && index < top + screenful + 2 * SPARE_ROWS;
    const drawn = [...this.#rows.keys()].filter((index) => inSight(index) || index === cursor.row);
    const { chosen, shown } = this.#page;

    const row = (index, cells) =>
      h(
        index === HEADER ? "div.row.header" : "div.row",
        { role: "row", "aria-rowindex": index + 2, style: index !== HEADER && `top: ${index * ROW_HEIGHT}px` },
        cells.map(({ role, content, open }, position) => {
          const column = position - 1;
          const attributes = { role, id: cellID(index, column), "aria-colindex": position + 1, "aria-selected": open };
          return h(index === cursor.row && column === cursor.column ? "div.cell.cursor" : "div.cell", attributes, content);
        }),
      );
    const headers = this.#columns.map((column) => ({
      role: "columnheader",
      content: profileHeader(column),
      open: !chosen.cluster && chosen.profile === column.id,
    }));
    const cellsOf = (cluster) => [
      { role: "rowheader", content: clusterHeader(cluster), open: chosen.cluster === cluster.key && !chosen.profile },
      ...this.#columns.map(({ id }) => ({
        role: "gridcell",
        content: deliveryCell(cluster.deliveries.get(id), shown.matching),
        open: chosen.cluster === cluster.key && chosen.profile === id,
      })),
    ];
    return [
      row(HEADER, [{ role: "columnheader", content: corner(chosen) }, ...headers]),
      h(
        "div.rows",
        { role: "rowgroup", style: `height: ${this.#rows.length * ROW_HEIGHT}px` },
        drawn.map((index) => row(index, cellsOf(this.#rows[index]))),
      ),
    ];
  }
}

function cellID(row, column) {
  return `cell-${row + 1}-${column + 1}`;
}

function corner({ sort }) {
  const byName = sort === "name";
  return h(
    "a.corner",
    { href: link({ sort: byName ? "" : "name" }), tabindex: -1, title: byName ? "Sort worst first" : "Sort by name" },
    h("strong", "Cluster"),
    " ",
    h("small", byName ? "By name ↓" : "Worst first ↓"),
  );
}

function profileHeader({ id, name, kind, deliveries }) {
  const ready = deliveries.filter(({ state }) => state === "ready").length;
  return h(
    "a.profile",
    { href: detailLink({ profile: id }), tabindex: -1, title: `${kind} ${name}` },
    h("strong", name),
    bar(tally(deliveries).reverse()),
    h("small", `${number(ready)}/${number(deliveries.length)}`, kind === "Profile" && " · tenant"),
  );
}

function clusterHeader({ key, name, namespace, state, reason }) {
  return h(
    `a.cluster.${state}`,
    { href: detailLink({ cluster: key }), tabindex: -1, title: `${key}: ${words(reason)}` },
    h("strong", name),
    " ",
    h("small", namespace),
    state !== "ready" && [icon(state), h("span.unseen", `, ${STATES[state]}`)],
  );
}

function deliveryCell(delivery, matching) {
  if (!delivery) return h("span.unseen", "Not selected");
  const { state, reason, message, drifted } = delivery;
  const name = state === "held" ? "Approval" : STATES[state];
  return h(
    `a.delivery.${state}.${matching.has(delivery) ? "" : "faded"}`,
    { href: detailLink(delivery), tabindex: -1, title: [words(reason), message].filter(Boolean).join(": ") },
    icon(state),
    h(state === "ready" ? "span.unseen" : "span", name),
    drifted && state !== "drifted" && [icon("drifted"), h("span.unseen", ", drifted")],
  );
}
