// Sample images of each class, doubtful labels and duplicates.
"use strict";

{
  const sample = (row) => picture(DATA.images[row][2], DATA.images[row][0]);
  part("glimpse").append(...DATA.samples.flatMap((rows) => rows.slice(0, Math.ceil(10 / DATA.samples.length)))
    .slice(0, 12).map(sample));

  const many = DATA.samples.every((rows) => rows.length <= 4), most = many ? 4 : 8;
  const cards = element(many ? "div.cards.sets" : "div.cards.wide", {});
  const pages = pager(cards, 24, (index) => {
    const mean = DATA.means[index] && picture(DATA.means[index], `The mean of ${DATA.classes[index]}`);
    mean?.classList.add("mean");
    const shown = [mean, ...DATA.samples[index].map(sample)].filter(Boolean);
    return element("div.panel.class", {},
      element("h3", {}, className(index), element("span.small", {}, counted(DATA.sizes[index], "image"))),
      element("div.strip", { style: `--count: ${most}` }, shown.slice(0, most)));
  });
  part("classes").append(cards, pages.controls);
  pages.show([...DATA.classes.keys()]);

  part("suspects")?.append(element("div.panel.gallery.roomy", {},
    DATA.suspects.map(([row, predicted]) => labelledImage(row, predicted))));

  part("duplicates")?.append(element("div.cards.sets", {}, DATA.copies.map((rows) => {
    const conflicting = new Set(rows.map((row) => DATA.images[row][1])).size > 1;
    return element("div.panel", {},
      element(conflicting ? "h3.wrong" : "h3", {}, conflicting ? "Conflicting labels" : "The same label"),
      element("div.gallery", {}, rows.map((row) => labelledImage(row))));
  })));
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
