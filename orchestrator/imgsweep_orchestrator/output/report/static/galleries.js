// Sample images of each class, doubtful labels, and sets of copies and of relatives.
"use strict";

{
  const glimpsed = DATA.samples.flatMap((rows) => rows.slice(0, Math.ceil(10 / DATA.samples.length))).slice(0, 12);
  part("glimpse").append(...glimpsed.map(imageAt).map(({ src, name }) => picture(src, name)));
}

{
  const most = DATA.samples.every((rows) => rows.length <= 4) ? 4 : 8;
  const cards = element(most === 4 ? "div.cards.sets" : "div.cards.wide", {});
  const pages = pager(cards, 24, (index) => {
    const mean = DATA.means[index] && picture(DATA.means[index], `The mean of ${DATA.classes[index]}`);
    mean?.classList.add("mean");
    const entries = DATA.samples[index].map((row) => ({ row }));
    const shown = [mean, ...entries.map((_, place) => enlargeButton(DATA.classes[index], entries, place))];
    return element("div.panel.class", {},
      element("h3", {}, className(index), element("span.small", {}, counted(DATA.sizes[index], "image"))),
      element("div.strip", { style: `--count: ${most}` }, shown.filter(Boolean).slice(0, most)));
  });
  part("classes").append(cards, pages.controls);
  pages.show([...DATA.classes.keys()].filter((index) => DATA.sizes[index]));
}

part("suspects")?.append(element("div.panel", {},
  gallery("Labels worth a second look", DATA.suspects.map(([row, predicted]) => ({ row, predicted })), 24)));

// `tally` counts every label of the set, the commonest first, as `rows` may be only some of its images.
function setPanel({ rows, tally }, noun) {
  const size = tally.reduce((sum, [, count]) => sum + count, 0);
  const labels = tally.length > 1 ? `${tally.length} different labels` : "one label";
  const counts = tally.slice(0, 12).flatMap(([label, count], place) => [place ? ", " : "", className(label), ` × ${number(count)}`]);
  const title = `${number(size)} ${noun} with ${labels}`;
  return element("div.panel", {},
    element(tally.length > 1 ? "h3.wrong" : "h3", {}, title),
    element("p.small.tally", {}, counts, rows.length < size && `. Only ${number(rows.length)} are listed here.`),
    gallery(title, rows.map((row) => ({ row })), 8));
}

for (const [id, noun] of [["duplicates", "copies"], ["relatives", "related images"]]) {
  const cards = element("div.cards.wide", {});
  const pages = pager(cards, 4, (set) => setPanel(set, noun), { printed: 4, step: 10 });
  pages.show(DATA[id]);
  part(id)?.append(cards, pages.controls);
}
