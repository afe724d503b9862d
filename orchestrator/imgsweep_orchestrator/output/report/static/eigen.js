// The cumulative variance curve, and the images on the plane of the first two components.
"use strict";

{
  let total = 0;
  const cumulative = [0, ...DATA.ratios.map((ratio) => (total += ratio))];
  part("variance").append(chart("Cumulative share of the variance", 380, () => ({
    traces: [{
      y: cumulative, mode: cumulative.length > 40 ? "lines" : "lines+markers", line: { color: colourOf(0) },
      hovertemplate: "the first %{x} together: %{y:.2%}<extra></extra>",
    }],
    x: { title: { text: "components" }, dtick: cumulative.length < 10 ? 1 : undefined },
    y: { title: { text: "cumulative share of the variance" }, tickformat: ".0%", range: [0, 1.02] },
  })).node);
}

{
  const points = DATA.points.map(([x, y, label, name], place) => ({ x, y, label, name, place }));
  const labels = distinct(points.map((point) => point.label)).filter((label) => label >= 0).sort((a, b) => a - b);
  const size = points.length > 1000 ? 5 : 8;
  const cloud = (own, marker, name) => ({
    x: own.map((point) => point.x), y: own.map((point) => point.y), customdata: own.map((point) => point.place),
    mode: "markers", hoverinfo: "none", marker, name: literal(name ?? ""), showlegend: Boolean(name),
  });
  const axis = (index) =>
    ({ title: { text: index < DATA.ratios.length ? `component ${index + 1} (${percent(DATA.ratios[index], 1)})` : "" } });

  // Ten colours and seven shapes give seventy markers. With more classes than that, only picked ones are coloured.
  function describe(picked) {
    const on = (label) => (picked.size ? picked.has(DATA.classes[label]) : labels.length <= 70);
    const rest = points.filter((point) => point.label < 0 || !on(point.label));
    const coloured = labels.filter(on).map((label) => cloud(
      points.filter((point) => point.label === label), markerOf(label, size + 3 * (picked.size > 0)), DATA.classes[label]));
    return {
      traces: [cloud(rest, { size, color: picked.size ? "#8885" : colourOf(0) }), ...coloured],
      x: axis(0),
      y: axis(1),
      legend: labels.map((label) =>
        ({ name: DATA.classes[label], colour: colourOf(label), sign: shapeOf(label)[1], on: on(label) })),
    };
  }

  // Every point's picture is a tile of one sheet.
  const { src, columns, rows, width, height } = DATA.sheet;
  const tile = element("div", { style: `background-image: url(${src}); background-size: ${columns}00% ${rows}00%` });
  const longest = Math.max(width, height);
  tile.style.width = `${(96 * width) / longest}px`;
  tile.style.height = `${(96 * height) / longest}px`;
  const caption = element("figcaption", {});
  const card = element("figure.hover", { hidden: true }, tile, caption);
  function showPoint({ points: [{ customdata: place, bbox }] }) {
    const { label, name } = points[place];
    const share = (index, count) => `${(100 * index) / Math.max(count - 1, 1)}%`;
    tile.style.backgroundPosition = `${share(place % columns, columns)} ${share(Math.floor(place / columns), rows)}`;
    caption.replaceChildren(element("b", {}, DATA.classes[label]), element("span.small", {}, name));
    card.hidden = false;
    card.style.left = `${bbox.x0 > plot.clientWidth / 2 ? bbox.x0 - card.offsetWidth - 8 : bbox.x1 + 8}px`;
    card.style.top = `${Math.max(bbox.y0 - 60, 0)}px`;
  }

  const { node, plot } = chart("The images by their first two weights", 380, describe);
  part("plane").append(node, card);
  addEventListener("load", () => {
    plot.on("plotly_hover", showPoint);
    plot.on("plotly_click", showPoint);
    plot.on("plotly_unhover", () => (card.hidden = true));
  });
}
