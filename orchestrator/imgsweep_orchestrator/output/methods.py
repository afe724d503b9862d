"""A paragraph on how a sweep was done, to paste into a paper."""

from imgsweep.names import counted
from imgsweep.params import Params
from imgsweep.spec import Choice
from imgsweep_orchestrator.output import naming, words
from imgsweep_orchestrator.output.rates import rate_warnings, rates
from imgsweep_orchestrator.output.results import Decision, Results, Trial


def methods_paragraph(results: Results, *, brings_split: bool) -> str | None:
    if not (results.winner and results.settings):
        return None
    sentences = [
        f"We classified {counted(results.data.count, 'image')} into {len(results.classes):,} classes with imgsweep "
        f"{results.imgsweep}.",
        *_split(results, results.settings, given=brings_split and not results.settings["resplit"]),
        *_choice(results, results.winner),
        *(_decision(results.decision) if results.decision else _outcome(results, results.winner)),
    ]
    return " ".join(sentences)


def _split(results: Results, settings: Params, *, given: bool) -> list[str]:
    train, test = results.images["train"], results.images["test"]
    how = "as the data set divides them" if given else f"at random (seed {settings['seed']})"
    how += ", class by class" * (settings["stratify"] and not given)
    parts = f"They were split into {train:,} for training and {test:,} for testing, {how}."
    if settings["split"] == "sklearn":
        kept = "Copies and related images were not looked for."
    elif given:
        kept = "Test images with a copy or a related image in training were not scored."
    else:
        kept = "Copies stayed on one side of every split, as did related images unless they made up most of a class."
    return [parts if test else f"All {counted(train, 'training image')} were used, with no test set.", kept]


def _choice(results: Results, winner: Trial) -> list[str]:
    name = f"{naming.in_plain_words(winner)} ({words.trial_name(winner)})"
    if not winner.folds:
        return [f"The model, which was named in advance, was {name}."]
    tried = [trial for trial in results.trials if trial.status == "ok"]
    validation = f"{len(winner.folds)}-fold cross-validation" if len(winner.folds) > 1 else "a validation set"
    if len(tried) == 1:
        return [f"The model was {name}, assessed by {validation} within the training images."]
    features = naming.listed(list(dict.fromkeys(Choice.from_json(trial.feature).name for trial in tried)))
    families = naming.listed(list(dict.fromkeys(trial.model["name"] for trial in tried)))
    return [
        f"We ranked {len(tried):,} combinations of features ({features}), classifiers ({families}) and their settings "
        f"by {naming.metric_name(results.metric)}, using {validation} within the training images.",
        f"The best was {name}.",
    ]


def _decision(decision: Decision) -> list[str]:
    task = f"It decides between {decision.normal!r} and all other classes, at a threshold set on held-out predictions."
    return [task, *rates(decision), *rate_warnings(decision)]


def _outcome(results: Results, winner: Trial) -> list[str]:
    metric = results.metric
    sentences = []
    if winner.cv and results.corrected is not None:
        sentence = f"Its validated {naming.metric_name(metric)} was {words.figure(winner.cv[metric], metric)}"
        corrected = f", or {words.figure(results.corrected, metric)} after bootstrap bias correction for the choice"
        sentences.append(f"{sentence}{corrected * (words.succeeded(results) > 1)}.")
    if test := winner.test:
        low, high = (words.figure(end, metric) for end in test.interval)
        sentences.append(
            f"Fitted on all training images, it had {'an' if metric in ('accuracy', 'mcc') else 'a'} "
            f"{naming.metric_name(metric)} of {words.figure(test.score(metric), metric)} on "
            f"{counted(test.images, 'test image')} (95% Wilson interval at the effective sample size: {low} to {high})."
        )
    return sentences
