"""Quantisation beside libimagequant, and segmentation beside scikit-learn: `python -m benchmarks.explore`.

Functions are timed on decoded pictures, on one thread, after a first call that loads their code.
"""

import time

import imagequant
import numpy as np
from PIL import Image
from sklearn.cluster import KMeans, SpectralClustering
from threadpoolctl import threadpool_limits

from benchmarks.__main__ import inputs_from, options
from imgsweep import explore
from imgsweep.explore import colours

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


def palettes(path):
    """Our k-means beside scikit-learn's, with the same points, starts and rounds."""
    pixels = np.asarray(Image.open(path).convert("RGB")).reshape(-1, 3)
    boxes = colours.ColourBoxes.of(pixels)

    def peer(k):
        fine = boxes.merged(colours.FINE_BOXES)
        coarse = fine.merged(colours.COARSE_BOXES)
        start = KMeans(k, n_init=colours.start_count(k), max_iter=50, tol=1e-3, random_state=0)
        start.fit(coarse.means.T, sample_weight=coarse.counts)
        finish = KMeans(k, init=start.cluster_centers_, max_iter=20, tol=1e-3)
        return finish.fit(fine.means.T, sample_weight=fine.counts).cluster_centers_.round()

    ours, our_seconds = clocked(colours.kmeans_palettes, boxes, KS, seed=0)
    theirs, their_seconds = clocked(list, map(peer, KS))
    gain = 10 * np.log10(colours.map_pixels(pixels, theirs)[1] / colours.map_pixels(pixels, ours)[1]).mean()
    print(f"{path.name}: {gain:+.2f} dB on scikit-learn's KMeans, in {our_seconds / their_seconds:.2f} of its time")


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
            palettes(picture)
        quantisation("40 Corel photos", sorted(inputs.path("corel1k").glob("*/*.jpg"))[13::25])
        segmentation(inputs.path("bsds"))
