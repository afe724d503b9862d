"""From a DINOv2 checkpoint to the few, small arrays that the graph needs.

Every constant factor is folded into the linear map beside it. A map NAME, y = x W + b, is then stored as
`NAME.weight` (integers), `NAME.scale` (one a column) and `NAME.bias`.
"""

import math

import numpy as np

from imgsweep.matrix import Arrays

HEAD = 64  # the width of one head of attention
PIXEL_MEAN = np.array([0.485, 0.456, 0.406]) * 255
PIXEL_DEVIATION = np.array([0.229, 0.224, 0.225]) * 255
# Without VNNI, x86 adds two products of a byte and a weight in 16 bits. With 7-bit weights that cannot overflow.
LARGEST_WEIGHT = 63

Linear = tuple[np.ndarray, np.ndarray]  # W (inputs, outputs) and b, in float64 so that no machine's rounding shows


def folded(checkpoint: Arrays) -> dict[str, np.ndarray]:
    arrays = _embedding(checkpoint)
    for layer in range(sum(name.endswith("norm1.weight") for name in checkpoint)):
        prefix = f"encoder.layer.{layer}."
        own = {name.removeprefix(prefix): array for name, array in checkpoint.items() if name.startswith(prefix)}
        arrays |= _named(str(layer), _layer(own))
    arrays |= {"last.gain": checkpoint["layernorm.weight"], "last.bias": checkpoint["layernorm.bias"]}
    return {
        name: np.ascontiguousarray(array, np.int8 if array.dtype == np.int8 else np.float32)
        for name, array in arrays.items()
    }


def _embedding(checkpoint: Arrays) -> dict[str, np.ndarray]:
    """The map from a patch's bytes, in the order (row, column, channel), and what is added at each place."""
    kernels = checkpoint["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0)
    weight = kernels / PIXEL_DEVIATION[:, None]
    bias = checkpoint["embeddings.patch_embeddings.projection.bias"] - (PIXEL_MEAN @ weight).sum(axis=(0, 1))
    positions = checkpoint["embeddings.position_embeddings"][0]
    side = math.isqrt(len(positions) - 1)
    return {
        "patches": weight.reshape(-1, len(bias)),
        "positions": (positions[1:] + bias).T.reshape(1, -1, side, side),
        "class": checkpoint["embeddings.cls_token"][0] + positions[0],
    }


def _layer(own: Arrays) -> dict[str, np.ndarray]:
    def linear(name: str, factor: np.ndarray | float = 1.0) -> Linear:
        return own[f"{name}.weight"].T.astype(np.float64) * factor, own[f"{name}.bias"].astype(np.float64) * factor

    projections = [
        linear("attention.attention.query", HEAD**-0.5),
        linear("attention.attention.key"),
        linear("attention.attention.value"),
    ]
    weights, biases = zip(*projections, strict=True)
    return {
        **_named(
            "attend", _after_norm((np.hstack(weights), np.hstack(biases)), own["norm1.weight"], own["norm1.bias"])
        ),
        **_named("mix", _quantised(linear("attention.output.dense", own["layer_scale1.lambda1"]))),
        **_named("widen", _after_norm(linear("mlp.fc1"), own["norm2.weight"], own["norm2.bias"])),
        **_named("narrow", _quantised(linear("mlp.fc2", own["layer_scale2.lambda1"]))),
    }


def _after_norm(linear: Linear, gain: np.ndarray, shift: np.ndarray) -> dict[str, np.ndarray]:
    """A map with the gain and shift of the normalisation before it.

    The inputs are rounded as well as the weights, so the two share each channel's magnitude evenly.
    """
    weight, bias = linear
    whole = weight * gain[:, None]
    share = np.sqrt(np.sqrt(np.mean(whole**2, axis=1)) + 1e-9)
    return {"gain": share, **_quantised((whole / share[:, None], bias + shift @ weight))}


def _quantised(linear: Linear) -> dict[str, np.ndarray]:
    weight, bias = linear
    scale = np.maximum(abs(weight).max(axis=0), 1e-12) / LARGEST_WEIGHT
    return {"weight": np.rint(weight / scale).astype(np.int8), "scale": scale, "bias": bias}


def _named(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}
