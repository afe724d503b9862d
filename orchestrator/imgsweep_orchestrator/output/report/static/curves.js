// Each family's score along its swept key, with the spread over folds.
"use strict";

// Grids mostly grow by factors, so they get a logarithmic axis; zero, which has no place on one, goes a step before.
function sweptAxis(key, values) {
  const positive = values.filter((value) => value > 0);
  const logarithmic = values[0] >= 0 && positive.length > 1 && positive.at(-1) / positive[0] > 12;
  const step = Math.log(positive.at(-1) / positive[0]) / (positive.length - 1);
  const place = (value) => (!logarithmic ? value : value > 0 ? Math.log(value) : Math.log(positive[0]) - step);
  const least = (place(values.at(-1)) - place(values[0])) / 5.5;
  const ticks = values.reduce((kept, value) =>
    (!kept.length || place(value) - place(kept.at(-1)) >= least ? [...kept, value] : kept), []);
  const extreme = (value) => value && Math.abs(Math.log10(Math.abs(value)) - 1) > 4;
  const ticktext = ticks.map((tick) => Number(tick.toPrecision(4))).map((t) => (extreme(t) ? t.toExponential() : `${t}`));
  return { place, axis: { title: { text: key }, tickvals: ticks.map(place), ticktext } };
}

function curvePanel({ family, key, shared, lines, total }) {
  const values = [...new Set(lines.flatMap(([, points]) => points.map(([value]) => value)))].sort((a, b) => a - b);
  const { place, axis } = sweptAxis(key, values);
  const band = ([, points], series) => ({
    x: [...points, ...[...points].reverse()].map(([value]) => place(value)),
    y: [...points.map((point) => point[2]), ...points.map((point) => point[3]).reverse()],
    mode: "lines", fill: "toself", hoverinfo: "skip", opacity: 0.16, fillcolor: colourOf(series),
    line: { color: colourOf(series), width: points.length > 1 ? 0 : 8 },
  });
  const curve = ([name, points], series) => ({
    x: points.map(([value]) => place(value)),
    y: points.map((point) => point[1]),
    text: points.map(([value, pooled, worst, best]) =>
      `${literal(name)}<br>${key}=${value}: ${score(pooled)}<br>folds ${score(worst)} to ${score(best)}`),
    mode: "lines+markers", hoverinfo: "text", marker: markerOf(series, 7), line: { color: colourOf(series), width: 2 },
  });
  const describe = () => ({
    traces: [...lines.map(band), ...lines.map(curve).reverse()],
    x: axis,
    legend: lines.map(([name], series) => ({ name, colour: colourOf(series), sign: shapeOf(series)[1], on: true })),
    y: { tickformat: DATA.metric === "mcc" ? ".3~f" : ".2~%" },
  });
  const remarks = [shared, total > lines.length && `${lines.length} of ${total} lines`].filter(Boolean).join(" · ");
  return element("div.panel", {},
    element("h3", {}, family, element("span.small", {}, ` ${remarks}`)),
    chart(`Score of ${family} against ${key}`, 250, describe).node);
}

part("curves")?.append(element("div.cards.charts", {}, DATA.curves.map(curvePanel)));
