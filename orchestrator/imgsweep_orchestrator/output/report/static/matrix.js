// A confusion matrix of any size. A cell is {truth, predicted, count, rows}.
"use strict";

const MOST_COUNTED = 24; // classes: in a larger matrix, cells have no room for their counts
const MOST_NAMED = 60; // along an axis: of more classes, every second or third is named
const LONGEST_NAME = 16;

const isMistake = (cell) => cell.truth !== cell.predicted;
const cellTitle = (cell) => (isMistake(cell)
  ? `${DATA.classes[cell.truth]} taken for ${DATA.classes[cell.predicted]}`
  : `${DATA.classes[cell.truth]}, rightly predicted`);

// Long names are cut in the first of these ways that leaves no two alike.
function shortNames(names) {
  const long = names.map((name) => [...name]).filter((letters) => letters.length > LONGEST_NAME);
  const shared = long[0]?.findIndex((letter, place) => long.some((other) => other[place] !== letter));
  const piece = (letters, start, end) => letters.slice(start, end).join("");
  const cuts = [
    (letters) => `${piece(letters, 0, LONGEST_NAME - 1)}…`,
    (letters) => `…${piece(letters, 1 - LONGEST_NAME)}`,
    (letters) => `${piece(letters, 0, 7)}…${piece(letters, -8)}`,
    (letters) => `…${piece(letters, shared, shared + LONGEST_NAME - 2)}…`,
    (letters, index) => `${index + 1}: …${piece(letters, 5 - LONGEST_NAME)}`,
  ];
  const cutBy = (cut) => names.map((name, index) => ([...name].length > LONGEST_NAME ? cut([...name], index) : name));
  return cutBy(cuts.find((cut) => distinct(cutBy(cut)).length === names.length) ?? cuts.at(-1));
}

function axisNames(kind) {
  const step = Math.ceil(DATA.classes.length / MOST_NAMED);
  const name = (text, index) => index % step === 0 && element("span", {
    title: DATA.classes[index], style: `flex-grow: ${Math.min(step, DATA.classes.length - index)}`,
  }, element("bdi", {}, text));
  return element(`div.names.${kind}`, { "data-sparse": step > 1 && "" }, shortNames(DATA.classes).map(name));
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

function shadingKey(worst) {
  const ramp = (kind, words, most) => element("span", {}, `${words} 0`, element(`i.${kind}`, {}), percent(most, 0));
  return element("p.small.shading", {}, element("span", {}, "Shading is the share of the true class:"),
    ramp("right", "right", 1), ramp("mistake", "mistaken", worst));
}

// One stop for the Tab key; the arrow keys move between cells.
function confusionMatrix(cells, support, open) {
  const classes = DATA.classes.length;
  const buttons = new Map();
  const share = (cell) => cell.count / support[cell.truth];
  const worst = Math.max(0.02, ...cells.filter(isMistake).map(share));
  for (const cell of cells) {
    const title = `${cellTitle(cell)}: ${counted(cell.count, "image")}`;
    buttons.set(cell, element(isMistake(cell) ? "button.cell.mistake" : "button.cell.right", {
      title, "aria-label": title, "data-cell": `${cell.truth},${cell.predicted}`, tabindex: buttons.size ? -1 : 0,
      style: `--row: ${cell.truth}; --column: ${cell.predicted}; --share: ${share(cell) / (isMistake(cell) ? worst : 1)}`,
      onclick: () => open(cell),
      onkeydown: (event) => {
        if (!event.key.startsWith("Arrow")) return;
        event.preventDefault();
        const next = buttons.get(nextCell(cells, cell, event.key));
        buttons.forEach((button) => (button.tabIndex = button === next ? 0 : -1));
        next.focus();
      },
    }, classes <= MOST_COUNTED && String(cell.count)));
  }
  const level = classes <= MOST_COUNTED && DATA.classes.every((name) => name.length <= (classes > 4 ? 2 : 6));
  const style = `--classes: ${classes}; --named: ${Math.min(classes, MOST_NAMED)}`;
  return [
    element("div.matrix-frame", {},
      element(classes > MOST_COUNTED ? "div.matrix.dense" : "div.matrix", { role: "group", "aria-label": "Confusion matrix", style },
        element("span.axis.across", {}, "predicted class"), axisNames(level ? "columns" : "columns.upright"),
        element("span.axis.down", {}, "true class"), axisNames("rows"),
        element("div.field", {}, [...buttons.values()]))),
    shadingKey(worst),
  ];
}
