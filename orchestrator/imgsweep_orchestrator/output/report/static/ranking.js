// The table of every combination, which sorts and filters, and the command that saves each as a model.
"use strict";

// Best first. A feature or a model is {spec, name, keys}.
const TRIALS = (DATA.ranking?.rows ?? []).map(([rank, trial, feature, model, remark, cv, worst, best, test, seconds, tied]) => ({
  rank, trial, cv, worst, best, test, seconds, tied,
  feature: DATA.ranking.choices[feature], model: DATA.ranking.choices[model], remark: DATA.ranking.remarks[remark],
}));
const trialName = (row) => `${row.model.spec} on ${row.feature.spec}`;

// If the report has moved, its old folder may hold another run by now, with other trials under the same numbers.
function openExport(trial) {
  const moved = decodeURI(location.href.split(/[?#]/)[0]) !== decodeURI(DATA.export.report);
  const where = moved ? "In the folder of this run, this" : "This";
  openDialog(`Trial ${trial}: ${trialName(TRIALS.find((row) => row.trial === trial))}`,
    element("p.note", {}, `${where} command saves it as a model:`),
    copyable(element("pre", {}, `${moved ? DATA.export.here : DATA.export.command} ${trial}`)));
}
const exportButton = (trial) => element("button.link", { onclick: () => openExport(trial) }, `trial ${trial}`);
for (const cell of document.querySelectorAll("[data-trial]")) cell.replaceChildren(exportButton(Number(cell.dataset.trial)));

// Every term must match. "trial 28" and "k=1" match whole, a bare number matches a trial or a value, and a word any part.
function matcher(query) {
  const terms = query.toLowerCase().replace(/\b(trial|rank)\s+(?=\d)/g, "$1=").replace(/\s*=\s*/g, "=").match(/\S+/g) ?? [];
  const same = (value, typed) => String(value).toLowerCase() === typed || value === Number(typed);
  const matches = (row, term) => {
    const settings = [...Object.entries(row.model.keys), ...Object.entries(row.feature.keys), ["trial", row.trial]];
    const [key, typed] = term.split("=");
    if (typed !== undefined) {
      return [...settings, ["rank", row.rank]].some(([name, value]) =>
        [name, name.split(".").at(-1)].some((form) => same(form, key)) && (!typed || typed.split(",").some((one) => same(value, one))));
    }
    if (!Number.isNaN(Number(term))) return settings.some(([, value]) => same(value, term));
    return `trial ${row.model.spec} ${row.feature.spec} ${row.remark}`.toLowerCase().includes(term);
  };
  return (row) => terms.every((term) => matches(row, term));
}

if (DATA.ranking) {
  const scored = (title, key) =>
    ({ title, descending: true, value: (row) => row[key], show: (row) => (row[key] === null ? "" : score(row[key])) });
  const model = (row) => [row.model.spec, element("div.small.narrow", {}, row.feature.spec),
    row.remark && element(row.remark.startsWith("dropped") ? "div.small" : "div.small.wrong", {}, row.remark)];
  const table = sortableTable("Every combination", [
    { title: "Rank", value: (row) => row.rank, show: (row) => `${row.tied && row.rank > 1 ? "= " : ""}${row.rank}` },
    { title: "Model", text: true, value: (row) => row.model.spec, show: model },
    { title: "Feature", text: true, value: (row) => row.feature.spec },
    scored("Cross-validated", "cv"),
    scored("Test", "test"),
    { title: "Seconds", value: (row) => row.seconds, show: (row) => row.seconds.toFixed(2) },
    { title: "Export", value: (row) => row.trial, show: (row) => (row.remark ? `trial ${row.trial}` : exportButton(row.trial)) },
  ], 10, (row) => (row.trial === DATA.ranking.best ? "best" : null));

  const search = element("input", { type: "search", placeholder: "Filter, as in: knn k=1, or: trial 28", "aria-label": "Filter" });
  const ties = element("input", { type: "checkbox" });
  const active = element("span.small", { role: "status" });
  function filter() {
    const kept = TRIALS.filter(matcher(search.value)).filter((row) => row.tied || !ties.checked);
    const filters = [search.value.trim() && `“${search.value.trim()}”`, ties.checked && "ties"].filter(Boolean);
    active.textContent = filters.length ? `Filtered by ${filters.join(" and ")}: ${number(kept.length)} of ${number(TRIALS.length)}.` : "";
    table.show(kept);
  }
  const { total } = DATA.ranking;
  const partial = `Only the best ${number(TRIALS.length)} of ${number(total)} are here; results.csv has them all.`;
  part("ranking").append(
    element("div.controls", { oninput: filter },
      element("span.on-screen", {}, search),
      TRIALS.some((row) => row.tied) && element("label.on-screen", {}, ties, " Only ties with the first"),
      active,
      TRIALS.length < total && element("span.small", {}, partial)),
    table.node);
  filter();
}
