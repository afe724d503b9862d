"""Saves the distance between every two images of a folder by each of imagededup's methods: FOLDER OUT.npz.

It runs in an environment of its own. The network is imagededup's default, MobileNetV3-Small, with timm's weights.
"""

import sys
from pathlib import Path

import numpy as np
import timm
import torch
from imagededup.methods import CNN, AHash, DHash, PHash, WHash
from imagededup.utils import CustomModel
from imagededup.utils.models import MobilenetV3


class Pooled(torch.nn.Module):
    """Cut where imagededup cuts its own: after the average of the last convolution."""

    def __init__(self):
        super().__init__()
        self.network = timm.create_model("mobilenetv3_small_100.lamb_in1k", pretrained=True).eval()

    @torch.no_grad()
    def forward(self, images):
        return self.network.forward_features(images).mean(dim=(2, 3))


if __name__ == "__main__":
    files, distances = sorted(Path(sys.argv[1]).rglob("*.jpg")), {}
    for method in (PHash, DHash, WHash, AHash):
        hasher = method(verbose=False)
        hashes = np.array([int(hasher.encode_image(file), 16) for file in files], np.uint64)
        distances[method.__name__] = np.bitwise_count(hashes[:, np.newaxis] ^ hashes)
    network = CNN(verbose=False, model_config=CustomModel("mobilenet", Pooled(), MobilenetV3.transform))
    vectors = np.concatenate([network.encode_image(file) for file in files])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    np.savez(sys.argv[2], CNN=1 - vectors @ vectors.T, **distances)
