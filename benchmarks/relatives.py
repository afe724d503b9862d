"""The search for relatives: what it finds, what else it joins, and how its cost grows.

python -m benchmarks.relatives found --data DATA [--imagededup PYTHON]
python -m benchmarks.relatives joined --data DATA [--pictures FOLDER]
python -m benchmarks.relatives growth 10000 100000
"""

import argparse
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from benchmarks.timing import timed
from imgsweep.dataset.components import connect
from imgsweep.dataset.specimens import sets_of
from imgsweep.reading.sources import open_dataset
from imgsweep_orchestrator.engine.session import run_plan
from imgsweep_orchestrator.plan.images import survey_images
from imgsweep_orchestrator.plan.relatives import find_relatives
from imgsweep_orchestrator.settings import Resources
from tests.dataset.relatives.searching import pairs_in, share_found, with_strangers
from tests.making import decode


def relatives_in(dataset):
    return _from_nothing(lambda on: find_relatives(on, survey_images(on, dataset, sketch=True)).relative_of)


def _from_nothing(plan):
    with TemporaryDirectory() as store:
        return run_plan(plan, Resources(jobs=1, store=store, quiet=True), title="relatives")


def with_cpu_seconds(function, *args):
    """Its result, and the time that this process and its children computed."""
    before = sum(os.times()[:4])
    return function(*args), sum(os.times()[:4]) - before


def cropped(image, random, across, down):
    left, top = random.uniform(0, 1 - across), random.uniform(0, 1 - down)
    return image.crop(np.rint(np.multiply((left, top, left + across, top + down), image.size * 2)).tolist())


def turned(image, random, most=20):
    return image.rotate(random.uniform(-most, most), Image.Resampling.BILINEAR)


def relit(image, random):
    return ImageEnhance.Brightness(image).enhance(random.choice([0.7, 1.3]))


def one_change(image, random):
    changes = [
        lambda: ImageOps.mirror(image),
        lambda: image.transpose(Image.Transpose.ROTATE_90),
        lambda: turned(image, random),
        lambda: cropped(image, random, 0.7, 0.7),
        lambda: relit(image, random),
    ]
    return changes[random.integers(len(changes))]()


def many_changes(image, random):
    stretched = cropped(image, random, *random.uniform(0.7, 1, 2)).resize(image.size)
    changed = relit(turned(ImageOps.mirror(stretched), random, 30), random)
    return changed.filter(ImageFilter.GaussianBlur(random.uniform(0, image.width / 250)))


def found(args):
    """300 Corel photos, each with three altered copies."""
    photos = [Image.fromarray(decode(file.read())) for file in open_dataset(args.data / "corel1k").images[::3][:300]]
    specimens = np.arange(len(photos)).repeat(4)
    for side, change in ((None, one_change), (None, many_changes), (32, one_change), (32, many_changes)):
        random = np.random.default_rng(0)
        with TemporaryDirectory() as folder:
            for number, photo in enumerate(photos):
                (home := Path(folder, f"{number // 150}")).mkdir(exist_ok=True)
                for copy, image in enumerate([photo, *(change(photo, random) for _ in range(3))]):
                    small = image.resize((side, side), Image.Resampling.BOX) if side else image
                    small.save(home / f"{4 * number + copy:04}.jpg", quality=85)
            results = {"imgsweep": relatives_in(open_dataset(folder))}
            if args.imagededup:
                results |= _by_imagededup(args.imagededup, folder, specimens, results["imgsweep"])
        print(f"{change.__name__}, {f'{side}x{side}' if side else 'full size'}")
        for name, sets in results.items():
            strangers = pairs_in(sets) - pairs_in(sets, specimens)
            print(f"  {name:28} {share_found(sets, specimens):6.1%} of related pairs, {strangers:,} of strangers")


def _by_imagededup(python, folder, specimens, ours):
    """Each method's sets at its default limit, and at the loosest that joins no more strangers than we do."""
    script, results = Path(__file__).with_name("imagededup_distances.py"), {}
    with TemporaryDirectory() as scratch:
        subprocess.run([python, "-P", script, folder, f"{scratch}/distances.npz"], check=True, capture_output=True)
        methods = dict(np.load(f"{scratch}/distances.npz"))
    allowed = pairs_in(ours) - pairs_in(ours, specimens)
    for name, distances in methods.items():
        default, limits = (0.1, np.arange(0, 0.5, 0.0025)) if name == "CNN" else (10, np.arange(25))
        results[f"{name}, default"] = connect(len(ours), *np.nonzero(distances <= default))
        for limit in limits:
            sets = connect(len(ours), *np.nonzero(distances <= limit))
            if pairs_in(sets) - pairs_in(sets, specimens) > allowed:
                break
            results[f"{name}, best limit"] = sets
    return results


def joined(args):
    for name in ("tile/by-tile.csv", "corel1k", "trashnet", "leaf", "orl", "cifar/cifar-small.zip", "mnist"):
        dataset = open_dataset(args.data / name)
        sets, spent = with_cpu_seconds(relatives_in, dataset)
        spent -= with_cpu_seconds(_from_nothing, partial(survey_images, dataset=dataset))[1]
        sizes = np.bincount(sets)
        print(f"{name}: {(sizes[sets] > 1).mean():.1%} joined, at most {sizes.max()} in a set;", end=" ")
        print(f"{1000 * spent / len(sets):.3f} ms of CPU an image beyond decoding", flush=True)
        if dataset.groups is not None:
            print(f"  {share_found(sets, dataset.groups):.1%} of the pairs within its groups are found;", end=" ")
            print(f"{with_strangers(sets, dataset.groups).mean():.1%} of the images are with another group")
        if args.pictures and sizes.max() > 1:
            _sample_of(dataset, sets).save(args.pictures / f"{name.split('/')[0]}.png")


def _sample_of(dataset, sets, side=96):
    """Up to four images of each of 36 sets."""
    all_sets, sheet = sets_of(sets), Image.new("RGB", (13 * side, 12 * side), "grey")
    for place, index in enumerate(np.random.default_rng(0).permutation(len(all_sets))[:36]):
        for column, row in enumerate(all_sets[index][:4]):
            image = Image.fromarray(decode(dataset.images[row].read()).squeeze()).resize((side - 2, side - 2))
            sheet.paste(image, (round(side * (4.5 * (place % 3) + column)), side * (place // 3)))
    return sheet


def growth(args):
    """Generated photos of 192x160. Every fifth is an altered copy, of one anywhere before it."""
    for count in args.counts:
        with TemporaryDirectory() as folder:
            random, specimens = np.random.default_rng(0), np.arange(count)
            for row in range(count):
                if row % 5 == 4:
                    specimens[row] = 5 * random.integers(row // 5 + 1)
                image = _generated(specimens[row])
                (home := Path(folder, f"{2 * row // count}")).mkdir(exist_ok=True)
                (one_change(image, random) if row % 5 == 4 else image).save(home / f"{row:06}.jpg")
            timing = timed([sys.executable, "-m", "benchmarks.relatives", "search", folder])
        sets, spent = json.loads(timing.output)
        print(f"{count:,}: {spent:.1f} s of CPU with decoding; {timing}")
        print(f"  {share_found(sets, specimens):.2%} of related pairs,", end=" ")
        print(f"{pairs_in(sets) - pairs_in(sets, specimens)} of strangers", flush=True)


def _generated(seed):
    """Patches with sharp edges, and a grain."""
    random = np.random.default_rng(seed)
    layers = [
        cv2.resize(random.integers(0, 256, (cells, cells, 3), np.uint8), (192, 160), interpolation=cv2.INTER_CUBIC)
        for cells in (5, 14, 60)
    ]
    return Image.fromarray(layers[0] // 2 + (layers[1] >> 7) * 50 + layers[2] // 4)


def search(args):
    """In a process of its own, so that `growth` sees its memory alone."""
    sets, spent = with_cpu_seconds(relatives_in, open_dataset(args.folder))
    print(json.dumps([sets.tolist(), spent]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parsers = {command: commands.add_parser(command.__name__) for command in (found, joined, growth, search)}
    for command, own in parsers.items():
        own.set_defaults(command=command)
    for command in (found, joined):
        parsers[command].add_argument("--data", type=Path, required=True, help="the folder of real data sets")
    parsers[found].add_argument("--imagededup", help="a Python that has imagededup and timm")
    parsers[joined].add_argument("--pictures", type=Path, help="a folder for a sample of each data set's sets")
    parsers[growth].add_argument("counts", type=int, nargs="+")
    parsers[search].add_argument("folder", type=Path)
    args = parser.parse_args()
    args.command(args)
