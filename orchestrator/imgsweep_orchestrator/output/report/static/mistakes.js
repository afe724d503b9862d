// For each family's best: a confusion matrix whose cells open their images, and the per-class table.
"use strict";

const MOST_PAIRS = 12;

function openCell(cell) {
  const all = counted(cell.count, "image");
  const some = `${number(cell.rows.length)} of ${all}. For the winner, predictions.csv lists them all.`;
  const entries = cell.rows.map((row) => ({ row, predicted: cell.predicted }));
  openDialog(cellTitle(cell),
    element("p.note", {}, cell.rows.length < cell.count ? some : `${all}.`),
    entries.length > 0 && gallery(cellTitle(cell), entries, 60));
}

function classTable(matrix, mistakes) {
  const commonest = new Map([...mistakes].reverse().map((cell) => [cell.truth, cell]));
  const share = (title, key) => ({ title, value: (c) => matrix[key][c], show: (c) => percent(matrix[key][c], 1) });
  const link = (cell) => cell &&
    element("button.link", { onclick: () => openCell(cell) }, className(cell.predicted),
      element("span.small", {}, ` · ${counted(cell.count, "image")}`));
  const table = sortableTable("Scores by class", [
    { title: "Class", text: true, value: (c) => DATA.classes[c] },
    share("Precision", "precision"),
    share("Recall", "recall"),
    share("F1", "f1"),
    { title: "Images", descending: true, value: (c) => matrix.support[c], show: (c) => number(matrix.support[c]) },
    {
      title: "Most often taken for", text: true, show: (c) => link(commonest.get(c)),
      value: (c) => DATA.classes[commonest.get(c)?.predicted] ?? null,
    },
  ], 12);
  const classes = [...DATA.classes.keys()].filter((c) => matrix.support[c]);
  table.show(classes.length > 12 ? classes.sort((a, b) => matrix.f1[a] - matrix.f1[b]) : classes);
  return element("div", { id: "by-class" },
    element("h3", {}, classes.length > 12 ? "By class, the hardest first" : "By class"),
    element("p.note.small", {}, "Recall is the share of a class's images that were found. ",
      "Precision is the share of the answers naming it that were right. F1 lies between the two."),
    table.node);
}

function mistakesView(matrix) {
  const cells = matrix.cells.map(([truth, predicted, count, ...rows]) => ({ truth, predicted, count, rows }));
  const mistakes = cells.filter(isMistake);
  const pair = (cell) => element("button", { onclick: () => openCell(cell) },
    element("span", {}, className(cell.truth), element("span.small", {}, " taken for "), className(cell.predicted)),
    element("b", {}, number(cell.count)));
  const leftOut = matrix.leftOut ? ` The ${number(matrix.leftOut)} emptiest cells are not drawn.` : "";
  return [
    element("div.split", {},
      element("div.panel", {},
        element("h3", {}, matrix.name),
        element("p.small", {}, `${matrix.basis}. Right answers lie on the diagonal.${leftOut}`),
        confusionMatrix(cells, matrix.support, openCell)),
      element("div.panel.pairs", {},
        element("h3", {}, "The commonest mistakes",
          mistakes.length > MOST_PAIRS && element("span.small", {}, ` ${MOST_PAIRS} of ${number(mistakes.length)}`)),
        mistakes.length ? mistakes.slice(0, MOST_PAIRS).map(pair) : element("p.small", {}, "There are none."))),
    classTable(matrix, mistakes),
  ];
}

if (DATA.matrices.length) {
  const view = element("div", {});
  const choose = (index) => view.replaceChildren(...mistakesView(DATA.matrices[index]));
  const others = DATA.matrices.length > 1 && element("p.small.on-paper", {}, "The other families are left out on paper.");
  const families = element("div", { id: "family" }, tabs(DATA.matrices.map((matrix) => matrix.family), choose), others);
  part("mistakes").append(families, view);
  choose(0);
}
