"""Damages valid inputs at random and gives them to our parsers: `python -m benchmarks.fuzz`.

Each must give a result or one of our own errors, under caps on memory and time. A mutation depends only on its
target, the seed and its number, so `--only TARGET --first N --count 1` repeats it.
"""

import argparse
import io
import json
import multiprocessing
import random
import re
import resource
import signal
import sys
import time
import traceback
import warnings
import zipfile
from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import forms
from imgsweep.errors import ImgsweepError
from imgsweep.pipeline import model_file
from imgsweep.reading.decode import read_shard
from imgsweep.reading.sources import open_dataset
from imgsweep.spec import parse_features, parse_models
from imgsweep_orchestrator.plan.grid import parse_grid
from imgsweep_orchestrator.settings import sweep_options, to_toml
from imgsweep_tasks.store import Store

MEMORY_BYTES = 2 << 30
CPU_SECONDS = 5  # for one mutation
REPOSITORY = Path(__file__).parents[1]
TOKENS = [
    *(bytes([byte]) for byte in b"\0\xff\x80\n\r\t \"',;|=+.-/\\[]{}#~"),
    *b"0 -1 1.5 1e999 nan 4294967295 99999999999999999999 true null [] {} \\u0000 \\ud800 .. ../ .png".split(),
    *b"image label split group train pixel0 pca= k= data= [[grid]] \xef\xbb\xbf \xff\xfe \xc2\xb2 \xd9\xa3".split(),
    b"\xff\xff\xff\x7f",
    b"9" * 5000,
    b"[" * 3000,
]
VALUES = [None, True, 0, -1, 1, 2, 7, 10**6, 10**12, 0.5, 1e308, "", "x", [], {}, [1], ["a", "a"], [[0, 1]]]
SPECS = [
    "knn k=1,3 weights=distance",
    "svm kernel=rbf C=0.1,10 gamma=0.01",
    "logistic C=1",
    "pixels size=16 pca=8,32 scale=standard deskew=true",
    "color+lbp+hog hog.cell=4 pca=20",
    "histogram bins=8",
]


def mutate(content, rng):
    """One to three edits: a flipped bit, a token, a cut, a repeat, or another value for a word."""
    data = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(min(len(data), rng.choice([200, len(data)])) + 1)  # headers are at the start
        span = slice(at, at + rng.choice([1, 2, 4, 16, 200]))
        token = rng.choice(TOKENS)
        match rng.randrange(7):
            case 0 if at < len(data):
                data[at] ^= 1 << rng.randrange(8)
            case 1:
                data[at:at] = token
            case 2:
                data[at : at + len(token)] = token
            case 3:
                del data[span]
            case 4:
                data[span] *= rng.choice([2, 50])
            case 5 if word := re.compile(rb"[\w.]+").search(bytes(data), at):
                data[word.start() : word.end()] = token
            case _ if rng.random() < 0.3:
                del data[at:]
    return bytes(data)


def mutate_json(value, rng):
    """One value somewhere inside is replaced or removed."""
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.1:
        return rng.choice(VALUES)
    place = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[place]
    else:
        value[place] = mutate_json(value[place], rng)
    return value


def mutate_array(array, rng):
    changed = array.copy()
    if changed.size:
        changed.flat[rng.randrange(changed.size)] = np.array(rng.choice([-1, 0, 10**6, 2**31 - 1])).astype(array.dtype)
    rows = np.atleast_1d(array)
    return rng.choice([changed, changed, rows[:0], rows[:-1], rows[..., :1], array.T, array.ravel(), array.astype(int)])


def mutate_zip(content, rng):
    """Mostly inside one member, as the archive's checksums would stop nearly every other change."""
    if rng.random() < 0.15:
        return mutate(content, rng)
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(stream, "w") as new:
        names = old.namelist()
        victim = rng.choice(names + [name for name in names if name.endswith((".json", "sheet1.xml"))] * len(names))
        for name in names:
            data = old.read(name)
            if name == victim and name.endswith(".json") and rng.random() < 0.8:
                data = json.dumps(mutate_json(json.loads(data), rng)).encode()
            elif name == victim and name.endswith(".npy") and rng.random() < 0.7:
                np.save(array := io.BytesIO(), mutate_array(np.load(io.BytesIO(data)), rng))
                data = array.getvalue()
            elif name == victim:
                data = mutate(data, rng)
            new.writestr(name, data)
    return stream.getvalue()


def data_target(make, folder):
    path = make(folder, 6)
    content = path.read_bytes()

    def attempt(rng):
        path.write_bytes((mutate_zip if path.suffix in (".xlsx", ".npz") else mutate)(content, rng))
        dataset = open_dataset(folder)
        assert len(dataset.names) == len(dataset.images) == len(dataset.labels) > 0
        json.dumps([dataset.names, dataset.classes, dataset.notes], ensure_ascii=False).encode()
        if path.suffix in (".tif", ".dcm"):
            list(read_shard([path.read_bytes()], {}))

    return attempt


def spec_target(folder):
    def attempt(rng):
        place = rng.randrange(len(SPECS))
        text = mutate(SPECS[place].encode(), rng).decode(errors="surrogateescape")
        (parse_models if place < 3 else parse_features)(text).choices()

    return attempt


def settings_target(folder):
    contents = [path.read_bytes() for path in sorted(REPOSITORY.glob("examples/*.toml"))]
    contents.append(b'format = 1\ndata = "~/a"\nout = "b"\nseed = 1\ntest-size = 0.2\ninclude = ["*.png"]\njobs = 2\n')

    def attempt(rng):
        (folder / "sweep.toml").write_bytes(mutate(rng.choice(contents), rng))
        settings = sweep_options({}, folder / "sweep.toml")[0]
        parse_grid(settings)
        to_toml(settings)

    return attempt


def model_target(folder):
    """The models of the first format, and the same as they would be saved now."""
    contents = []
    images = np.load(REPOSITORY / "tests/fixtures/format-1/images.npz")["images"][:3]
    for path in sorted(REPOSITORY.glob("tests/fixtures/format-1/*.imgsweep")):
        model = model_file.load(path)
        model.predict(images)  # compiles what it needs before any clock starts
        model_file.save(model, folder / path.name)
        contents += [path.read_bytes(), (folder / path.name).read_bytes()]

    def attempt(rng):
        model = model_file.read_model(io.BytesIO(mutate_zip(rng.choice(contents), rng)), name="the model")
        assert len(model.predict(images)) == len(images)

    return attempt


def store_target(folder):
    """An entry is read as it was written, or is lost."""
    store = Store(folder)
    arrays = {"a": forms.noise(5, 7), "b": forms.noise(3, dtype=np.float32)}
    store.put("0" * 32, {"score": 1}, arrays)
    [path] = folder.rglob("*" + "0" * 20 + "*")
    content = path.read_bytes()

    def attempt(rng):
        key = f"00{rng.getrandbits(120):030x}"  # a process verifies each file once
        damaged = path.with_name(path.name.replace(path.stem, key[-len(path.stem) :]))
        damaged.write_bytes(mutate(content, rng))
        try:
            assert store.result(key) == {"score": 1}
            np.testing.assert_equal(dict(store.arrays(key)), arrays)
        finally:
            damaged.unlink(missing_ok=True)

    return attempt


TARGETS = {  # each with its share of the mutations, in percent
    "table": (8, partial(data_target, forms.plain_table)),
    "ids": (5, partial(data_target, forms.ids)),
    "one-hot": (4, partial(data_target, forms.one_hot)),
    "label-studio": (3, partial(data_target, forms.label_studio)),
    "jsonl": (3, partial(data_target, forms.json_lines)),
    "list": (3, partial(data_target, forms.path_list)),
    "workbook": (3, partial(data_target, forms.workbook)),
    "pixel-columns": (4, partial(data_target, partial(forms.pixel_columns, side=4))),
    "pixel-cells": (4, partial(data_target, partial(forms.pixel_cells, side=4))),
    "parquet": (2, partial(data_target, partial(forms.parquet, side=2))),
    "idx": (8, partial(data_target, partial(forms.idx_files, side=4))),
    "npz": (3, partial(data_target, partial(forms.npz, side=6))),
    "tar": (2, partial(data_target, partial(forms.tar, side=2))),
    "zip": (2, partial(data_target, forms.zip_archive)),
    "tiff": (2, partial(data_target, partial(forms.tiff_files, side=4))),
    "dicom": (2, partial(data_target, partial(forms.dicom_files, side=4))),
    "spec": (12, spec_target),
    "sweep.toml": (10, settings_target),
    "model": (10, model_target),
    "store": (10, store_target),
}


class TooSlow(BaseException):
    """Not an Exception, so that no parser can take it for a damaged file."""


def run_target(name, numbers, seed, current):
    """In a process of its own, which exits with the number of different faults."""

    def too_slow(*_):
        raise TooSlow

    outcomes = Counter()
    faults = set()
    slowest = 0.0
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        attempt = TARGETS[name][1](Path(folder))
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        signal.signal(signal.SIGPROF, too_slow)
        for current.value in numbers:
            began = time.process_time()
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            try:
                attempt(random.Random(f"{name} {seed} {current.value}"))
                outcomes["read"] += 1
            except ImgsweepError:
                outcomes["refused"] += 1
            except BaseException as error:  # a panic in Rust is no Exception either
                outcomes["faults"] += 1
                place = traceback.extract_tb(error.__traceback__)[-1][:2]
                if place not in faults:
                    faults.add(place)
                    print(f"{name} {current.value}:", *traceback.format_exception(error, limit=-8), file=sys.stderr)
            signal.setitimer(signal.ITIMER_PROF, 0)
            slowest = max(slowest, time.process_time() - began)
    counts = ", ".join(f"{outcomes[kind]:,} {kind}" for kind in ("read", "refused", "faults"))
    print(f"{name}: {counts}; the slowest took {slowest:.2f} s", flush=True)
    sys.exit(min(len(faults), 100))


def is_sound(name, numbers, seed):
    """Compiled code cannot be interrupted, so a crash or a hang in it is seen from outside."""
    context = multiprocessing.get_context("fork")
    current = context.Value("q", -1, lock=False)
    process = context.Process(target=run_target, args=(name, numbers, seed, current))
    process.start()
    seen = None
    while process.is_alive() and (current.value != seen or seen < 0):
        seen = current.value
        process.join(20 * CPU_SECONDS)
    process.kill()
    process.join()
    if process.exitcode < 0:
        print(f"{name} {current.value}: crashed or hung (signal {-process.exitcode})", file=sys.stderr)
    return not process.exitcode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000, help="mutations, shared among the targets")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=list(TARGETS))
    options = parser.parse_args()
    whole = sum(TARGETS[name][0] for name in options.only)
    counts = {name: -(-options.count * TARGETS[name][0] // whole) for name in options.only}
    sound = [is_sound(name, range(options.first, options.first + n), options.seed) for name, n in counts.items()]
    sys.exit(not all(sound))


if __name__ == "__main__":
    main()
