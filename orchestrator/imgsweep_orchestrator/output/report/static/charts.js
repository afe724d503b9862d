// Charts in the page's own colours, with a legend that hides lines, and buttons that zoom and save.
"use strict";

const SHAPES = [["circle", "●"], ["square", "■"], ["diamond", "◆"], ["triangle-up", "▲"], ["triangle-down", "▼"],
  ["cross", "✚"], ["star", "★"]];
const CLEAR = "rgba(0,0,0,0)";
const PAPER_WIDTH = 620; // fits A4 and Letter. A browser lays the page out for printing only after scripts have run.
const charts = [];

const styled = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const colourOf = (series) => styled("--series").split(" ")[series % 10];
const shapeOf = (series) => SHAPES[series % SHAPES.length];
const markerOf = (series, size) => ({ color: colourOf(series), symbol: shapeOf(series)[0], size });
const scoreAxis = () => ({ title: { text: DATA.metricName }, tickformat: DATA.metric === "mcc" ? ".3~f" : ".2~%" });
// Plotly reads a few tags and entities in its text.
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// `describe(toggled)` gives {traces, x, y, legend?}; `toggled` holds the names that were clicked in the legend.
// A legend's entry is {name, colour, sign, on}. Gives the chart's node, its plot, and a function that draws it anew.
function chart(label, height, describe) {
  const plot = element("div.chart", { role: "img", "aria-label": label, style: `height: ${height}px` });
  const key = element("ul.legend.small", {});
  const toggled = new Set();
  const touch = matchMedia("(pointer: coarse)").matches;
  let zoom = null; // {along, x, y}: it lasts for as long as the x axis shows the same thing

  function figure() {
    const { traces, x, y, legend = [] } = describe(toggled);
    if (zoom?.along !== x.title.text) zoom = null;
    const axis = (own, range) =>
      ({ gridcolor: styled("--line"), zeroline: false, automargin: true, ...own, ...(range && { range, autorange: false }) });
    const layout = {
      xaxis: axis(x, zoom?.x), yaxis: axis(y, zoom?.y), showlegend: false, barmode: "overlay", hovermode: "closest",
      dragmode: !touch ? "zoom" : zoom !== null && "pan", // a finger must be able to scroll the page
      margin: { l: 8, r: 8, t: 8, b: 8 }, paper_bgcolor: CLEAR, plot_bgcolor: CLEAR,
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: styled("--soft") },
    };
    return { traces, layout, legend };
  }
  function entry({ name, colour, sign, on }, place) {
    const toggle = async () => {
      if (!toggled.delete(name)) toggled.add(name);
      await draw();
      key.children[place].firstChild.focus();
    };
    return element("li", {}, element("button", { onclick: toggle, "aria-pressed": String(on) },
      element("i", { style: `color: ${colour}` }, sign), element("bdi", {}, name)));
  }
  function draw() {
    const { traces, layout, legend } = figure();
    key.replaceChildren(...legend.map(entry));
    const size = { height, ...(onPaper() ? { width: PAPER_WIDTH } : { autosize: true }) };
    return Plotly.react(plot, traces, { ...layout, ...size }, { displayModeBar: false, responsive: true, showTips: false });
  }
  const view = () => ({ along: plot.layout.xaxis.title.text, x: [...plot.layout.xaxis.range], y: [...plot.layout.yaxis.range] });
  function noteDrag(changes) {
    if ("xaxis.autorange" in changes) zoom = null; // a double click
    else if (Object.keys(changes).some((name) => name.includes(".range"))) zoom = view();
  }
  // Scores are zoomed towards their top, where the contest is; anything else towards its middle.
  function zoomIn() {
    const { along, x, y } = view();
    const middle = ([low, high]) => [(3 * low + high) / 4, (low + 3 * high) / 4];
    const isScore = plot.layout.yaxis.title.text === DATA.metricName;
    zoom = isScore ? { along, x, y: [(y[0] + y[1]) / 2, y[1]] } : { along, x: middle(x), y: middle(y) };
    draw();
  }
  function reset() {
    zoom = null;
    toggled.clear();
    draw();
  }
  // As it is zoomed now, but on white and with its legend inside.
  async function save(format) {
    document.documentElement.classList.add("paper");
    const { traces, layout } = figure();
    document.documentElement.classList.remove("paper");
    const title = plot.getAttribute("aria-label");
    Object.assign(layout, {
      title: { text: literal(title) }, showlegend: key.children.length > 0, paper_bgcolor: "#fff", margin: { t: 56, b: 56 },
    });
    const href = await Plotly.toImage({ data: traces, layout }, { format, width: 900, height: 520, scale: 2 });
    element("a", { href, download: `${title.replace(/[^\w.]+/g, "-").slice(0, 80)}.${format}` }).click();
  }
  const tools = Object.entries({ "Zoom in": zoomIn, Reset: reset, "Save PNG": () => save("png"), "Save SVG": () => save("svg") })
    .map(([name, onclick]) => element("button.link", { onclick }, name));
  charts.push(draw);
  addEventListener("load", () => plot.on("plotly_relayout", noteDrag));
  return { plot, draw, node: element("div", {}, plot, key, element("div.tools.small", {}, tools)) };
}

async function drawCharts() {
  await Promise.all(charts.map((draw) => draw()));
  document.body.dataset.drawn = "yes";
}
addEventListener("DOMContentLoaded", drawCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
whenPaperComesOrGoes(drawCharts);
