"""A random network in DINOv2's format, and the textbook way to run one."""

import cv2
import numpy as np
from PIL import Image
from scipy.special import erf, softmax

from imgsweep.features.dino import folding
from imgsweep.features.dino.layout import PARTS

SIDE = 5  # of its table of positions


def checkpoint(*, channels=384, layers=4, hidden=32, seed=0):
    """With the default `channels`, its rows are as wide as those of `model=small`."""
    random = np.random.default_rng(seed)
    arrays = {
        "embeddings.cls_token": random.normal(size=(1, 1, channels)),
        "embeddings.position_embeddings": random.normal(size=(1, 1 + SIDE**2, channels)),
    }

    def linear(name, *shape):
        arrays[f"{name}.weight"] = random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        arrays[f"{name}.bias"] = random.normal(size=shape[0]) / 4

    def norm(name):
        arrays[f"{name}.weight"] = random.uniform(0.3, 2, channels)
        arrays[f"{name}.bias"] = random.normal(size=channels) / 4

    linear("embeddings.patch_embeddings.projection", channels, 3, 14, 14)
    norm("layernorm")
    for layer in (f"encoder.layer.{number}" for number in range(layers)):
        for name in ("attention.query", "attention.key", "attention.value", "output.dense"):
            linear(f"{layer}.attention.{name}", channels, channels)
        linear(f"{layer}.mlp.fc1", hidden, channels)
        linear(f"{layer}.mlp.fc2", channels, hidden)
        for half in "12":
            norm(f"{layer}.norm{half}")
            arrays[f"{layer}.layer_scale{half}.lambda1"] = random.uniform(-1, 1, channels)
    return {name: array.astype(np.float32) for name, array in arrays.items()}


def weights(**keys):
    """To stand in for what `dino.weights` returns."""
    return folding.folded(checkpoint(**keys))


def pixels(image, rows, columns):
    """(3, height, width), as the network takes them for so many patches."""
    picture = Image.fromarray(image.squeeze(2) if image.shape[2] == 1 else image).convert("RGB")
    resized = np.asarray(picture.resize((14 * columns, 14 * rows), Image.Resampling.BICUBIC))
    return ((resized / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)


def standardised(tokens):
    return (tokens - tokens.mean(axis=1, keepdims=True)) / np.sqrt(tokens.var(axis=1, keepdims=True) + 1e-6)


def states(arrays, planes):
    """The tokens before each layer and after the last, which alone are normalised. In float64, with nothing folded."""

    def linear(name, x):
        return x @ arrays[f"{name}.weight"].reshape(len(arrays[f"{name}.bias"]), -1).T + arrays[f"{name}.bias"]

    def norm(name, x):
        return standardised(x) * arrays[f"{name}.weight"] + arrays[f"{name}.bias"]

    rows, columns = planes.shape[1] // 14, planes.shape[2] // 14
    patches = np.array(
        [planes[:, 14 * y : 14 * y + 14, 14 * x : 14 * x + 14].ravel() for y, x in np.ndindex(rows, columns)]
    )
    positions = arrays["embeddings.position_embeddings"][0]
    tables = positions[1:].T.reshape(-1, SIDE, SIDE)
    places = np.array([cv2.resize(table, (columns, rows), interpolation=cv2.INTER_CUBIC).ravel() for table in tables]).T
    first = arrays["embeddings.cls_token"][0] + positions[0]
    found = [np.vstack([first, linear("embeddings.patch_embeddings.projection", patches) + places])]
    while f"{(layer := f'encoder.layer.{len(found) - 1}')}.norm1.bias" in arrays:
        x = found[-1]
        normal = norm(f"{layer}.norm1", x)
        projections = [linear(f"{layer}.attention.attention.{name}", normal) for name in ("query", "key", "value")]
        heads = zip(*(np.hsplit(projection, x.shape[1] // 64) for projection in projections), strict=True)
        attended = np.hstack([softmax(query @ key.T / 8, axis=1) @ value for query, key, value in heads])
        x = x + linear(f"{layer}.attention.output.dense", attended) * arrays[f"{layer}.layer_scale1.lambda1"]
        hidden = linear(f"{layer}.mlp.fc1", norm(f"{layer}.norm2", x))
        hidden *= (1 + erf(hidden / np.sqrt(2))) / 2
        found.append(x + linear(f"{layer}.mlp.fc2", hidden) * arrays[f"{layer}.layer_scale2.lambda1"])
    return [*found[:-1], norm("layernorm", found[-1])]


def row(found):
    """The row for what `states` returns."""
    vectors = []
    for part in PARTS:
        tokens = found[-1] if part.depth == 1 else standardised(found[round(part.depth * (len(found) - 1))])
        vector = {"class": tokens[0], "mean": tokens[1:].mean(axis=0), "max": tokens[1:].max(axis=0)}[part.pool]
        vectors.append(vector / np.linalg.norm(vector) * part.length)
    return np.concatenate(vectors)
