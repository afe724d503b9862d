"""Generated images of each kind of relative, and of strangers that share a background, a fixture or a watermark."""

import cv2
import numpy as np

_SCENE_SIDE = 384  # scenes are drawn up to this large, and then reduced


def scene(random, width, height=None):
    """Overlapping shapes of every size in colours of its own, under a grain: float32 RGB from 0 to 255."""
    height = height or width
    side = min(width, height)
    tint = random.uniform(70, 180, 3)
    canvas = np.full((height, width, 3), tint, np.float32)
    radii = side * 0.012 / random.uniform(0.002, 1, 500 * width * height // side**2) ** 0.55
    for radius in np.sort(radii)[::-1]:
        centre = random.uniform(0, (width, height))
        corners = centre + random.normal(0, radius, (6, 2))
        colour = tint + random.normal(0, 35) + random.normal(0, 15, 3)
        cv2.fillConvexPoly(canvas, cv2.convexHull(corners.astype(np.int32)), colour.tolist())
    for cells in (12, 48, 128):
        grain = random.normal(0, 7, (cells * height // side, cells * width // side)).astype(np.float32)
        canvas += cv2.resize(grain, (width, height), interpolation=cv2.INTER_CUBIC)[..., np.newaxis]
    return canvas


def view(picture, side, *, centre=(0.5, 0.5), span=1.0, degrees=0.0):
    """A square around `centre` that is `span` wide, both in units of the picture's height."""
    height = len(picture)
    wide = max(round(span * height), side)
    middle = (wide - 1) / 2
    move = cv2.getRotationMatrix2D((middle, middle), degrees, span * height / wide)
    move[:, 2] += np.multiply(centre, height) - 0.5 - middle
    cut = cv2.warpAffine(picture, move, (wide, wide), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.resize(cut, (side, side), interpolation=cv2.INTER_AREA)


def _laid_on(background, thing, centre, radius):
    """The picture with a disc of another laid on it."""
    side = len(background)
    moved = np.roll(thing, np.rint(np.multiply(centre, side)).astype(int)[::-1], axis=(0, 1))
    y, x = np.ogrid[:side, :side]
    inside = np.hypot(x / side - centre[0], y / side - centre[1]) < radius
    return np.where(inside[..., np.newaxis], moved, background)


def _repeats(random, size, side, each):
    picture = scene(random, size)
    for _ in range(each):
        yield view(picture, side, centre=random.normal(0.5, 0.015, 2), span=0.85, degrees=random.normal(0, 1.5))


def _exposures(random, size, side, each):
    picture = scene(random, size).clip(0, 255) / 255
    for gain in np.geomspace(0.45, 1.4, each):
        shot = view(picture, side, centre=random.normal(0.5, 0.005, 2), span=0.9)
        yield 255 * gain * shot ** random.uniform(0.8, 1.25)


def _flips(random, size, side, each):
    image = view(scene(random, size), side)
    poses = [image, image[:, ::-1], image[::-1], image[::-1, ::-1]]
    poses += [pose.swapaxes(0, 1) for pose in poses]
    return [poses[number % 8] for number in range(each)]


def _turns(random, size, side, each):
    picture = scene(random, size)
    for number in range(each):
        yield view(picture, side, span=0.8, degrees=90 * number + random.uniform(-20, 20))


def _crops(random, size, side, each):
    picture = scene(random, size)
    for span in [1, *random.uniform(0.7, 0.9, each - 1)]:
        yield view(picture, side, centre=random.uniform(span / 2, 1 - span / 2, 2), span=span)


def _tiles(random, size, side, each):
    """Two rows of tiles, each of which shares half its area with its neighbours."""
    columns = (each + 1) // 2
    picture = scene(random, size * (columns + 1) // 2, size * 3 // 2)
    for number in range(each):
        yield view(picture, side, centre=((1 + number // 2) / 3, (1 + number % 2) / 3), span=2 / 3)


def _fixed_camera(random, size, side, each):
    background, thing = scene(random, size), scene(random, size)
    for centre in np.linspace(*random.uniform(0.15, 0.85, (2, 2)), each):
        yield view(_laid_on(background, thing, centre, 0.15), side)


def _panning_camera(random, size, side, each):
    picture = scene(random, round(size * (1 + 0.15 * each)), size)
    for number in range(each):
        yield view(picture, side, centre=(0.5 + 0.15 * number, random.normal(0.5, 0.01)), span=0.9)


_SHOTS = {
    "repeats": _repeats,
    "exposures": _exposures,
    "flips": _flips,
    "turns": _turns,
    "crops": _crops,
    "tiles": _tiles,
    "fixed_camera": _fixed_camera,
    "panning_camera": _panning_camera,
}
KINDS = tuple(_SHOTS)
SHARED = ("background", "fixture", "watermark")


def related_images(kind, specimens, each, side, seed):
    """`each` RGB images of so many specimens, and the specimen that each image shows."""
    random, size = np.random.default_rng(seed), min(max(4 * side, 128), max(_SCENE_SIDE, side))
    images = [_shot(random, image) for _ in range(specimens) for image in _SHOTS[kind](random, size, side, each)]
    return images, np.arange(specimens).repeat(each)


def images_sharing(shared, specimens, each, side, seed):
    """The same for specimens that have only one of `SHARED` in common. Each is shot under `each` exposures."""
    random, size = np.random.default_rng(seed), max(2 * side, 128)
    common, images = scene(random, size), []
    for _ in range(specimens):
        own = scene(random, size)
        if shared == "background":
            picture = _laid_on(common, own, random.uniform(0.25, 0.75, 2), 0.2)
        elif shared == "fixture":
            picture = _laid_on(common, own, (0.5, 0.5), 0.3)
        else:
            picture = own.clip(0, 255).astype(np.uint8)
            for line, text in enumerate(("(c) STOCK", "photo 2027")):
                place = (size // 16, size * (5 + 2 * line) // 8)
                cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, size / 200, (255,) * 3, size // 64)
        images += [_shot(random, gain * view(picture, side)) for gain in np.geomspace(1, 0.7, each)]
    return images, np.arange(specimens).repeat(each)


def _shot(random, image):
    return (image + random.normal(0, 2, image.shape)).clip(0, 255).round().astype(np.uint8)
