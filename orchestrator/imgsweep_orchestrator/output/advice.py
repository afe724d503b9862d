"""What to do next, for the terminal and the report alike."""

import math
from dataclasses import dataclass
from pathlib import Path

from imgsweep.names import counted
from imgsweep_orchestrator.output import words
from imgsweep_orchestrator.output.results import Results, Trial
from imgsweep_orchestrator.output.shell import command_line

WEAK = 0.1  # a class whose recall trails the accuracy by so much is worth more images
GAIN = 0.01  # a learning curve is still rising if a doubling of the images gained so much,
RELIEF = 0.1  # or took away this share of what was left to gain
CEILING = 0.995  # above this score, what is left is too little to label for


@dataclass(frozen=True)
class Step:
    text: str
    section: str | None = None  # of the report, with the evidence
    command: str | None = None


def next_steps(results: Results, folder: Path) -> list[Step]:
    """What would make the score truer comes first, then what would raise it, and last how to use the model."""
    steps = [*_shortcuts(results), *_conflicts(results)]
    if results.kind == "sweep" and results.winner:
        steps += [*_weakest(results, results.winner), *_more_labels(results), *_suspects(results), *_search(results)]
        steps += _use(results, results.winner, folder) if results.has_model else []
    return steps


def learning(results: Results) -> str | None:
    """The answer to "would more labels help?"."""
    if not results.learning_curve:
        return None
    before, last = results.learning_curve[-2:]
    start, end = (words.figure(point.score, results.metric) for point in (before, last))
    step = f"from {before.images:,} to {last.images:,} training images, the score went from {start} to {end}"
    if last.score >= CEILING:
        return f"There is little left to gain: {step}."
    return f"More labelled images {'should' if _still_rising(results) else 'may not'} help: {step}."


def _still_rising(results: Results) -> bool:
    if not results.learning_curve:
        return False
    before, last = results.learning_curve[-2:]
    gain = (last.score - before.score) / max(math.log2(last.images / before.images), 1)
    return last.score < CEILING and gain > min(GAIN, RELIEF * (1 - before.score))


def _use(results: Results, winner: Trial, folder: Path) -> list[Step]:
    parts = [results.outside.get(name) for name in winner.feature["name"].split("+")]
    if results.data.columns or any(part and part.kind == "own" for part in parts):
        return [Step("Use the model from Python, as results.model or with imgsweep.load().")]
    return [Step("Label new images with the model:", command=command_line("predict", folder, "NEW_IMAGES"))]


def _shortcuts(results: Results) -> list[Step]:
    return [
        Step(f"Make the files' {shortcut.property} alike in all classes, and run again.", "shortcuts")
        for shortcut in results.shortcuts[:1]
    ]


def _conflicts(results: Results) -> list[Step]:
    count = sum(one.conflicting for one in results.duplicates)
    return (
        [Step(f"Fix the labels of {counted(count, 'set')} of copies (duplicates.csv).", "duplicates")] if count else []
    )


def _weakest(results: Results, winner: Trial) -> list[Step]:
    return [
        Step(f"Add images of {one.name!r}, the class that it finds least often.", "mistakes")
        for one in results.weakest[:1]
        if not results.decision
        and one.right / one.images < (winner.test.accuracy if winner.test else (winner.cv or {})["accuracy"]) - WEAK
    ]


def _more_labels(results: Results) -> list[Step]:
    step = Step("Label more images: the score was still rising with their number.", "learning")
    return [step] if _still_rising(results) else []


def _suspects(results: Results) -> list[Step]:
    return [Step("Check the labels that the model doubts most (suspects.csv).", "suspects")] if results.suspects else []


def _search(results: Results) -> list[Step]:
    """A note on the search may end in the command that allows it more time."""
    parts = (note.partition(words.RUN_COMMAND) for note in (results.search.notes if results.search else ()))
    return [Step(text.strip(), command=start + arguments) for text, start, arguments in parts if start]
