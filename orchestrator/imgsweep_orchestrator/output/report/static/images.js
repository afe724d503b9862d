// The images of the data set: in galleries, and enlarged with the place of their file.
"use strict";

const className = (index) => element("bdi", {}, DATA.classes[index]);

// Paths and links are stored without the start that they all share. An array's images have neither.
function imageAt(row) {
  const [src, name, label, path, link, member] = DATA.images.rows[row];
  const file = path === undefined ? null : { path: DATA.images.path + path, link: DATA.images.link + link, member };
  return { name, label, src, file };
}

// The image's label, and the class that a model gave it.
function labelLines(label, predicted) {
  const line = (tag, word, index) => element(tag, {}, element("span.small", {}, `${word} `), className(index));
  return [
    line("span", "label", label),
    predicted !== undefined && line(predicted === label ? "span" : "span.wrong", "predicted", predicted),
  ];
}

function fileLines({ path, link, member }) {
  return [
    member && element("p.small", {}, `${member}, in this archive:`),
    copyable(element("pre", {}, path)),
    link.startsWith("file:") && element("a", { href: link, target: "_blank" }, member ? "Open the archive" : "Open the file"),
  ];
}

// An entry is {row, predicted?}.
function enlarge(title, entries, index) {
  const slide = ({ row, predicted }) => {
    const { name, label, src, file } = imageAt(row);
    const caption = () => element("figcaption.labels", {}, labelLines(label, predicted), element("span.small", {}, name));
    return { src, alt: name, details: () => [caption(), ...(file ? fileLines(file) : [])].filter(Boolean) };
  };
  openViewer(title, entries.map(slide), index);
}

function enlargeButton(title, entries, index) {
  const { name, src } = imageAt(entries[index].row);
  return element("button.enlarge", { onclick: () => enlarge(title, entries, index), "aria-label": `Enlarge ${name}` },
    src ? picture(src, name) : element("span.small.absent", {}, "no room for a picture"));
}

function gallery(title, entries, first) {
  const holder = element("div.gallery", {});
  const pages = pager(holder, first, (index) => {
    const { name, label } = imageAt(entries[index].row);
    return element("figure", {}, DATA.pictured && enlargeButton(title, entries, index),
      element("figcaption", {}, labelLines(label, entries[index].predicted), element("span.small", {}, name)));
  }, { printed: first });
  pages.show([...entries.keys()]);
  return element("div", {}, holder, pages.controls);
}
