"""Results in plain words, for the terminal and the report alike."""

from collections import Counter
from pathlib import Path

import numpy as np

from imgsweep.names import counted
from imgsweep.params import Params
from imgsweep.spec import Choice
from imgsweep_orchestrator.output.results import Description, Results, Skipped, TaskCounts, Trial

METRIC_NAMES = {"balanced_accuracy": "balanced accuracy", "accuracy": "accuracy", "macro_f1": "macro F1", "mcc": "MCC"}


def trial_name(trial: Trial) -> str:
    return f"{Choice.from_json(trial.model)} on {Choice.from_json(trial.feature)}"


def figure(value: float, metric: str) -> str:
    return f"{value:.3f}" if metric == "mcc" else f"{value:.2%}"


def ranking(results: Results) -> list[int]:
    """The trials' indices: best first, then failures, then those that were dropped. Test scores play no part."""

    def place(index: int) -> tuple[bool, bool, float]:
        trial = results.trials[index]
        return trial.status == "dropped", trial.status != "ok", -(trial.cv or {}).get(results.metric, 0)

    return sorted(range(len(results.trials)), key=place)


def about_images(described: Description) -> str:
    data, sizes = described.data, np.array(described.data.class_sizes)
    each = f"{sizes.min():,} each" if sizes.min() == sizes.max() else f"{sizes.min():,} to {sizes.max():,} each"
    shape = f"{'' if data.same_size else 'typically '}{data.width}x{data.height}"
    kind = f"{data.bands} bands" if data.bands else "colour" if data.colour else "grey"
    return f"{counted(data.count, 'image')} in {len(described.classes):,} classes ({each}), {kind}, {shape}."


def class_counts(described: Description) -> str:
    counts = [f"{name} ({size:,})" for name, size in zip(described.classes, described.data.class_sizes, strict=True)]
    return f"Classes: {', '.join(counts[:12])}{f' and {len(counts) - 12:,} more' * (len(counts) > 12)}."


def skipped_files(skipped: list[Skipped]) -> list[str]:
    reasons = ", ".join(f"{reason} ({n:,})" for reason, n in Counter(s["reason"] for s in skipped).most_common(3))
    return [f"Skipped {counted(len(skipped), 'file')}, such as {skipped[0]['path']}: {reasons}."] if skipped else []


def data_problems(described: Description) -> list[str]:
    lines, duplicates = skipped_files(described.skipped), described.duplicates
    copies, related = (sum(len(one.images) for one in sets) for sets in (duplicates, described.relatives))
    if copies:
        lines.append(f"{copies:,} images are copies of one another, in {counted(len(duplicates), 'set')}.")
    if related > copies:
        lines.append(f"{related:,} images seem to show only {counted(len(described.relatives), 'specimen')}.")
    if conflicts := [one for one in duplicates if one.conflicting]:
        shown = "; ".join(" = ".join(one.images[:3]) for one in conflicts[:5])
        more = " and more" if len(conflicts) > 5 else ""
        lines.append(f"Conflicting labels in {counted(len(conflicts), 'set')} of copies: {shown}{more}.")
    return [*lines, *described.data.notes]


def conclusions(results: Results) -> list[str]:
    """The first line names the winner."""
    if not (best := results.winner):
        return ["No combination succeeded."]
    return [f"{'Best' if best.cv else 'Model'}: {trial_name(best)}.", *performance(results), *rivals(results)]


def performance(results: Results) -> list[str]:
    """How good the winner is, and how sure that is."""
    best, metric, lines = results.trials[results.best or 0], results.metric, []
    name = METRIC_NAMES[metric]
    if test := best.test:
        low, high = (figure(end, metric) for end in test.interval)
        score, errors = figure(test.score(metric), metric), counted(test.errors, "error")
        lines.append(
            f"On {counted(test.images, 'test image')}: {name} {score} (95% interval {low} to {high}), {errors}."
        )
    if as_given := best.test_as_given:
        lines.append(f"With the test images that repeat training images: {figure(as_given.score(metric), metric)}.")
    if best.cv and results.corrected is not None:
        succeeded = sum(trial.status == "ok" for trial in results.trials)
        corrected = f", or {figure(results.corrected, metric)} allowing for the choice among {succeeded:,}"
        lines.append(f"Cross-validated {name}: {figure(best.cv[metric], metric)}{corrected * (succeeded > 1)}.")
    if guess := results.baseline["test" if best.test else "cv"]:
        lines.append(f"Always guessing the commonest class scores {figure(guess[metric], metric)}.")
    for shortcut in results.shortcuts:
        lines.append(
            f"Shortcut: the files' {shortcut.property} alone scores {figure(shortcut.score, metric)}, so the model may "
            "have learnt that, and not what the images show."
        )
    return [*lines, *results.cautions]


def rivals(results: Results) -> list[str]:
    """What ties with the winner, and what may yet beat it."""
    trials, index, lines = results.trials, results.smallest_tied, []
    if index is not None and (tied := sum(trial.tied for trial in trials)) > 1:
        smallest = "the winner" if index == results.best else f"{trial_name(trials[index])} (trial {index})"
        lines.append(f"{tied:,} combinations cannot be told apart; the smallest is {smallest}.")
    for edge in results.edges:
        further = "larger" if edge.side == "highest" else "smaller"
        lines.append(f"{edge.key}={edge.value:g} is the {edge.side} value tried; a {further} one may do better.")
    return [*lines, *(results.search.notes if results.search else ())]


def task_counts(tasks: TaskCounts) -> str:
    return f"{tasks['computed']:,} tasks computed, {tasks['reused']:,} reused"


def explored(results: Params) -> list[str]:
    """What `quantize`, `segment` or `eigen` found. The first line is the headline."""
    settings = results["settings"]
    if results["kind"] == "eigen":
        ratios, (height, width, *colour) = results["explained_variance_ratio"], settings["shape"]
        return [
            f"{counted(len(ratios), 'component')} explain{'s' * (len(ratios) == 1)} {sum(ratios):.2%} of the variance",
            f"{counted(results['data']['count'], 'image')}, taken as {'colour' if colour else 'grey'} at "
            f"{width}x{height}, with each pixel {'z-scored' if settings['standardize'] else 'centred'}.",
        ]
    images, (*others, last) = counted(len(results["images"]), "image"), settings["ks"]
    ks = f"{', '.join(map(str, others))} and {last}" if others else str(last)
    if results["kind"] == "quantize":
        return [f"{images} in {ks} colour{'s' * (ks != '1')}", *map(_palette_line, results["summary"])]
    scored = [row for row in results["summary"] if row["adjusted_rand"] is not None]
    return [
        f"{images} in {ks} region{'s' * (ks != '1')}",
        *(f"{row['method']} k={row['k']}: mean adjusted Rand index {row['adjusted_rand']:.3f}" for row in scored),
    ]


def decibels(psnr: float | None) -> str:
    return "exact" if psnr is None else f"{psnr:.2f} dB"


def _palette_line(row: Params) -> str:
    if row["psnr"] is None:
        return f"k={row['k']}: nothing was lost"
    return f"k={row['k']}: mean PSNR {decibels(row['psnr'])}, and {decibels(row['random_psnr'])} with random colours"


def where(folder: str | Path, tasks: TaskCounts) -> str:
    return f"Report: {folder}/report.html ({task_counts(tasks)})"


def failures(results: Results) -> list[str]:
    """One line for each distinct reason."""
    failed = [trial for trial in results.trials if trial.error]
    first = {trial.error: trial for trial in reversed(failed)}
    return [
        f"{trial_name(first[error])}{f' and {count - 1:,} more' * (count > 1)} failed: {error}"
        for error, count in Counter(trial.error for trial in failed).items()
    ]
