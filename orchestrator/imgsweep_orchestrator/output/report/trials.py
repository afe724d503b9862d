"""What a report says about the combinations: the headline, the ranking and the curves."""

from collections import defaultdict
from dataclasses import dataclass

from imgsweep.classifiers import family
from imgsweep.names import counted
from imgsweep.params import Params
from imgsweep.spec import Choice
from imgsweep_orchestrator.output import words
from imgsweep_orchestrator.output.results import Results

MOST_RANKED = 5000
MOST_LINES = 6  # in one chart
MOST_POINTS = 200  # on one line
LONGEST_ERROR = 200

Lines = dict[tuple[str, ...], list[list[float]]]  # (feature, *settings) -> [value, score, worst fold, best fold]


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
        chosen = sum(trial.status == "ok" for trial in results.trials) > 1
        basis = f"by cross-validation{', allowing for the choice of a winner' * chosen}; there is no test set"
        return Headline(results.corrected, basis, None, guesses["cv"][metric])
    return None


def best_settings(results: Results) -> list[str]:
    """The winner's keys and values: those of its model, then those of its feature."""
    best = [results.winner.model, results.winner.feature] if results.winner else []
    return [_setting(key, value) for choice in best for key, value in Choice.from_json(choice).given.items()]


def ranking(results: Results) -> Params:
    """The best rows and every family's best. Texts that repeat are listed once and referred to by number."""
    metric, texts, rows = results.metric, dict[str, int](), []
    digits = 3 if metric == "mcc" else 4  # as they are shown: rounding twice could differ from the other tables
    for rank, index in enumerate(words.ranking(results), start=1):
        trial = results.trials[index]
        if rank <= MOST_RANKED or trial.refit:
            said = [str(Choice.from_json(choice)) for choice in (trial.feature, trial.model)]
            error = (
                "" if trial.status == "ok" else f"{trial.status}: {(trial.error or '')[:LONGEST_ERROR]}".rstrip(": ")
            )
            rows.append(
                [
                    rank,
                    index,
                    *(texts.setdefault(text, len(texts)) for text in (*said, error)),
                    trial.cv and round(trial.cv[metric], digits),
                    trial.test and round(trial.test.score(metric), digits),
                    round(trial.seconds, 3),
                    int(trial.tied),
                ]
            )
    return {"texts": list(texts), "rows": rows, "total": len(results.trials)}


def curves(results: Results) -> list[Params]:
    """For each family, its score along the swept key: a line for each feature and setting of the other keys."""
    families: dict[str, Lines] = defaultdict(lambda: defaultdict(list))
    for index in words.ranking(results):  # best first, so the lines are too
        trial = results.trials[index]
        if trial.cv and trial.folds:
            model, folds = Choice.from_json(trial.model), trial.folds
            swept, scores = family(model.name).SWEPT, (trial.cv[results.metric], min(folds), max(folds))
            others = (_setting(key, value) for key, value in model.given.items() if key != swept)
            line = (str(Choice.from_json(trial.feature)), *others)
            families[model.name][line].append([model.given[swept], *(round(score, 6) for score in scores)])
    return [_chart(name, lines) for name, lines in families.items()]


def _chart(name: str, lines: Lines) -> Params:
    """Every feature's best line is drawn before any feature's second. What all lines share is said once."""
    best_of_feature = {line[0]: line for line in reversed(lines)}
    drawn = sorted(lines, key=lambda line: line != best_of_feature[line[0]])[:MOST_LINES]
    shared = [setting for setting in drawn[0][1:] if all(setting in line for line in drawn)]
    return {
        "family": name,
        "key": family(name).SWEPT,
        "shared": " ".join(shared),
        "lines": [[", ".join(s for s in line if s not in shared), sorted(lines[line][:MOST_POINTS])] for line in drawn],
        "total": len(lines),
    }


def _setting(key: str, value: object) -> str:
    return str(Choice("", {key: value})).strip()
