"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import gc
import os
import sys
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from imgsweep import __version__
from imgsweep.errors import ImgsweepError, InputError
from imgsweep.threads import use_one_thread
from imgsweep_orchestrator.cli.options import (
    DATA_HELP,
    Broker,
    Exclude,
    FailUnder,
    Group,
    ImageColumn,
    Include,
    Jobs,
    Label,
    LabelColumn,
    ModelPath,
    OutFolder,
    Pictures,
    Seed,
    Store,
    TimeLimit,
)
from imgsweep_orchestrator.cli.system import prepare_streams, start_processes
from imgsweep_orchestrator.text import plain

if TYPE_CHECKING:
    from imgsweep_orchestrator.output.results import Results

BEGAN = time.monotonic()

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"imgsweep {__version__}")
        raise typer.Exit


def _status(results: "Results", fail_under: float | None) -> int:
    if results.best is None:
        return 1
    if fail_under is None or (results.headline is not None and results.headline >= fail_under):
        return 0
    found = (
        "There is no score to hold against"
        if results.headline is None
        else f"The score, {results.headline:.4f}, is below"
    )
    print(f"{found} --fail-under {fail_under:g}.", file=sys.stderr)
    return 3


@app.callback()
def about(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Find the best features and classical classifier for labelled images."""


@app.command()
def run(
    data: Annotated[str | None, Argument(metavar="DATA", help=DATA_HELP)] = None,
    features: Annotated[list[str] | None, Option("--feature", metavar="SPEC", help='As in "hog pca=32,64".')] = None,
    models: Annotated[list[str] | None, Option("--model", metavar="SPEC", help='As in "knn k=1,3,5".')] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="A sweep.toml. Flags win over it.")] = None,
    out: OutFolder = None,
    split: Annotated[str | None, Option(metavar="NAME", help="stable (default), or sklearn, as in papers.")] = None,
    resplit: Annotated[bool | None, Option("--resplit", help="Ignore the split that the data brings.")] = None,
    test_size: Annotated[float | None, Option(help="Share held out for the test; 0 for none. [default: 0.2]")] = None,
    folds: Annotated[int | None, Option(help="Folds of cross-validation; 0 for none. [default: 5]")] = None,
    seed: Annotated[int | None, Option(help="Of the split and the folds. [default: 0]")] = None,
    stratify: Annotated[bool | None, Option(help="Keep class shares in the test set. [default: yes]")] = None,
    metric: Annotated[str | None, Option(help="balanced_accuracy (default), accuracy, macro_f1 or mcc.")] = None,
    normal: Annotated[str | None, Option(metavar="CLASS", help="Decide between this class and all others.")] = None,
    max_miss: Annotated[
        float | None, Option(help="Share of the others that may pass as normal. [default: 0.02]")
    ] = None,
    fail_under: FailUnder = None,
    budget: Annotated[str | None, Option(metavar="TIME", help="Bound the whole command, as in 90s, 10m or 2h.")] = None,
    offline: Annotated[bool | None, Option("--offline", help="Download nothing.")] = None,
    channels: Annotated[str | None, Option(metavar="N,...", help="The bands to use, from 1. [default: all]")] = None,
    include: Include = None,
    exclude: Exclude = None,
    group: Group = None,
    label: Label = None,
    label_column: LabelColumn = None,
    image_column: ImageColumn = None,
    jobs: Jobs = None,
    broker: Broker = None,
    store: Store = None,
    time_limit: TimeLimit = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Survey the images and estimate the rest.")] = False,
) -> None:
    """Sweep features and models, and write a report and a model.

    Features: pixels, histogram, color, lbp, hog, dino, embedding, or several joined by +. Models: bernoulli, knn,
    gaussian, logistic, ridge, svm. Those left out are searched for.
    """
    flags = {name: value for name, value in locals().items() if name not in ("config", "dry_run", "fail_under")}
    start_processes(jobs, broker)
    from imgsweep_orchestrator.cli.run import Request, estimate_sweep, run_sweep
    from imgsweep_orchestrator.output.terminal import print_estimate, print_results

    if dry_run:
        return print_estimate(estimate_sweep(Request.of(flags, config)))
    finished = run_sweep(Request.of(flags, config), began=BEGAN)
    print_results(finished.results, finished.folder)
    raise typer.Exit(130 if finished.interrupted else _status(finished.results, fail_under))


@app.command()
def predict(
    model: ModelPath,
    paths: Pictures,
    out: Annotated[Path | None, Option(metavar="FILE", help="The CSV to write. [default: stdout]")] = None,
    top: Annotated[int | None, Option(min=1, metavar="K", help="Add the K likeliest classes.")] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add every class's probability.")] = False,
    always_answer: Annotated[bool, Option("--always-answer", help="Never answer (unknown).")] = False,
    include: Include = None,
    exclude: Exclude = None,
    jobs: Jobs = None,
    broker: Broker = None,
    store: Store = None,
    time_limit: TimeLimit = None,
) -> None:
    """Label images with a saved model."""
    flags = dict(locals())
    from imgsweep.reading.sources import open_images
    from imgsweep_orchestrator.cli.predict import Layout, predict
    from imgsweep_orchestrator.settings import resources_from

    layout = Layout(top=top or 0, probabilities=probabilities, always_answer=always_answer)
    predict(model, partial(open_images, paths, include or (), exclude or ()), layout, out, resources_from(flags))


@app.command()
def evaluate(
    model: ModelPath,
    data: Annotated[str, Argument(metavar="DATA", help=DATA_HELP)],
    out: OutFolder = None,
    fail_under: FailUnder = None,
    include: Include = None,
    exclude: Exclude = None,
    group: Group = None,
    label: Label = None,
    label_column: LabelColumn = None,
    image_column: ImageColumn = None,
    jobs: Jobs = None,
    broker: Broker = None,
    store: Store = None,
    time_limit: TimeLimit = None,
) -> None:
    """Score a saved model on new labelled images."""
    flags = dict(locals())
    from imgsweep_orchestrator.cli.evaluate import evaluate
    from imgsweep_orchestrator.output.terminal import print_results
    from imgsweep_orchestrator.settings import resources_from, source_from

    results, folder = evaluate(model, source_from(flags), out, resources_from(flags))
    print_results(results, folder)
    raise typer.Exit(_status(results, fail_under))


@app.command()
def export(
    run_dir: Annotated[Path, Argument(metavar="RUN_DIR", help="The folder of a finished sweep.")],
    trial: Annotated[int | None, Option(metavar="N", help="As numbered in results.csv. [default: the best]")] = None,
    all_images: Annotated[bool, Option("--all-images", help="Fit on the test images too.")] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="NAME.imgsweep or NAME.onnx. [default: in RUN_DIR]")
    ] = None,
    jobs: Jobs = None,
    broker: Broker = None,
    store: Store = None,
    time_limit: TimeLimit = None,
) -> None:
    """Save any combination of a sweep as a model, or as an ONNX file."""
    flags = dict(locals())
    from imgsweep_orchestrator.cli.export import export
    from imgsweep_orchestrator.settings import resources_from

    print(plain(str(export(run_dir, trial, all_images=all_images, out=out, resources=resources_from(flags)))))


@app.command()
def quantize(
    paths: Pictures,
    k: Annotated[str, Option("-k", metavar="K,...", help="Numbers of colours, up to 256.")] = "64,32,16,4",
    out: OutFolder = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    broker: Broker = None,
    store: Store = None,
    time_limit: TimeLimit = None,
) -> None:
    """Reduce images to k colours, and write them as palette PNGs."""
    flags = dict(locals())
    from imgsweep_orchestrator.cli.quantize import quantize
    from imgsweep_orchestrator.output.terminal import print_explored
    from imgsweep_orchestrator.settings import resources_from

    print_explored(quantize(paths, k=k, seed=seed, out=out, resources=resources_from(flags)))


@app.command()
def segment(
    paths: Pictures,
    k: Annotated[str, Option("-k", metavar="K,...", help="Numbers of regions, up to 64.")] = "2,5",
    method: Annotated[str | None, Option(metavar="NAME,...", help="kmeans, spectral, ncut. [default: all]")] = None,
    truth: Annotated[Path | None, Option(metavar="DIR", help="Masks to score against: STEM.png, STEM_1.png.")] = None,
    out: OutFolder = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    broker: Broker = None,
    store: Store = None,
    time_limit: TimeLimit = None,
) -> None:
    """Divide images into k regions, and write their label maps."""
    flags = dict(locals())
    from imgsweep_orchestrator.cli.segment import segment
    from imgsweep_orchestrator.output.terminal import print_explored
    from imgsweep_orchestrator.settings import resources_from

    print_explored(segment(paths, k=k, method=method, truth=truth, seed=seed, out=out, resources=resources_from(flags)))


@app.command()
def eigen(
    data: Annotated[str, Argument(metavar="DATA", help=f"{DATA_HELP} Labels are optional.")],
    components: Annotated[int | None, Option(metavar="N", help="[default: 64, or as many as there are]")] = None,
    standardize: Annotated[bool, Option(help="Divide each pixel by its standard deviation.")] = True,
    size: Annotated[int | None, Option(metavar="N", help="Resize to NxN. [default: 64, or as is if small]")] = None,
    out: OutFolder = None,
    include: Include = None,
    exclude: Exclude = None,
    label: Label = None,
    label_column: LabelColumn = None,
    image_column: ImageColumn = None,
    jobs: Jobs = None,
    broker: Broker = None,
    store: Store = None,
    time_limit: TimeLimit = None,
) -> None:
    """Find the principal components of a set of images."""
    flags = dict(locals())
    from imgsweep_orchestrator.cli.eigen import eigen
    from imgsweep_orchestrator.output.terminal import print_explored
    from imgsweep_orchestrator.settings import resources_from, source_from

    source, resources = source_from(flags), resources_from(flags)
    print_explored(
        eigen(source, components=components, standardize=standardize, size=size, out=out, resources=resources)
    )


@app.command()
def worker(
    broker: Broker = None,
    store: Store = None,
    jobs: Jobs = None,
    data: Annotated[
        list[str] | None, Option(metavar="DIR|URL", help="Read images here, in place. [IMGSWEEP_WORKER_DATA]")
    ] = None,
) -> None:
    """Work for a cluster until stopped."""
    from joblib import cpu_count

    from imgsweep_orchestrator.settings import LOCAL_BROKER, resources_from
    from imgsweep_worker.serve import serve

    where, jobs = resources_from({"broker": broker, "store": store}), resources_from({"jobs": jobs}).jobs
    places = data or [place for place in os.environ.get("IMGSWEEP_WORKER_DATA", "").split(",") if place]
    broker = where.broker or LOCAL_BROKER
    raise typer.Exit(serve(broker=broker, store=where.store, jobs=jobs or cpu_count(), places=places))


@app.command()
def status(
    run: Annotated[str | None, Argument(metavar="[RUN]", help="Only this run.")] = None, broker: Broker = None
) -> None:
    """Show a cluster's workers and runs."""
    from imgsweep_orchestrator.cli.manage import status

    print(*map(plain, status(run, broker)), sep="\n")


@app.command()
def cancel(run: Annotated[str, Argument(metavar="RUN", help="As `status` names it.")], broker: Broker = None) -> None:
    """Stop a run on a cluster."""
    from imgsweep_orchestrator.cli.manage import cancel

    print(cancel(run, broker))


@app.command()
def clean(
    store: Store = None, dry_run: Annotated[bool, Option("--dry-run", help="Only show the space.")] = False
) -> None:
    """Show the store's space, and free it."""
    from imgsweep_orchestrator.cli.manage import clean

    print(*map(plain, clean(store, dry=dry_run)), sep="\n")


def main() -> None:
    prepare_streams()
    use_one_thread()
    gc.set_threshold(100_000)  # a large data set is many small objects and no cycles
    sys.setswitchinterval(0.001)  # threads that write or wait need the interpreter only for a moment
    try:
        app(windows_expand_args=False)
    except (ImgsweepError, OSError) as error:
        print(f"Error: {plain(str(error))}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError as error:
        sys.exit(f"Error: out of memory ({error}); try a smaller feature, fewer images or fewer --jobs")
    finally:
        gc.freeze()  # nothing is left that needs collecting, and the attempt would delay the exit
