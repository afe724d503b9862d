"""The features that a sweep tries when none is asked for."""

from imgsweep.dataset.look import Look

THUMBNAIL_PIXELS = 64 * 64  # images so small are usually cropped and centred, and have little texture
MANY_IMAGES = 15_000  # from here on, each feature costs minutes
SMALLEST_FOR_NETWORK = 20  # pixels a side: it learnt from photos, and sees little in less
CHARACTERS = "hog deskew=true rescale=true"


def default_features(look: Look) -> list[str]:
    """SPECs, the most promising first."""
    if look.ready:
        return ["values scale=standard", "values"]
    area = look.width * look.height
    with_pixels = "hog+pixels pixels.sqrt=true" + (" pixels.size=32" if area > 32 * 32 else "")
    if area <= THUMBNAIL_PIXELS and look.colour:
        specs = ["color+lbp+hog", "color+hog", "color+lbp", CHARACTERS, with_pixels]
    elif area <= THUMBNAIL_PIXELS:
        specs = [CHARACTERS, with_pixels, "hog", "lbp+hog", "color+lbp lbp.invariant=true", "pixels"]
    elif look.colour:
        specs = ["color+lbp+hog", "color+lbp lbp.invariant=true", "color+lbp", "lbp+hog", "color", "hog"]
    else:
        specs = ["lbp+hog lbp.invariant=true", "color+lbp+hog", "lbp+hog", "lbp", "color+lbp", with_pixels]
    return specs[:2] if look.count >= MANY_IMAGES else specs


def default_networks(look: Look, *, any_size: bool = False) -> list[str]:
    """SPECs, the best first and the quickest last. The first that a sweep has room for is tried."""
    if min(look.width, look.height) < SMALLEST_FOR_NETWORK:
        return []
    sizes = ["dino size=224", "dino size=168", "dino size=140"]
    is_thumbnail = look.width * look.height <= THUMBNAIL_PIXELS  # these gain most by enlarging
    if any_size:
        return [*sizes, "dino size=112"]
    return sizes if is_thumbnail else sizes[1:]
