"""A whole default `imgsweep run` beside what people do instead, on its own split: `python -m benchmarks.rivals`.

All are timed in CPU seconds, the peers on one thread, where they waste none. Their results are kept by split.
"""

import csv
import resource
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
import xxhash
from sklearn.metrics import balanced_accuracy_score

from benchmarks.__main__ import inputs_from, options
from benchmarks.network_peers import SETS, Progress, fine_tuned, logistic_regression, open_set, transformers_rows
from benchmarks.timing import from_nothing
from imgsweep.features import dino
from tests.support import IMGSWEEP

OURS = "imgsweep"


@dataclass(frozen=True)
class Outcome:
    score: float  # balanced accuracy on the test part, in per cent
    seconds: float


def compare(inputs, name):
    rows, seconds = sweep(inputs.path(SETS[name]))
    tested = [row for row in rows if row["split"] == "test"]
    score = balanced_accuracy_score([row["label"] for row in tested], [row["predicted"] for row in tested])
    return {OURS: Outcome(100 * score, seconds), **peers(inputs, name, rows)}


def sweep(data):
    """The rows of predictions.csv from a run with an empty store, and the CPU seconds of all its processes."""
    with TemporaryDirectory() as scratch:
        before = children_seconds()
        from_nothing([IMGSWEEP, "run", data, "--out", "out"], Path(scratch))
        seconds = children_seconds() - before
        with (Path(scratch) / "out" / "predictions.csv").open(encoding="utf-8") as file:
            return list(csv.DictReader(file)), seconds


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def peers(inputs, name, rows):
    dataset = open_set(inputs, name)
    places = {image: place for place, image in enumerate(dataset.names)}
    train = np.sort([places[row["image"]] for row in rows if row["split"] != "test"])
    test = np.sort([places[row["image"]] for row in rows if row["split"] == "test"])
    split = xxhash.xxh3_64_hexdigest(
        repr([[dataset.names[place] for place in part] for part in (train, test)]).encode()
    )

    def outcome(predicted, seconds):
        return Outcome(100 * balanced_accuracy_score(dataset.labels[test], predicted), seconds)

    features, embedding_seconds = transformers_rows(inputs, name)
    path = inputs.made / "peers" / f"{name}-{split}-logistic.pickle"
    logistic = Progress.load(path)
    if not logistic.done:
        started = time.process_time()
        logistic.record(
            path, logistic_regression(features[train], dataset.labels[train], features[test]), started=started
        )
    path = inputs.made / "peers" / f"{name}-{split}-resnet.pickle"
    return {
        "Transformers": outcome(logistic.done[0], embedding_seconds + logistic.seconds),
        "ResNet-18": outcome(*fine_tuned(dataset.subset(train), dataset.subset(test), path)),
    }


def summarise(comparisons):
    for peer in [name for name in comparisons[0] if name != OURS]:
        leads = [outcomes[OURS].score - outcomes[peer].score for outcomes in comparisons]
        share = geometric_mean(outcomes[OURS].seconds / outcomes[peer].seconds for outcomes in comparisons)
        print(f"against {peer}: {fmean(leads):+.1f} points, at worst {min(leads):+.1f}, in {share:.2f} of its time")


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("sets", nargs="*", default=[name for name in SETS if name != "orl"])
    args = parser.parse_args()
    dino.weights({"model": "small"}, offline=False)  # nobody's time includes a download
    comparisons = []
    for name in args.sets:
        comparisons.append(compare(inputs_from(args), name))
        figures = (f"{who} {one.score:.1f}% in {one.seconds:.0f} s" for who, one in comparisons[-1].items())
        print(f"{name}: {'; '.join(figures)}", flush=True)
    summarise(comparisons)
