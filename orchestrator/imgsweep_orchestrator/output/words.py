"""Results in plain words, for the terminal and the report alike."""

from collections import Counter

import numpy as np

from imgsweep.names import counted
from imgsweep.params import Params
from imgsweep.spec import Choice

METRIC_NAMES = {"balanced_accuracy": "balanced accuracy", "accuracy": "accuracy", "macro_f1": "macro F1", "mcc": "MCC"}


def trial_name(trial: Params) -> str:
    return f"{Choice.from_json(trial['model'])} on {Choice.from_json(trial['feature'])}"


def figure(value: float, metric: str) -> str:
    return f"{value:.3f}" if metric == "mcc" else f"{value:.2%}"


def ranking(results: Params) -> list[int]:
    """The trials' indices, best first and failures last. Test scores play no part."""
    trials, metric = results["trials"], results["metric"]
    return sorted(
        range(len(trials)), key=lambda i: (trials[i]["status"] != "ok", -(trials[i]["cv"] or {}).get(metric, 0))
    )


def about_images(described: Params) -> str:
    """`described` needs only the keys of `Images.describe`."""
    data, classes = described["data"], described["classes"]
    sizes = np.array(data["class_sizes"])
    each = f"{sizes.min():,} each" if sizes.min() == sizes.max() else f"{sizes.min():,} to {sizes.max():,} each"
    shape = f"{'' if data['same_size'] else 'typically '}{data['width']}x{data['height']}"
    kind = "colour" if data["colour"] else "grey"
    return f"{counted(data['count'], 'image')} in {len(classes):,} classes ({each}), {kind}, {shape}."


def class_counts(described: Params) -> str:
    counts = [
        f"{name} ({size:,})" for name, size in zip(described["classes"], described["data"]["class_sizes"], strict=True)
    ]
    return f"Classes: {', '.join(counts[:12])}{f' and {len(counts) - 12:,} more' * (len(counts) > 12)}."


def skipped_files(skipped: list[Params]) -> list[str]:
    reasons = ", ".join(f"{reason} ({n:,})" for reason, n in Counter(s["reason"] for s in skipped).most_common(3))
    return [f"Skipped {counted(len(skipped), 'file')}, such as {skipped[0]['path']}: {reasons}."] if skipped else []


def data_problems(described: Params) -> list[str]:
    lines, duplicates = skipped_files(described["skipped"]), described["duplicates"]
    if duplicates:
        copies = sum(len(one["images"]) for one in duplicates)
        lines.append(f"{copies:,} images are copies of one another, in {counted(len(duplicates), 'set')}.")
    if conflicts := [one for one in duplicates if one["conflicting"]]:
        shown = "; ".join(" = ".join(one["images"][:3]) for one in conflicts[:5])
        more = " and more" if len(conflicts) > 5 else ""
        lines.append(f"Conflicting labels in {counted(len(conflicts), 'set')} of copies: {shown}{more}.")
    return [*lines, *described["data"]["notes"]]


def conclusions(results: Params) -> list[str]:
    """The first line names the winner."""
    if results["best"] is None:
        return ["No combination succeeded."]
    best = results["trials"][results["best"]]
    return [f"{'Best' if best['cv'] else 'Model'}: {trial_name(best)}.", *performance(results), *rivals(results)]


def performance(results: Params) -> list[str]:
    """How good the winner is, and how sure that is."""
    trials, metric, lines = results["trials"], results["metric"], []
    best, name = trials[results["best"]], METRIC_NAMES[metric]
    if test := best["test"]:
        low, high = (figure(end, metric) for end in test["interval"])
        images = counted(int(np.sum(test["confusion"])), "test image")
        score, errors = figure(test[metric], metric), counted(test["errors"], "error")
        lines.append(f"On {images}: {name} {score} (95% interval {low} to {high}), {errors}.")
    if as_given := best.get("test_as_given"):
        lines.append(f"With the test images that repeat training images: {figure(as_given[metric], metric)}.")
    if best["cv"]:
        succeeded = sum(trial["status"] == "ok" for trial in trials)
        corrected = f", or {figure(results['corrected'], metric)} allowing for the choice among {succeeded:,}"
        lines.append(f"Cross-validated {name}: {figure(best['cv'][metric], metric)}{corrected * (succeeded > 1)}.")
    if guess := results["baseline"]["test"] or results["baseline"]["cv"]:
        lines.append(f"Always guessing the commonest class scores {figure(guess[metric], metric)}.")
    return lines


def rivals(results: Params) -> list[str]:
    """What ties with the winner, and what may yet beat it."""
    trials, lines = results["trials"], []
    if (tied := sum(bool(trial.get("tied")) for trial in trials)) > 1:
        index = results["smallest_tied"]
        smallest = "the winner" if index == results["best"] else f"{trial_name(trials[index])} (trial {index})"
        lines.append(f"{tied:,} combinations cannot be told apart; the smallest is {smallest}.")
    for edge in results.get("edges", ()):
        further = "larger" if edge["side"] == "highest" else "smaller"
        lines.append(
            f"{edge['key']}={edge['value']:g} is the {edge['side']} value tried; a {further} one may do better."
        )
    return lines


def task_counts(results: Params) -> str:
    return f"{results['tasks']['computed']:,} tasks computed, {results['tasks']['reused']:,} reused"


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


def where(results: Params) -> str:
    return f"Report: {results['folder']}/report.html ({task_counts(results)})"


def failures(results: Params) -> list[str]:
    """One line for each distinct reason."""
    failed = [trial for trial in results["trials"] if trial["status"] != "ok"]
    first = {trial["error"]: trial for trial in reversed(failed)}
    return [
        f"{trial_name(first[error])}{f' and {count - 1:,} more' * (count > 1)} failed: {error}"
        for error, count in Counter(trial["error"] for trial in failed).items()
    ]
