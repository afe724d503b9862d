// What every part of a report shares. Text reaches the page only as text nodes, never as markup.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);
const part = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (value, digits) => `${(100 * value).toFixed(digits)}%`;
const score = (value) => (DATA.metric === "mcc" ? value.toFixed(3) : percent(value, 2));
const distinct = (values) => [...new Set(values)];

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

// Pictures of up to 48 pixels are PNGs, and are enlarged without blurring.
function picture(src, alt) {
  return element(src.startsWith("data:image/png") ? "img.crisp" : "img", { src, alt, title: alt });
}

// Buttons of which one is pressed, at first the first. A lone one is hidden.
function tabs(names, choose) {
  const press = (chosen) => buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
  const buttons = names.map((name, index) => element("button.plain", {
    onclick: () => {
      press(index);
      choose(index);
    },
  }, name));
  press(0);
  return element("div.controls", { hidden: names.length < 2 && "" }, buttons);
}

// Text with a button that copies it. Selecting it first works on pages that may not use the clipboard's own API.
function copyable(node) {
  const copy = () => {
    getSelection().selectAllChildren(node);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  };
  const button = element("button.plain", { onclick: copy, onblur: () => (button.textContent = "Copy") }, "Copy");
  return element("div.copyable", {}, node, button);
}
for (const node of document.querySelectorAll("[data-copy]")) node.replaceWith(copyable(node.cloneNode(true)));

// On paper the page is light, whatever the screen's colours. Other scripts' listeners run after these.
const onPaper = () => document.documentElement.classList.contains("paper");
addEventListener("beforeprint", () => document.documentElement.classList.add("paper"));
addEventListener("afterprint", () => document.documentElement.classList.remove("paper"));
function whenPaperComesOrGoes(redraw) {
  addEventListener("beforeprint", redraw);
  addEventListener("afterprint", redraw);
}

addEventListener("DOMContentLoaded", () => { // by then, scripts have removed the sections that they found empty
  const link = (section) => element("a", { href: `#${section.id}` }, section.dataset.title);
  document.querySelector("nav div").append(...[...document.querySelectorAll("section[data-title]")].map(link));
});
