"""What `imgsweep.sweep` returns, and how a notebook shows it."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

from imgsweep.errors import InputError
from imgsweep.params import Params
from imgsweep.pipeline.model import Model
from imgsweep.pipeline.model_file import load
from imgsweep_orchestrator.output import naming, words
from imgsweep_orchestrator.output.drafts import at_home
from imgsweep_orchestrator.output.folder import RESULTS
from imgsweep_orchestrator.output.results import Results

SHOWN_TRIALS = 10


class Sweep(dict[str, Any]):
    """All that results.json holds, and the run's "folder"."""

    def __init__(self, written: Params, folder: Path, functions: Mapping[str, Callable[..., Any]]) -> None:
        super().__init__(written, folder=str(folder))
        self._folder = at_home(folder).absolute()
        self._functions = functions

    @cached_property
    def model(self) -> Model:
        """The winner, ready to predict."""
        if not self._results.has_model:
            raise InputError(f"there is no model. {' '.join(self._failures() + self._results.cautions)}")
        for folder in (self._folder, *self._folder.glob("earlier-*")):  # a later run moves this one aside
            with suppress(FileNotFoundError):
                if json.loads((folder / RESULTS).read_bytes())["id"] == self["id"]:
                    return load(folder, self._functions)
        raise InputError(f"{self._folder} no longer holds this run")

    @property
    def table(self) -> list[dict[str, Any]]:
        """A row for each combination, best first. `pandas.DataFrame` and `polars.DataFrame` take it as it is."""
        results, rows = self._results, []
        for rank, index in enumerate(words.ranking(results), start=1):
            trial = results.trials[index]
            rows.append(
                {
                    "rank": rank,
                    "trial": index,
                    "feature": words.spec(trial.feature),
                    "model": words.spec(trial.model),
                    "cv": trial.cv[results.metric] if trial.cv else math.nan,
                    "test": trial.test.score(results.metric) if trial.test else math.nan,
                    "tied": trial.tied,
                    "seconds": trial.seconds,
                    "status": trial.status,
                    "error": trial.error or "",
                }
            )
        return rows

    def __repr__(self) -> str:
        results, verdict = self._results, "no combination succeeded"
        if winner := results.winner:
            part, score = ("test", winner.test.score(results.metric)) if winner.test else ("cv", self.table[0]["cv"])
            verdict = f"{words.trial_name(winner)}, {part} {results.metric} {words.figure(score, results.metric)}"
        return f"<imgsweep sweep: {verdict}; {len(results.trials):,} combinations in {self['folder']}>"

    def _repr_html_(self) -> str:
        """The verdict, then the leaders and each family's best."""
        results = self._results
        verdict, details = "No combination succeeded.", []
        if winner := results.winner:
            verdict = f"Best: {words.trial_name(winner)}"
            details = [*words.performance(results), *words.warnings(results), *words.rivals(results)]
        ran = [row for row in self.table if row["status"] != "dropped"]
        shown = [row for row in ran if row["rank"] <= SHOWN_TRIALS or results.trials[row["trial"]].refit]
        header = _row("th", ["Rank", "Feature", "Model", "Cross-validated", "Test", "Seconds"])
        body = "".join(_row("td", self._cells(row)) for row in shown)
        closing = (
            f"{len(shown)} of {len(ran):,}, by {naming.metric_name(results.metric)}; = ties with the first. "
            f"The report is {Path(self['folder'], 'report.html')}."
        )
        lines = "<br>".join(map(escape, [*details, *self._failures()]))
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(verdict)}</b><br>{lines}</p>'
            f"<table><thead>{header}</thead><tbody>{body}</tbody></table><p>{escape(closing)}</p></div>"
        )

    @cached_property
    def _results(self) -> Results:
        return Results.model_validate(dict(self))

    def _failures(self) -> list[str]:
        return words.failures(self._results, most=5)

    def _cells(self, row: Params) -> list[str]:
        cv, test = ("" if math.isnan(row[part]) else words.figure(row[part], self["metric"]) for part in ("cv", "test"))
        rank = f"{'= ' * (row['tied'] and row['rank'] > 1)}{row['rank']}"
        return [
            rank,
            row["feature"],
            row["model"],
            cv if row["status"] == "ok" else row["status"],
            test,
            f"{row['seconds']:.2f}",
        ]


def _row(tag: str, cells: Sequence[str]) -> str:
    """The second and third columns are text, and the others figures."""
    sides = ["left" if place in (1, 2) else "right" for place in range(len(cells))]
    tagged = (
        f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>' for side, cell in zip(sides, cells, strict=True)
    )
    return f"<tr>{''.join(tagged)}</tr>"
