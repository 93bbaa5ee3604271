// Tabs, and the lists in them.
import { $, element, tableRow } from "page/dom.js";

const ROWS_AT_ONCE = 200;
const lists = [];

/** Give the panel `id` a tab in its section. The first one is open. */
export function addTab(id, name) {
  const tabs = $(id).closest("section").querySelector("nav");
  tabs.role = "tablist";
  tabs.append(element("button", { id: `${id}-tab`, className: "tab", role: "tab", onclick: () => openTab(id) }, name));
  if (tabs.children.length === 1) openTab(id);
}

export function openTab(id) {
  for (const panel of $(id).parentNode.children) panel.inert = panel !== $(id);
  for (const tab of $(`${id}-tab`).parentNode.children) tab.setAttribute("aria-selected", tab === $(`${id}-tab`));
}

/** Go to the next or the previous row of the list that is open. */
export function stepList(rows) {
  lists.find(({ panel }) => !panel.inert)?.step(rows);
}

/** A table in a panel, which grows as it is scrolled. `cells` gives an item's row, and `go` shows the item. */
export class List {
  items = [];
  current = null;

  constructor(id, { columns, cells, go, empty }) {
    Object.assign(this, { panel: $(id), cells, go });
    this.body = element("tbody");
    this.table = element("table", {}, element("thead", {}, tableRow(columns, "th")), this.body);
    this.empty = element("p", {}, empty);
    this.box = element("div", { className: "list" }, this.table, this.empty);
    this.box.onscroll = () => {
      const { scrollTop, clientHeight, scrollHeight } = this.box;
      if (scrollTop + 2 * clientHeight > scrollHeight) this.growTo(this.body.rows.length + ROWS_AT_ONCE);
    };
    this.panel.append(this.box);
    lists.push(this);
  }

  /** Show other items, from the top. */
  fill(items) {
    this.items = items;
    this.body.replaceChildren();
    this.box.scrollTop = 0;
    this.table.hidden = !items.length;
    this.empty.hidden = items.length > 0;
    this.growTo(ROWS_AT_ONCE);
  }

  /** Write the rows again, where what they say has changed. */
  refresh() {
    for (const [n, row] of [...this.body.rows].entries()) {
      const fresh = this.row(this.items[n]);
      if (fresh.textContent !== row.textContent) row.replaceWith(fresh);
    }
  }

  row(item) {
    const row = tableRow(this.cells(item));
    row.setAttribute("aria-selected", item === this.current);
    row.onclick = () => this.choose(item);
    return row;
  }

  growTo(count) {
    this.body.append(...this.items.slice(this.body.rows.length, count).map((item) => this.row(item)));
  }

  choose(item) {
    const n = this.items.indexOf(item);
    this.growTo(n + 1);
    this.current = item;
    this.body.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", false);
    this.body.rows[n]?.setAttribute("aria-selected", true);
    this.body.rows[n]?.scrollIntoView({ block: "nearest" });
    this.go(item);
  }

  step(rows) {
    const item = this.items[this.items.indexOf(this.current) + rows];
    if (item) this.choose(item);
  }
}
