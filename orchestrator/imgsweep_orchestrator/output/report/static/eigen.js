// The cumulative variance curve, and the images on the plane of the first two components.
"use strict";

{
  let total = 0;
  const cumulative = [0, ...DATA.ratios.map((ratio) => (total += ratio))];
  part("variance").append(chart("Cumulative share of the variance", 380, () => ({
    traces: [{
      y: cumulative, mode: cumulative.length > 40 ? "lines" : "lines+markers", line: { color: colourOf(0) },
      hovertemplate: "%{x} components: %{y:.2%}<extra></extra>",
    }],
    x: { title: { text: "components" }, dtick: cumulative.length < 10 ? 1 : undefined },
    y: { tickformat: ".0%", range: [0, 1.02] },
  })));

  // Ten colours and seven shapes give seventy different markers.
  const labels = [...new Set(DATA.points.map((point) => point[2]))].sort((a, b) => a - b);
  const cloud = (series) => {
    const own = DATA.points.filter((point) => labels.indexOf(point[2]) % 70 === series);
    return {
      x: own.map((point) => point[0]), y: own.map((point) => point[1]),
      text: own.map(([, , label, name]) => literal(label < 0 ? name : `${name}: ${DATA.classes[label]}`)),
      mode: "markers", hoverinfo: "text", opacity: 0.8, marker: markerOf(series, DATA.points.length > 1000 ? 5 : 8),
    };
  };
  const axis = (index) =>
    ({ title: { text: index < DATA.ratios.length ? `component ${index + 1} (${percent(DATA.ratios[index], 1)})` : "" } });
  const legend = labels[0] >= 0 && labels.length <= 70 ? labels.map((label) => DATA.classes[label]) : [];
  const describe = () => ({ traces: labels.slice(0, 70).map((_, series) => cloud(series)), x: axis(0), y: axis(1) });
  part("plane").append(chart("The images by their first two weights", 380, describe, { legend }));
}
