"""What a report says about the combinations: the headline, and the rows of the ranking and the curves."""

from dataclasses import dataclass
from pathlib import Path

from imgsweep.names import counted
from imgsweep.params import Params
from imgsweep.spec import Choice
from imgsweep_orchestrator.output import naming, words
from imgsweep_orchestrator.output.results import Decision, Results, Trial
from imgsweep_orchestrator.output.shell import command_line

MOST_RANKED = 5000
LONGEST_ERROR = 200


@dataclass(frozen=True)
class Headline:
    score: float
    basis: str  # what it was measured on
    interval: list[float] | None
    guess: float  # the score of always guessing the commonest class


def headline(results: Results) -> Headline | None:
    """The most honest figure there is for the winner on new images."""
    if not (best := results.winner):
        return None
    metric, guesses = results.metric, results.baseline
    if (test := best.test) and guesses["test"]:
        unseen = "" if results.kind == "evaluation" else " that played no part in training or choosing it"
        basis = f"on {counted(test.images, 'image')}{unseen}"
        return Headline(test.score(metric), basis, test.interval, guesses["test"][metric])
    if results.corrected is not None and guesses["cv"]:
        chosen = ", allowing for the choice of a winner" * (words.succeeded(results) > 1)
        why = "too few test images are new" if best.test_as_given else "there is no test set"
        return Headline(results.corrected, f"by cross-validation{chosen}; {why}", None, guesses["cv"][metric])
    return None


def to_json(results: Results, folder: Path) -> Params:
    return {
        "metric": results.metric,
        "metricName": naming.metric_name(results.metric),
        "ranking": _ranking(results) if results.kind == "sweep" else None,
        "edges": [edge.key for edge in results.edges],
        "learning": [point.to_json() for point in results.learning_curve],
        "decision": _decision(results.decision) if results.decision and results.decision.curve else None,
        "export": {
            "report": (folder / "report.html").as_uri(),
            "command": command_line("export", folder, "--trial"),
            "here": command_line("export", ".", "--trial"),
        },
    }


def _decision(decision: Decision) -> list[Params]:
    alarms, misses = zip(*decision.curve, strict=True)
    lines: list[Params] = [{"name": "any threshold, on held-out training images", "alarms": alarms, "misses": misses}]
    if decision.miss_rate is not None and decision.false_alarm_rate is not None:
        tested = {"alarms": [decision.false_alarm_rate], "misses": [decision.miss_rate]}
        lines.append({"name": "the saved threshold, on the test set", **tested})
    return lines


def _ranking(results: Results) -> Params:
    """The best rows and every family's best. What repeats is listed once and referred to by number."""
    metric = results.metric
    digits = 3 if metric == "mcc" else 4  # as they are shown: rounding twice could differ from the other tables
    choices: dict[str, Params] = {}
    remarks: dict[str, int] = {}

    def choice_number(fields: Params) -> int:
        choice = Choice.from_json(fields)
        entry = {"number": len(choices), "spec": str(choice), "name": choice.name, "keys": choice.given}
        return choices.setdefault(str(choice), entry)["number"]

    rows = []
    for rank, index in enumerate(words.ranking(results), start=1):
        trial = results.trials[index]
        if rank <= MOST_RANKED or trial.refit:
            validated = (
                [trial.cv[metric], min(trial.folds), max(trial.folds)] if trial.cv and trial.folds else [None] * 3
            )
            scores = [*validated, trial.test and trial.test.score(metric)]
            rows.append(
                [
                    rank,
                    index,
                    choice_number(trial.feature),
                    choice_number(trial.model),
                    remarks.setdefault(_remark(trial), len(remarks)),
                    *(score and round(score, digits) for score in scores),
                    round(trial.seconds, 3),
                    int(trial.tied),
                ]
            )
    listed = {"choices": list(choices.values()), "remarks": list(remarks)}
    return {**listed, "rows": rows, "best": results.best, "total": len(results.trials)}


def _remark(trial: Trial) -> str:
    if trial.status == "dropped":
        return "dropped: the search did not run it on all training images"
    return "" if trial.status == "ok" else f"{trial.status}: {(trial.error or '')[:LONGEST_ERROR]}"
