// The table of every combination, which sorts and filters.
"use strict";

if (DATA.ranking) {
  const { texts, total } = DATA.ranking;
  const rows = DATA.ranking.rows.map(([rank, trial, feature, model, error, cv, test, seconds, tied]) =>
    ({ rank, trial, feature: texts[feature], model: texts[model], error: texts[error], cv, test, seconds, tied }));
  const scored = (title, key) =>
    ({ title, descending: true, value: (row) => row[key], show: (row) => (row[key] === null ? "" : score(row[key])) });
  const model = (row) =>
    [row.model, element("div.small.narrow", {}, row.feature), row.error && element("div.small.wrong", {}, row.error)];
  const table = sortableTable("Every combination", [
    { title: "Rank", value: (row) => row.rank, show: (row) => `${row.tied && row.rank > 1 ? "= " : ""}${row.rank}` },
    { title: "Model", text: true, value: (row) => row.model, show: model },
    { title: "Feature", text: true, value: (row) => row.feature },
    scored("Cross-validated", "cv"),
    scored("Test", "test"),
    { title: "Seconds", value: (row) => row.seconds, show: (row) => row.seconds.toFixed(2) },
    { title: "Trial", value: (row) => row.trial },
  ], 10, (row) => (row.rank === 1 && !row.error ? "best" : null));

  const search = element("input", { type: "search", placeholder: "Filter by any words", "aria-label": "Filter" });
  const ties = element("input", { type: "checkbox" });
  const filter = () => {
    const wanted = search.value.toLowerCase().split(/\s+/);
    const matches = (text) => wanted.every((word) => text.includes(word));
    table.show(rows.filter((row) =>
      (row.tied || !ties.checked) && matches(`${row.model} ${row.feature} ${row.error}`.toLowerCase())));
  };
  const partial = `Only the best ${number(rows.length)} of ${number(total)} are here; results.csv has them all.`;
  part("ranking").append(
    element("div.controls", { oninput: filter },
      search,
      rows.some((row) => row.tied) && element("label", {}, ties, " Only ties with the first"),
      rows.length < total && element("span.small", {}, partial)),
    table.node);
  filter();
}
