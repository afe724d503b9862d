"""Quantisation beside libimagequant, and segmentation beside scikit-learn: `python -m benchmarks.explore`.

Functions are timed on decoded pictures, on one thread, after a first call that loads their code.
"""

import time

import imagequant
import numpy as np
from PIL import Image
from sklearn.cluster import SpectralClustering
from threadpoolctl import threadpool_limits

from benchmarks.__main__ import inputs_from, options
from imgsweep import explore

KS = (64, 32, 16, 4)


def clocked(function, *args, **keys):
    started = time.process_time()
    return function(*args, **keys), time.process_time() - started


def psnr(picture, other):
    return 10 * np.log10(255**2 / np.square(np.float64(picture) - np.float64(other)).mean())


def quantisation(title, paths):
    gains, over_random, ours, theirs = [], [], 0, 0
    for picture in (Image.open(path).convert("RGB") for path in paths):
        pixels, rgba = np.asarray(picture), picture.convert("RGBA")
        found, seconds = clocked(explore.quantize, pixels, KS)
        ours += seconds
        for k in KS:
            other, seconds = clocked(imagequant.quantize_pil_image, rgba, dithering_level=0.0, max_colors=k)
            theirs += seconds
            own = psnr(pixels, found.kmeans[k].palette[found.kmeans[k].indices])
            gains.append(own - psnr(pixels, other.convert("RGB")))
            over_random.append(own - found.random[k].psnr)
    print(
        f"{title}: {np.mean(gains):+.2f} dB on libimagequant on average and {min(gains):+.2f} at worst, in "
        f"{ours / theirs:.2f} of its time; at least {min(over_random):+.2f} dB on random colours"
    )


def segmentation(folder):
    scores, ours, theirs = [], 0, 0
    for path in sorted((folder / "images").iterdir()):
        picture = Image.open(path).convert("RGB")
        masks = [np.asarray(Image.open(mask)) for mask in (folder / "masks").glob(f"{path.stem}_*")]
        small = np.asarray(picture.resize((100, 100))).reshape(-1, 3).astype(float)
        scores.append([])
        for k in (2, 5):  # one k a call, as the peer shares nothing
            maps, seconds = clocked(explore.segment, np.asarray(picture), [k], method="ncut")
            scores[-1].append(explore.adjusted_rand(maps[k], masks))
            peer = SpectralClustering(k, affinity="nearest_neighbors", n_neighbors=100, random_state=0)
            ours, theirs = ours + seconds, theirs + clocked(peer.fit, small)[1]
    two, five = np.mean(scores, axis=0)
    print(f"ncut: adjusted Rand index {two:.3f} at k=2, {five:.3f} at k=5; {theirs / ours:.0f}x SpectralClustering")


if __name__ == "__main__":
    inputs = inputs_from(options(__doc__).parse_args())
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    explore.quantize(noise, KS)
    explore.segment(noise, [2])
    with threadpool_limits(1):
        for picture in sorted(inputs.path("pictures").glob("*.png")):
            quantisation(picture.name, [picture])
        quantisation("40 Corel photos", sorted(inputs.path("corel1k").glob("*/*.jpg"))[13::25])
        segmentation(inputs.path("bsds"))
