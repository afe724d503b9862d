"""`dino` beside the same network through Transformers, for speed and accuracy: `python -m benchmarks.network`."""

import time
import warnings
from functools import partial

import numpy as np
import torch
import transformers
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.utils.class_weight import compute_sample_weight

from benchmarks.__main__ import inputs_from, options
from benchmarks.network_peers import DINO, HAS_BFLOAT16, SETS, Progress, open_set, picture, transformers_rows
from imgsweep.features import dino
from imgsweep.reading.dataset import TEST

SIZES = (140, 168, 224)
PHOTOS = 16
ROUNDS = 3


def speed(inputs, weights):
    """Ours includes resizing the photo. Transformers is handed its input ready made."""
    photos = [np.asarray(picture(file))[None] for file in open_set(inputs, "corel1k").images[::50][:PHOTOS]]

    def ours(size):
        for photo in photos:
            dino.extract(photo, {"size": size, "model": "small"}, weights)

    def theirs(network, size, batch):
        with torch.inference_mode():
            for pixels in torch.randn(PHOTOS, 3, size, size, dtype=network.dtype).split(batch):
                network(pixels)

    runs = {f"dino size={size}": partial(ours, size) for size in SIZES}
    for precision, network in precisions().items():
        for batch in (1, 4, 16):
            runs[f"Transformers, {precision}, batches of {batch}"] = partial(theirs, network, 224, batch)
    milliseconds = least_milliseconds(runs)
    fastest = min((name for name in runs if name.startswith("Transformers")), key=milliseconds.get)
    network, _, batch = runs[fastest].args
    milliseconds |= least_milliseconds({f"{fastest}, at 168x168": partial(theirs, network, 168, batch)})
    for name, taken in milliseconds.items():
        print(f"{name}: {taken:.1f} ms an image, {milliseconds[fastest] / taken:.2f}x", flush=True)


def precisions():
    networks = {"float32": transformers.AutoModel.from_pretrained(DINO)}
    with warnings.catch_warnings(action="ignore"):  # deprecated, but the only int8 that needs no other library
        networks["int8"] = torch.ao.quantization.quantize_dynamic(networks["float32"], {torch.nn.Linear})
    if HAS_BFLOAT16:
        networks["bfloat16"] = transformers.AutoModel.from_pretrained(DINO, dtype=torch.bfloat16)
    return networks


def least_milliseconds(runs):
    """CPU time an image. The runs take turns, so that a busy spell on the machine falls on them all."""
    seconds = {name: [] for name in runs}
    for _ in range(ROUNDS):
        for name, run in runs.items():
            started = time.process_time()
            run()
            seconds[name].append(time.process_time() - started)
    return {name: 1000 * min(taken) / PHOTOS for name, taken in seconds.items()}


def accuracy(inputs, weights):
    print("balanced accuracy:", *SETS, "mean")
    for size in (None, *SIZES):
        scores = []
        for name in SETS:
            rows = dino_rows(inputs, name, size, weights) if size else transformers_rows(inputs, name)[0]
            scores.append(100 * score(rows, open_set(inputs, name)))
        figures = (f"{figure:.1f}" for figure in (*scores, np.mean(scores)))
        print(f"dino size={size}:" if size else "Transformers:", *figures, flush=True)


def dino_rows(inputs, name, size, weights):
    path = inputs.made / "peers" / f"{name}-dino-{size}.pickle"
    progress = Progress.load(path)
    files = open_set(inputs, name).images
    for start in range(200 * len(progress.done), len(files), 200):
        started = time.process_time()
        images = (np.asarray(picture(file))[None] for file in files[start : start + 200])
        rows = [dino.extract(image, {"size": size, "model": "small"}, weights) for image in images]
        progress.record(path, np.concatenate(rows), started=started)
    return np.concatenate(progress.done)


def score(rows, dataset):
    """Of one kernel ridge classifier, the same for all: on the set's own test part, or else over five folds."""
    labels = dataset.labels
    if dataset.parts is not None:
        splits = [(dataset.parts != TEST, dataset.parts == TEST)]
    else:
        folds = StratifiedKFold if dataset.groups is None else StratifiedGroupKFold
        splits = folds(5, shuffle=True, random_state=0).split(rows, labels, dataset.groups)
    truth, predicted = [], []
    for train, test in splits:
        ridge = KernelRidge(alpha=0.03, kernel="rbf", gamma=0.25 / float(rows[train].var(axis=0).sum()))
        targets = np.eye(len(dataset.classes))[labels[train]]
        ridge.fit(rows[train], targets, compute_sample_weight("balanced", labels[train]))
        truth += list(labels[test])
        predicted += list(ridge.predict(rows[test]).argmax(axis=1))
    return balanced_accuracy_score(truth, predicted)


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--only", choices=["speed", "accuracy"])
    args = parser.parse_args()
    for part in (speed, accuracy):
        if args.only in (None, part.__name__):
            part(inputs_from(args), dino.weights({"model": "small"}, offline=False))
