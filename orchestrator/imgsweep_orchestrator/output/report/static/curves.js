// Each family's score along any key that varies. A point is the best trial with that value, whatever its other keys.
"use strict";

const SHOWN_LINES = 6; // at first: the legend brings in the others
const MOST_LINES = 40;
const MOST_POINTS = 200; // on one line: the best
const DASHES = ["solid", "dash", "dot", "dashdot"];

const SCORED = TRIALS.filter((row) => row.cv !== null && !row.remark);
const FEATURE_NAMES = distinct(SCORED.map((row) => row.feature.name));
const FEATURE_SPECS = Map.groupBy(distinct(SCORED.map((row) => row.feature)), (feature) => feature.name);

// A feature has one colour in every chart, and each setting of its keys one marker and dash.
function lineStyle(feature) {
  const series = FEATURE_NAMES.indexOf(feature.name);
  const variant = FEATURE_SPECS.get(feature.name).indexOf(feature);
  return { series, shape: shapeOf(series + variant), dash: DASHES[variant % DASHES.length] };
}

// `owner` is "model" or "feature". Every feature's best line comes before any feature's second.
function linesAlong(rows, { owner, key }) {
  const nameOf = ({ feature }) => (owner === "model" ? feature.spec
    : [feature.name, ...Object.entries(feature.keys).filter(([other]) => other !== key).map((pair) => pair.join("="))].join(" "));
  const lines = [...Map.groupBy(rows.filter((row) => key in row[owner].keys), nameOf)].map(([name, own]) => {
    const points = [...Map.groupBy(own, (row) => row[owner].keys[key])].map(([value, [row]]) => ({ value, row }));
    return { name, feature: own[0].feature, points: points.slice(0, MOST_POINTS) };
  });
  const leads = (line) => line === lines.find((other) => other.feature.name === line.feature.name);
  return [...lines.filter(leads), ...lines.filter((line) => !leads(line))];
}

// Grids mostly grow by factors, so they get a logarithmic axis; zero, which has no place on one, goes a step before.
function numberAxis(values) {
  const positive = values.filter((value) => value > 0);
  const logarithmic = values[0] >= 0 && positive.length > 1 && positive.at(-1) / positive[0] > 12;
  const step = Math.log(positive.at(-1) / positive[0]) / (positive.length - 1);
  const place = (value) => (!logarithmic ? value : value > 0 ? Math.log(value) : Math.log(positive[0]) - step);
  const least = (place(values.at(-1)) - place(values[0])) / 7;
  const ticks = values.reduce((kept, value) =>
    (!kept.length || place(value) - place(kept.at(-1)) >= least ? [...kept, value] : kept), []);
  const extreme = (value) => value && Math.abs(Math.log10(Math.abs(value)) - 1) > 4;
  const ticktext = ticks.map((tick) => Number(tick.toPrecision(4))).map((t) => (extreme(t) ? t.toExponential() : `${t}`));
  return { place, tickvals: ticks.map(place), ticktext };
}

function valueAxis(values) {
  if (values.every((value) => typeof value === "number")) return numberAxis(values.sort((a, b) => a - b));
  values.sort((a, b) => String(a).localeCompare(String(b), "en", { numeric: true }));
  return { place: (value) => values.indexOf(value), tickvals: [...values.keys()], ticktext: values.map((value) => literal(`${value}`)) };
}

function lineTraces({ name, feature, points }, place) {
  const { series, shape, dash } = lineStyle(feature);
  const color = colourOf(series);
  const sorted = points.toSorted((a, b) => place(a.value) - place(b.value));
  const x = sorted.map(({ value }) => place(value));
  const rows = sorted.map(({ row }) => row);
  const band = {
    x: [...x, ...x.toReversed()], y: [...rows.map((row) => row.worst), ...rows.map((row) => row.best).reverse()],
    mode: "lines", fill: "toself", hoverinfo: "skip", showlegend: false, opacity: 0.12, fillcolor: color,
    line: { color, width: rows.length > 1 ? 0 : 8 },
  };
  const curve = {
    x, y: rows.map((row) => row.cv), name: literal(name), mode: "lines+markers", hoverinfo: "text",
    text: rows.map((row) => [literal(row.model.spec), literal(row.feature.spec),
      `${score(row.cv)} (trial ${row.trial})`, `folds ${score(row.worst)} to ${score(row.best)}`].join("<br>")),
    marker: { color, symbol: shape[0], size: 7 }, line: { color, dash, width: 2 },
  };
  return { band, curve };
}

// The keys along which some line has two points. Those at whose edge the winner lies come first.
function varyingKeys(rows) {
  const keys = ["model", "feature"].flatMap((owner) =>
    distinct(rows.flatMap((row) => Object.keys(row[owner].keys))).map((key) => ({ owner, key })));
  const atEdge = ({ key }) => rows[0].trial === DATA.ranking.best && DATA.edges.includes(key);
  return keys.map((along) => ({ ...along, lines: linesAlong(rows, along) }))
    .filter(({ lines }) => lines.some((line) => line.points.length > 1))
    .sort((a, b) => atEdge(b) - atEdge(a));
}

function curvePanel(family, keys) {
  let chosen = keys[0];
  const remark = element("span.small", {});
  function describe(toggled) {
    const lines = chosen.lines.slice(0, MOST_LINES);
    const on = (line) => lines.indexOf(line) < SHOWN_LINES !== toggled.has(line.name);
    const { place, ...ticks } = valueAxis(distinct(lines.flatMap((line) => line.points.map((point) => point.value))));
    const traces = lines.filter(on).map((line) => lineTraces(line, place));
    const some = traces.length < chosen.lines.length ? `, ${traces.length} of ${number(chosen.lines.length)} lines` : "";
    remark.textContent = ` against ${chosen.key}${some}`;
    plot.setAttribute("aria-label", `${family} against ${chosen.key}`);
    const entry = (line) => {
      const { series, shape } = lineStyle(line.feature);
      return { name: line.name, colour: colourOf(series), sign: shape[1], on: on(line) };
    };
    return {
      traces: [...traces.map(({ band }) => band), ...traces.map(({ curve }) => curve).reverse()],
      x: { title: { text: chosen.key }, ...ticks },
      y: scoreAxis(),
      legend: lines.map(entry),
    };
  }
  const { node, plot, draw } = chart(family, 280, describe);
  const choose = (index) => {
    chosen = keys[index];
    draw();
  };
  return element("div.panel", {},
    element("div.heading", {}, element("h3", {}, family, remark), tabs(keys.map(({ key }) => key), choose)), node);
}

{
  const families = [...Map.groupBy(SCORED, (row) => row.model.name)].map(([family, rows]) => [family, varyingKeys(rows)]);
  const panels = families.filter(([, keys]) => keys.length).map(([family, keys]) => curvePanel(family, keys));
  if (panels.length) part("curves").append(element("div.cards.wide", {}, panels));
  else part("curves")?.remove();
}
