"""Graphs on a picture, their leading eigenvectors, and the regions that those give."""

import warnings

import cv2
import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import eigsh
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from imgsweep.explore.superpixels import borders, region_means

NEIGHBOURS = 30
POSITION = 20.0  # the difference in RGB that weighs as much as crossing the picture; it orders pixels of one colour

ROUGHNESS = 8.0  # the weight of texture beside colour
BARRIER = 2.0  # affinity falls by e over a path of so many average steps
LOOKALIKE = 0.1  # the weight of likeness between superpixels, whatever lies between them
LOOKALIKE_COLOUR, LOOKALIKE_REACH = 10.0, 0.3  # its standard deviations, in Lab and in sides of the picture
FLOOR = 0.01  # of the mean affinity, added to all so that cutting off a speck is never free

STARTS, ROUNDS = 8, 20  # of k-means


def pixel_eigenvectors(rgb: np.ndarray, count: int, *, seed: int) -> np.ndarray:
    """(pixels, count): the smoothest eigenvectors of the nearest-neighbour graph of a small picture's colours."""
    size = rgb.size // 3
    points = np.dstack([rgb, *(np.indices(rgb.shape[:2]) * POSITION / max(rgb.shape[:2]))]).reshape(size, 5)
    each = max(min(NEIGHBOURS, size // 4), 2)
    _, found = KDTree(points).query(points, each)
    graph = sparse.csr_array((np.ones(found.size), found.ravel(), np.arange(size + 1) * each), shape=(size, size))
    graph = graph + graph.T
    balance = sparse.diags_array(graph.sum(axis=1) ** -0.5)
    laplacian = (sparse.eye_array(size) - balance @ graph @ balance).tocsc()
    if size <= 4 * count:  # too small for Lanczos
        return linalg.eigh(laplacian.toarray())[1][:, :count]
    values, vectors = eigsh(laplacian, count, sigma=-1e-4, tol=1e-8, rng=seed)
    return vectors[:, np.argsort(values)]


def superpixel_affinity(lab: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much each pair of superpixels belongs together (n, n), and their sizes. Every label below n must be used.

    Two belong together when some path joins them without crossing a strong edge, so that a shaded wall stays whole.
    """
    count = int(labels.max()) + 1
    colour = lab * np.array([100 / 255, 2, 2], np.float32)  # shadows change lightness, so chroma counts double
    slope = np.hypot(*(cv2.Sobel(colour[..., 0], -1, dx, 1 - dx, ksize=1) for dx in (0, 1)))
    slope[borders(labels, 3)] = 0  # an outline is not texture
    place = np.indices(labels.shape) / np.sqrt(labels.size)
    means, sizes = region_means(labels, np.dstack([colour, ROUGHNESS * np.sqrt(slope), *place]), count)
    unlike, apart = (cdist(part, part, "sqeuclidean") for part in (means[:, :4], means[:, 4:]))

    touching = np.zeros((count, count), bool)
    touching[labels[1:], labels[:-1]] = touching[labels[:, 1:], labels[:, :-1]] = True
    np.fill_diagonal(touching, False)
    pairs = np.nonzero(touching | touching.T)
    average_step = max(np.sqrt(unlike[pairs]).mean(), 1)
    paths = dijkstra(sparse.csr_array((unlike[pairs] / average_step**2 + 1e-6, pairs), shape=touching.shape))

    affinity = np.exp(-paths / BARRIER - apart / 2)
    affinity += LOOKALIKE * np.exp(-(unlike / LOOKALIKE_COLOUR**2 + apart / LOOKALIKE_REACH**2) / 2)
    np.fill_diagonal(affinity, 0)
    return (affinity + FLOOR * affinity.mean() + 1e-12) * np.outer(sizes, sizes), sizes


def cut_eigenvectors(affinity: np.ndarray, count: int) -> np.ndarray:
    """(n, at most count): the relaxed normalised cuts, cheapest first, each scaled up by how cheap it is."""
    balance = affinity.sum(axis=1) ** -0.5
    laplacian = np.eye(len(affinity)) - balance[:, None] * affinity * balance
    values, vectors = linalg.eigh(laplacian, subset_by_index=(1, min(count, len(affinity) - 1)))
    return vectors * (1 - values) / np.sqrt(values)  # a cut through a uniform area costs nearly 1, and so fades


def cluster(vectors: np.ndarray, weights: np.ndarray, k: int, *, seed: int) -> np.ndarray:
    """Weighted k-means on the directions of the rows: a label below k for each."""
    kmeans = KMeans(min(k, len(vectors)), n_init=STARTS, max_iter=ROUNDS, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer directions than k
        return kmeans.fit_predict(normalize(vectors), sample_weight=weights)
