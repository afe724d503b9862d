"""Sweeps small images that lie in S3, one object each, through Celery. It needs SeaweedFS's `weed` on the path.

python -m benchmarks.million [--count 1000000] [--folder DIR]

With --folder, the server's files stay there, and the next run does not upload the images again.
"""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

SIDE, COARSE_SIDE, CLASSES = 28, 7, 10
ROUND_IMAGES = 10_000
GRID = ["--feature", "pixels", "--model", "gaussian"]
TEMPLATES = np.random.default_rng(0).normal(0, 36, (CLASSES, COARSE_SIDE, COARSE_SIDE))


def picture(number):
    """A PNG of light blobs on black, which lean towards those of its class. Like a digit, it has no points."""
    blobs = np.random.default_rng(number + 1).normal(TEMPLATES[number % CLASSES], 120)
    pixels = cv2.resize(blobs - 30, (SIDE, SIDE)).clip(0, 255).astype(np.uint8)
    return cv2.imencode(".png", pixels)[1].tobytes()


def upload(cluster, prefix, count):
    """It goes on from where it was stopped."""
    bucket, record = cluster.bucket(prefix), cluster.folder / f"{prefix}.uploaded"
    with ThreadPoolExecutor(16) as pool:
        for start in range(int(record.read_text()) if record.exists() else 0, count, ROUND_IMAGES):
            numbers = range(start, min(start + ROUND_IMAGES, count))
            names = [f"class-{number % CLASSES}/{number}.png" for number in numbers]
            list(pool.map(bucket.put, names, list(map(picture, numbers))))
            record.write_text(str(numbers.stop))
