// For each family's best: a confusion matrix whose cells open their images, and the per-class table.
"use strict";

const MOST_LABELLED = 24; // classes: a larger matrix is drawn as a map
const className = (index) => element("bdi", {}, DATA.classes[index]);
const isMistake = (cell) => cell.truth !== cell.predicted;
const cellTitle = (cell) => (isMistake(cell)
  ? `${DATA.classes[cell.truth]} taken for ${DATA.classes[cell.predicted]}`
  : `${DATA.classes[cell.truth]}, rightly predicted`);

function openCell(cell) {
  const all = counted(cell.count, "image");
  const some = `Showing ${cell.rows.length} of ${all}: the report holds a limited number of pictures.`;
  openDialog(cellTitle(cell),
    element("p.note", {}, cell.rows.length < cell.count ? some : `${all}.`),
    element("div.gallery.roomy", {}, cell.rows.map((row) => labelledImage(row, cell.predicted))));
}

// The nearest cell in the arrow's direction, preferring those in line.
function nextCell(cells, from, key) {
  const [down, right] = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[key] ?? [0, 0];
  const distance = (cell) => {
    const rows = cell.truth - from.truth, columns = cell.predicted - from.predicted;
    const ahead = rows * down + columns * right;
    return ahead > 0 ? ahead + DATA.classes.length * Math.abs(rows * right + columns * down) : Infinity;
  };
  return cells.reduce((best, cell) => (distance(cell) < distance(best) ? cell : best), from);
}

function matrixLabels() {
  const short = DATA.classes.every((name) => name.length <= (DATA.classes.length > 4 ? 2 : 7));
  const label = (kind, area, text) => element(`span.${kind}`, { style: `grid-area: ${area}`, title: text }, text);
  return [
    element("div.field", {}),
    label("axis", "1 / 3 / auto / span var(--classes)", "predicted"),
    label("axis.upright", "3 / 1 / span var(--classes)", "true"),
    ...DATA.classes.flatMap((name, index) =>
      [label("row", `${index + 3} / 2`, name), label(short ? "column" : "column.upright", `2 / ${index + 3}`, name)]),
  ];
}

// One stop for the Tab key; the arrow keys move between cells.
function matrixGrid(cells, support) {
  const dense = DATA.classes.length > MOST_LABELLED, buttons = new Map();
  const share = (cell) => cell.count / support[cell.truth];
  const worst = Math.max(0.02, ...cells.filter(isMistake).map(share));
  for (const cell of cells) {
    const title = `${cellTitle(cell)}: ${counted(cell.count, "image")}`;
    const where = dense
      ? `--row: ${cell.truth}; --column: ${cell.predicted}`
      : `grid-area: ${cell.truth + 3} / ${cell.predicted + 3}`;
    buttons.set(cell, element(isMistake(cell) ? "button.cell.mistake" : "button.cell.right", {
      title, "aria-label": title, "data-cell": `${cell.truth},${cell.predicted}`, tabindex: buttons.size ? -1 : 0,
      style: `${where}; --share: ${share(cell) / (isMistake(cell) ? worst : 1)}`,
      onclick: () => openCell(cell),
      onkeydown: (event) => {
        if (!event.key.startsWith("Arrow")) return;
        event.preventDefault();
        const next = buttons.get(nextCell(cells, cell, event.key));
        buttons.forEach((button) => (button.tabIndex = button === next ? 0 : -1));
        next.focus();
      },
    }, !dense && String(cell.count)));
  }
  const attributes = { role: "group", "aria-label": "Confusion matrix", style: `--classes: ${DATA.classes.length}` };
  return element("div.matrix-frame", {},
    element(dense ? "div.matrix.dense" : "div.matrix", attributes, !dense && matrixLabels(), [...buttons.values()]));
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
    { title: "Support", descending: true, value: (c) => matrix.support[c], show: (c) => number(matrix.support[c]) },
    {
      title: "Most often taken for", text: true, show: (c) => link(commonest.get(c)),
      value: (c) => DATA.classes[commonest.get(c)?.predicted] ?? null,
    },
  ], 12);
  const classes = [...DATA.classes.keys()], scored = (c) => (matrix.support[c] ? matrix.f1[c] : 2);
  table.show(classes.length > 12 ? classes.sort((a, b) => scored(a) - scored(b)) : classes);
  return element("div", { id: "by-class" },
    element("h3", {}, classes.length > 12 ? "By class, the hardest first" : "By class"), table.node);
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
        matrixGrid(cells, matrix.support)),
      element("div.panel.pairs", {},
        element("h3", {}, "The commonest mistakes"),
        mistakes.length ? mistakes.slice(0, 12).map(pair) : element("p.small", {}, "There are none."))),
    classTable(matrix, mistakes),
  ];
}

if (DATA.matrices.length) {
  const view = element("div", {});
  const choose = (chosen) => {
    tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", index === chosen));
    view.replaceChildren(...mistakesView(DATA.matrices[chosen]));
  };
  const tabs = DATA.matrices.map((matrix, index) => element("button.plain", { onclick: () => choose(index) }, matrix.family));
  part("mistakes").append(element("div.controls", { id: "family", hidden: tabs.length < 2 }, tabs), view);
  choose(0);
}
