// What every part of a report shares. Text reaches the page only as text nodes, never as markup.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);
const part = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (value, digits) => `${(100 * value).toFixed(digits)}%`;
const score = (value) => (DATA.metric === "mcc" ? value.toFixed(3) : percent(value, 2));

// element("td.text", {title: "…"}, child, …). Attributes and children that are null or false are left out.
function element(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  const given = (value) => value !== null && value !== undefined && value !== false;
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (given(value)) node.setAttribute(key, value);
  }
  for (const child of children.flat().filter(given)) node.append(child);
  return node;
}

// Shows the first few of a list in `holder`, and more on request.
function pager(holder, first, draw) {
  let items = [];
  const status = element("span.small", { role: "status" });
  const more = element("button", { onclick: () => extend(200) }, "Show more");
  function extend(count) {
    holder.append(...items.slice(holder.children.length, holder.children.length + count).map(draw));
    more.hidden = holder.children.length === items.length;
    const shown = `Showing ${number(holder.children.length)} of ${number(items.length)}`;
    status.textContent = !items.length ? "Nothing matches." : more.hidden ? "" : shown;
  }
  function show(list) {
    items = list;
    holder.replaceChildren();
    extend(first);
  }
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

// Pictures of up to 48 pixels are PNGs, and are enlarged without blurring.
function picture(src, alt) {
  return element(src.startsWith("data:image/png") ? "img.crisp" : "img", { src, alt, title: alt });
}

// One image of the data set, with its name and label, and the class that a model gave it.
function labelledImage(row, predicted = null) {
  const [name, label, src] = DATA.images[row];
  const line = (tag, word, index) => element(tag, {}, element("span.small", {}, `${word} `), element("bdi", {}, DATA.classes[index]));
  return element("figure", {}, src && picture(src, name), element("figcaption", {},
    line("span", "label", label),
    predicted !== null && line(predicted === label ? "span" : "span.wrong", "predicted", predicted),
    element("span.small", {}, name)));
}

document.querySelector("nav div").append(...[...document.querySelectorAll("section[data-title]")].map((section) =>
  element("a", { href: `#${section.id}` }, section.dataset.title)));
