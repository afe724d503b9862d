"""Prints results on stdout. A sweep's summary is one screen of 80 columns; the report has the rest."""

from collections.abc import Iterable
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from imgsweep.names import counted
from imgsweep.params import Params
from imgsweep_orchestrator.output import advice, naming, words
from imgsweep_orchestrator.output.results import Results
from imgsweep_orchestrator.search.estimate import Estimate
from imgsweep_orchestrator.text import plain, size_in_words

WIDTH = 80
MOST_RIVALS = 3
MOST_FAILURES = 3
MOST_STEPS = 3  # besides those that have a command
LONGEST_PARAGRAPH = 400


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = min(console.width, WIDTH) if console.is_terminal else WIDTH
    return console


def print_lines(lines: Iterable[str]) -> None:
    """Unbroken, so that a path or a command can be copied."""
    console = _console()
    for line in lines:
        console.print(plain(line), soft_wrap=True)


def print_results(results: Results, folder: Path) -> None:
    if best := results.winner:
        _paragraphs(
            "Best" if best.cv else "Model", [words.trial_name(best), naming.capital(naming.in_plain_words(best))]
        )
        print_lines([f"  {results.model.path}"] if results.model else [])
        _paragraphs("" if results.decision else "Score", words.performance(results))
    else:
        print_lines(["No combination succeeded."])
    _paragraphs("Warning", words.warnings(results))
    _paragraphs("Weakest", filter(None, [words.weakest(results)]))
    _paragraphs("Data", words.data_problems(results, examples=False))
    _paragraphs("Failed", words.failures(results, most=MOST_FAILURES))
    if rivals := _distinct_rivals(results):
        _console().print(_rivals_table(results, rivals))
    _paragraphs("Search", words.rivals(results))
    _print_steps(advice.next_steps(results, folder))
    print_lines(words.where(folder, results.tasks))


def print_explored(results: Params) -> None:
    where = words.where(results["folder"], results["tasks"])
    print_lines([*words.explored(results), *words.skipped_files(results["skipped"]), *where])


def print_estimate(estimate: Estimate) -> None:
    print_lines(
        [
            f"Combinations: {estimate.combinations:,}{' in the first round' * estimate.searched}",
            f"Tasks: {estimate.cached:,} cached, {estimate.to_do:,} to do",
            f"Refitting and testing: up to {counted(estimate.refits, 'task')} more",
            f"Memory: about {size_in_words(estimate.memory)} a job",
            f"Disk: up to about {size_in_words(estimate.disk)} in the store",
        ]
    )


def _paragraphs(title: str, paragraphs: Iterable[str]) -> None:
    """Each begins a line, the first after the title, and all are indented beneath it."""
    console = _console()
    lead = f"{title}: " if title else "  "
    for paragraph in paragraphs:
        text = Text(lead + plain(paragraph))
        text.stylize("bold", 0, len(lead))
        text.truncate(LONGEST_PARAGRAPH, overflow="ellipsis")
        for number, line in enumerate(text.wrap(console, console.width - 2, overflow="fold")):
            line.rstrip()
            console.print(Text("  " * (number > 0)) + line, soft_wrap=True)
        lead = "  "


def _print_steps(steps: list[advice.Step]) -> None:
    plain_steps = [step for step in steps if not step.command]
    for number, step in enumerate([*plain_steps[:MOST_STEPS], *(step for step in steps if step.command)]):
        _paragraphs("" if number else "Next", [step.text])
        print_lines([f"    {step.command}"] if step.command else [])


def _distinct_rivals(results: Results) -> list[int]:
    """The best trials that differ from the winner, and from one another, in family or feature."""
    leaders: dict[tuple[str, str], int] = {}
    for index in words.ranking(results):
        trial = results.trials[index]
        if trial.status == "ok":
            leaders.setdefault((trial.model["name"], trial.feature["name"]), index)
    return [index for index in leaders.values() if index != results.best][:MOST_RIVALS]


def _rivals_table(results: Results, rivals: list[int]) -> Table:
    metric = results.metric
    numbers = (Column(name, justify="right", no_wrap=True) for name in ("trial", "validated", "test"))
    table = Table(Column("Rivals:", overflow="fold"), *numbers, box=None, pad_edge=False)
    for index in rivals:
        trial = results.trials[index]
        table.add_row(
            f"  {trial.model['name']} on {plain(words.spec(trial.feature))}{' (ties)' * trial.tied}",
            str(index),
            words.figure(trial.cv[metric], metric) if trial.cv else "-",
            words.figure(trial.test.score(metric), metric) if trial.test else "-",
        )
    return table
