"""Results in plain words, for the terminal and the report alike."""

from collections import Counter
from pathlib import Path

import numpy as np

from imgsweep.names import counted
from imgsweep.params import Params
from imgsweep.spec import Choice
from imgsweep_orchestrator.output.naming import listed, metric_name
from imgsweep_orchestrator.output.rates import rate_warnings, rates
from imgsweep_orchestrator.output.results import ClassScore, Description, ImageSet, Results, Skipped, TaskCounts, Trial

RUN_COMMAND = "imgsweep run "


def spec(fields: Params) -> str:
    return str(Choice.from_json(fields))


def trial_name(trial: Trial) -> str:
    return f"{spec(trial.model)} on {spec(trial.feature)}"


def succeeded(results: Results) -> int:
    return sum(trial.status == "ok" for trial in results.trials)


def figure(value: float, metric: str) -> str:
    return f"{value:.3f}" if metric == "mcc" else f"{value:.2%}"


def ranking(results: Results) -> list[int]:
    """The trials' indices: best first, then failures, then those that were dropped. Test scores play no part."""

    def place(index: int) -> tuple[bool, bool, float]:
        trial = results.trials[index]
        return trial.status == "dropped", trial.status != "ok", -(trial.cv or {}).get(results.metric, 0)

    return sorted(range(len(results.trials)), key=place)


def about_images(described: Description) -> str:
    data = described.data
    sizes = np.array([size for size in data.class_sizes if size])  # an evaluation lists all the model's classes
    each = f"{sizes.min():,} each" if sizes.min() == sizes.max() else f"{sizes.min():,} to {sizes.max():,} each"
    shape = f"{'' if data.same_size else 'typically '}{data.width}x{data.height}"
    kind = f"{data.bands} bands" if data.bands else "colour" if data.colour else "grey"
    classes = f"{len(sizes):,} classes" if len(sizes) > 1 else "1 class"
    if data.columns:
        return f"{counted(data.count, 'row')} in {classes} ({each}), {counted(len(data.columns), 'ready feature')}."
    return f"{counted(data.count, 'image')} in {classes} ({each}), {kind}, {shape}."


def class_counts(described: Description) -> str:
    counts = [f"{name} ({size:,})" for name, size in zip(described.classes, described.data.class_sizes, strict=True)]
    return f"Classes: {', '.join(counts[:12])}{f' and {len(counts) - 12:,} more' * (len(counts) > 12)}."


def skipped_files(skipped: list[Skipped]) -> list[str]:
    reasons = ", ".join(f"{reason} ({n:,})" for reason, n in Counter(s["reason"] for s in skipped).most_common(3))
    return [f"Skipped {counted(len(skipped), 'file')}, such as {skipped[0]['path']}: {reasons}."] if skipped else []


def data_problems(described: Description, *, examples: bool = True) -> list[str]:
    lines = skipped_files(described.skipped)
    copies, related = (sum(len(one.images) for one in sets) for sets in (described.duplicates, described.relatives))
    conflicts = [one for one in described.duplicates if one.conflicting]
    if copies:
        disagreeing = f", {len(conflicts):,} with conflicting labels" * bool(conflicts)
        lines.append(f"{copies:,} images are copies, in {counted(len(described.duplicates), 'set')}{disagreeing}.")
    if conflicts and examples:
        shown = "; ".join(map(_copies_named, conflicts[:5]))
        lines.append(f"Conflicting labels: {shown}{' and more' * (len(conflicts) > 5)}.")
    if related > copies:
        lines.append(f"{related:,} images seem to show only {counted(len(described.relatives), 'specimen')}.")
    return [*lines, *described.data.notes]


def _copies_named(copies: ImageSet) -> str:
    others = len(copies.images) - 3
    return " = ".join(copies.images[:3]) + f" = {counted(others, 'other')}" * (others > 0)


def performance(results: Results) -> list[str]:
    """How good the winner is, and how sure that is."""
    best = results.trials[results.best or 0]
    metric = results.metric
    lines = rates(results.decision) if results.decision else []
    guess = results.baseline["test" if best.test else "cv"]
    guessing = [f"Always guessing one class scores {figure(guess[metric], metric)}."] if guess else []
    if test := best.test:
        low, high = (figure(end, metric) for end in test.interval)
        errors = f"{counted(test.errors, 'error')} among {counted(test.images, 'test image')}."
        lines.append(f"{figure(test.score(metric), metric)} {metric_name(metric)} (95% interval {low} to {high}).")
        lines += [" ".join([errors, *guessing]), *_validated(results, best), *_unknown(results, test.images)]
    else:
        lines += [*_validated(results, best), *guessing]
    if as_given := best.test_as_given:
        lines.append(f"With the test images that repeat training images: {figure(as_given.score(metric), metric)}.")
    return lines


def _validated(results: Results, best: Trial) -> list[str]:
    """With --normal it is at the threshold that ranks, and so no second estimate of the test's score."""
    if not best.cv or results.corrected is None or (results.decision and best.test):
        return []
    metric = results.metric
    among = succeeded(results)
    name = "" if best.test else f" {metric_name(metric)}"
    corrected = f", or {figure(results.corrected, metric)} allowing for the choice among {among:,}" * (among > 1)
    return [f"Cross-validated{name}: {figure(best.cv[metric], metric)}{corrected}."]


def _unknown(results: Results, images: int) -> list[str]:
    if results.unknown is None:
        return []
    fate = ", and counted as other" if results.decision else ", though scored by class"
    return [f"{results.unknown:,} of the {images:,} would be answered (unknown){fate * (results.unknown > 0)}."]


def warnings(results: Results) -> list[str]:
    """Reasons to trust the winner less than its score suggests."""
    lines = rate_warnings(results.decision) if results.decision else []
    if results.shortcuts:
        found = listed(
            [f"{one.property} alone scores {figure(one.score, results.metric)}" for one in results.shortcuts]
        )
        lines.append(f"Shortcut: the files' {found}, so the model may have learnt that, and not what the images show.")
    return [*lines, *results.cautions]


def weakest(results: Results) -> str | None:
    """With --normal, the normal class is the weakest by design."""
    return ", ".join(map(class_score, results.weakest)) if results.weakest and not results.decision else None


def class_score(score: ClassScore) -> str:
    return f"{score.name!r} {score.right / score.images:.0%} ({score.right:,} of {score.images:,})"


def rivals(results: Results) -> list[str]:
    """What ties with the winner, and what may yet beat it. A note that ends in a command is left to `advice`."""
    index = results.smallest_tied
    lines = []
    if index is not None and (tied := sum(trial.tied for trial in results.trials)) > 1:
        smallest = "the winner" if index == results.best else f"{trial_name(results.trials[index])} (trial {index})"
        lines.append(f"{tied:,} combinations cannot be told apart; the smallest is {smallest}.")
    for edge in results.edges:
        further = "larger" if edge.side == "highest" else "smaller"
        lines.append(f"{edge.key}={edge.value:g} is the {edge.side} value tried; a {further} one may do better.")
    notes = results.search.notes if results.search else ()
    return [*lines, *(note for note in notes if RUN_COMMAND not in note)]


def task_counts(tasks: TaskCounts) -> str:
    return f"{counted(tasks['computed'], 'task')} computed, {tasks['reused']:,} reused"


def explored(results: Params) -> list[str]:
    """What `quantize`, `segment` or `eigen` found. The first line is the headline."""
    settings = results["settings"]
    if results["kind"] == "eigen":
        ratios = results["explained_variance_ratio"]
        bands = results["data"]["bands"]
        height, width, *colour = settings["shape"][1:] if bands else settings["shape"]
        kind = f"{bands} bands" if bands else "colour" if colour else "grey"
        return [
            f"{counted(len(ratios), 'component')} explain{'s' * (len(ratios) == 1)} {sum(ratios):.2%} of the variance",
            f"{counted(results['data']['count'], 'image')}, taken as {kind} at {width}x{height}, with each pixel "
            f"{'z-scored' if settings['standardize'] else 'centred'}.",
        ]
    images = counted(len(results["images"]), "image")
    ks = listed([str(k) for k in settings["ks"]])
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


def where(folder: str | Path, tasks: TaskCounts) -> list[str]:
    """On one line, if it fits a terminal."""
    report = f"Report: {Path(folder, 'report.html')}"
    line = f"{report} ({task_counts(tasks)})"
    return [line] if len(line) <= 80 else [report, f"  {task_counts(tasks)}"]


def failures(results: Results, *, most: int) -> list[str]:
    """One line for each distinct reason, the commonest first."""
    failed = [trial for trial in results.trials if trial.error]
    first = {trial.error: trial for trial in reversed(failed)}
    lines = [
        f"{trial_name(first[error])}{f' and {count - 1:,} more' * (count > 1)}: {error}"
        for error, count in Counter(trial.error for trial in failed).most_common(most)
    ]
    others = len(first) - len(lines)
    return [*lines, f"results.csv gives {counted(others, 'other reason')}."] if others else lines
