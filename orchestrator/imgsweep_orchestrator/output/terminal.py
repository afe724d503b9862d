"""Prints results on stdout."""

from collections.abc import Iterable
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table

from imgsweep.params import Params
from imgsweep.spec import Choice
from imgsweep_orchestrator.output import words
from imgsweep_orchestrator.output.results import Results
from imgsweep_orchestrator.search.estimate import Estimate
from imgsweep_orchestrator.text import plain, size_in_words

SHOWN_TRIALS = 15


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 240
    return console


def print_lines(lines: Iterable[str]) -> None:
    console = _console()
    for line in lines:
        console.print(plain(line), soft_wrap=True)


def print_results(results: Results, folder: Path) -> None:
    if results.kind == "sweep":
        _console().print(_ranked_table(results))
    else:
        print_lines([words.about_images(results), *words.data_problems(results)])
    print_lines([*words.failures(results)[:10], *words.conclusions(results), words.where(folder, results.tasks)])


def print_explored(results: Params) -> None:
    print_lines(
        [
            *words.explored(results),
            *words.skipped_files(results["skipped"]),
            words.where(results["folder"], results["tasks"]),
        ]
    )


def print_estimate(estimate: Estimate) -> None:
    print_lines(
        [
            f"Combinations: {estimate.combinations:,}{' in the first round' * estimate.searched}",
            f"Tasks: {estimate.cached:,} cached, {estimate.to_do:,} to do",
            f"Refitting and testing: up to {estimate.refits:,} tasks more",
            f"Memory: about {size_in_words(estimate.memory)} a job",
            f"Disk: up to about {size_in_words(estimate.disk)} in the store",
        ]
    )


def _ranked_table(results: Results) -> Table:
    """The leaders, and each family's best wherever it ranks."""
    trials, metric = results.trials, results.metric
    numbers = (Column(name, justify="right") for name in ("Cross-validated", "Test", "Seconds"))
    texts = (Column(name, overflow="fold") for name in ("Feature", "Model"))
    table = Table(Column("Rank", justify="right"), *texts, *numbers, box=box.SIMPLE_HEAD, caption_justify="left")
    for rank, index in enumerate(words.ranking(results), start=1):
        trial = trials[index]
        if trial.status != "dropped" and (rank <= SHOWN_TRIALS or trial.refit):
            table.add_row(
                f"{'= ' * (trial.tied and rank > 1)}{rank}",
                *(plain(str(Choice.from_json(choice))) for choice in (trial.feature, trial.model)),
                words.figure(trial.cv[metric], metric) if trial.cv else "" if trial.status == "ok" else trial.status,
                words.figure(trial.test.score(metric), metric) if trial.test else "",
                f"{trial.seconds:.2f}",
                style="bold" if index == results.best else None,
            )
    table.caption = f"  {table.row_count} of {len(trials):,}, by {words.METRIC_NAMES[metric]}; = ties with the first"
    return table
