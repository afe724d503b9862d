// The tasks of the run over time, which end every report.
"use strict";

if (DATA.timeline.length) {
  const spans = DATA.timeline.map(([stage, task, worker, start, seconds]) => ({ stage, task, worker, start, seconds }));
  const workers = distinct(spans.map((span) => span.worker));
  const stages = distinct(spans.map((span) => span.stage)).map((stage, series) => {
    const own = spans.filter((span) => span.stage === stage);
    return { own, series, name: `${stage} ${own.reduce((sum, span) => sum + span.seconds, 0).toFixed(2)} s` };
  });
  const bars = ({ own, series, name }) => ({
    name, type: "bar", orientation: "h", width: 0.7, hoverinfo: "text", marker: { color: colourOf(series) },
    y: own.map((span) => workers.indexOf(span.worker) + 1),
    x: own.map((span) => span.seconds),
    base: own.map((span) => span.start),
    hovertext: own.map((span) => literal(`${span.task}: ${span.seconds} s on ${span.worker}`)),
  });
  const describe = (hidden) => ({
    traces: stages.filter(({ name }) => !hidden.has(name)).map(bars),
    x: { title: { text: "seconds" }, rangemode: "tozero" },
    y: { title: { text: "worker" }, dtick: Math.ceil(workers.length / 16), autorange: "reversed", showgrid: false },
    legend: stages.map(({ name, series }) => ({ name, colour: colourOf(series), sign: "■", on: !hidden.has(name) })),
  });
  const height = Math.min(80 + 30 * workers.length, 480);
  part("timeline").append(element("div.panel", {}, chart("Tasks over time, by worker", height, describe).node));
}
