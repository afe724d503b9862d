// Charts in the page's own colours, and the timeline that ends every report.
"use strict";

const SHAPES = [["circle", "●"], ["square", "■"], ["diamond", "◆"], ["triangle-up", "▲"], ["triangle-down", "▼"],
  ["cross", "✚"], ["star", "★"]];
const charts = [];

const styled = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const colourOf = (series) => styled("--series").split(" ")[series % 10];
const markerOf = (series, size) => ({ color: colourOf(series), symbol: SHAPES[series % SHAPES.length][0], size });
// Plotly reads a few tags and entities in its text.
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// `describe` returns {traces, x, y}, and is called again when the colour scheme changes.
function chart(label, height, describe, { legend = [], shapes = true } = {}) {
  const plot = element("div.chart", { role: "img", "aria-label": label, style: `height: ${height}px` });
  const key = element("ul.legend.small", {});
  charts.push(() => {
    const { traces, x, y } = describe();
    const axis = (own) => ({ gridcolor: styled("--line"), zeroline: false, automargin: true, fixedrange: true, ...own });
    const layout = {
      xaxis: axis(x), yaxis: axis(y), showlegend: false, barmode: "overlay", hovermode: "closest", dragmode: false,
      margin: { l: 8, r: 8, t: 8, b: 8 }, paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)",
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: styled("--soft") },
    };
    key.replaceChildren(...legend.map((name, series) => element("li", {},
      element("i", { style: `color: ${colourOf(series)}` }, shapes ? SHAPES[series % SHAPES.length][1] : "■"), name)));
    return Plotly.react(plot, traces, layout, { displayModeBar: false, responsive: true });
  });
  return element("div", {}, plot, key);
}

async function drawCharts() {
  for (const draw of charts) await draw();
  document.body.dataset.drawn = "yes";
}
addEventListener("DOMContentLoaded", drawCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);

if (DATA.timeline.length) {
  const spans = DATA.timeline.map(([stage, task, worker, start, seconds]) => ({ stage, task, worker, start, seconds }));
  const distinct = (key) => [...new Set(spans.map((span) => span[key]))];
  const stages = distinct("stage"), workers = distinct("worker");
  const bars = (stage, series) => {
    const own = spans.filter((span) => span.stage === stage);
    return {
      type: "bar", orientation: "h", width: 0.7, hoverinfo: "text", marker: { color: colourOf(series) },
      y: own.map((span) => workers.indexOf(span.worker) + 1),
      x: own.map((span) => span.seconds),
      base: own.map((span) => span.start),
      hovertext: own.map((span) => literal(`${span.task}: ${span.seconds} s on ${span.worker}`)),
    };
  };
  const busy = (stage) => spans.reduce((sum, span) => sum + (span.stage === stage ? span.seconds : 0), 0);
  const describe = () => ({
    traces: stages.map(bars),
    x: { title: { text: "seconds" }, rangemode: "tozero" },
    y: { title: { text: "worker" }, dtick: Math.ceil(workers.length / 16), autorange: "reversed", showgrid: false },
  });
  const legend = stages.map((stage) => `${stage} ${busy(stage).toFixed(2)} s`);
  const height = Math.min(80 + 30 * workers.length, 480);
  part("timeline").append(element("div.panel", {},
    chart("Tasks over time, by worker", height, describe, { legend, shapes: false })));
}
