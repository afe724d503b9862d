// Long lists that grow on request, and tables that sort.
"use strict";

// Shows the first few of a list in `holder`, and `step` more on request. Paper says how many it leaves out too.
function pager(holder, first, draw, { printed = 1000, step = 200 } = {}) {
  let items = [];
  let wanted = first;
  const status = element("span.small", { role: "status" });
  const more = element("button.plain", { onclick: showMore }, "Show more");

  function fill() {
    const count = Math.min(onPaper() ? Math.max(wanted, printed) : wanted, items.length);
    while (holder.children.length > count) holder.lastChild.remove();
    holder.append(...items.slice(holder.children.length, count).map(draw));
    more.hidden = count === items.length;
    const shown = `Showing ${number(count)} of ${number(items.length)}`;
    status.textContent = !items.length ? "Nothing matches." : more.hidden ? "" : shown;
  }
  function showMore() {
    const next = holder.children.length;
    wanted += step;
    fill();
    holder.children[next].tabIndex = -1; // the keyboard goes on from the first new item, as the button may be gone
    holder.children[next].focus();
  }
  function show(list) {
    items = list;
    wanted = first;
    holder.replaceChildren();
    fill();
  }
  whenPaperComesOrGoes(fill);
  return { show, controls: element("div.controls", {}, more, status) };
}

// A column is {title, value(row), show(row)?, text?, descending?}. Rows with no value sort last either way.
function sortableTable(label, columns, first, rowClass = () => null) {
  let rows = [], sorted = null, descending = false;
  const cell = (tag, column, ...children) => element(column.text ? `${tag}.text` : tag, {}, ...children);
  const body = element("tbody", {});
  const pages = pager(body, first, (row) =>
    element("tr", { class: rowClass(row) }, columns.map((c) => cell("td", c, (c.show ?? c.value)(row)))));
  const heads = columns.map((c) => cell("th", c, element("button", { onclick: () => sortBy(c) }, c.title)));
  const collator = new Intl.Collator("en", { numeric: true });

  function compare(left, right) {
    const a = sorted.value(left), b = sorted.value(right);
    if (a === null || b === null) return (a === null) - (b === null);
    return (sorted.text ? collator.compare(a, b) : a - b) * (descending ? -1 : 1);
  }
  function show(list) {
    rows = list;
    pages.show(sorted ? [...rows].sort(compare) : rows);
  }
  function sortBy(column) {
    descending = column === sorted ? !descending : Boolean(column.descending);
    sorted = column;
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[columns.indexOf(column)].setAttribute("aria-sort", descending ? "descending" : "ascending");
    show(rows);
  }
  const table = element("table.numbers", { "aria-label": label }, element("thead", {}, element("tr", {}, heads)), body);
  return { show, node: element("div", {}, element("div.panel.scroll", {}, table), pages.controls) };
}
