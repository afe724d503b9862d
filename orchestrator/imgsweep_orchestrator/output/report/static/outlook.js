// What could be had instead: the winner's score with fewer labels, and its misses at other rates of false alarms.
"use strict";

part("learning")?.append(element("div.panel.single", {}, chart("Score against training images", 300, () => ({
  traces: [{
    x: DATA.learning.map((point) => point.images), y: DATA.learning.map((point) => point.score),
    text: DATA.learning.map((point) => `${counted(point.images, "image")}: ${score(point.score)}`),
    mode: "lines+markers", hoverinfo: "text", marker: markerOf(0, 8), line: { color: colourOf(0) },
  }],
  x: { title: { text: "training images" }, rangemode: "tozero" },
  y: scoreAxis(),
})).node));

part("decision")?.append(element("div.panel.single", {}, chart("Misses against false alarms", 340, (hidden) => {
  const lines = DATA.decision.map((line, series) => ({ ...line, series, on: !hidden.has(line.name) }));
  const trace = ({ name, series, alarms, misses }) => ({
    name, x: alarms, y: misses, mode: alarms.length > 1 ? "lines" : "markers", cliponaxis: false,
    line: { color: colourOf(series) }, marker: markerOf(series, 11),
    hovertemplate: "%{y:.1%} missed, %{x:.1%} false alarms<extra></extra>",
  });
  return {
    traces: lines.filter((line) => line.on).map(trace),
    x: { title: { text: "false alarms" }, tickformat: ".1~%", rangemode: "tozero" },
    y: { title: { text: "misses" }, tickformat: ".1~%", rangemode: "tozero" },
    legend: lines.map(({ name, series, alarms, on }) =>
      ({ name, colour: colourOf(series), sign: alarms.length > 1 ? "━" : shapeOf(series)[1], on })),
  };
}).node));
