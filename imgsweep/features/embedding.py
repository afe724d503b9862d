"""What a pretrained network sees. It needs the extra `embed`."""

import re
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import xxhash

from imgsweep.dataset.look import Look
from imgsweep.errors import InputError
from imgsweep.features import imaging
from imgsweep.offline import is_offline
from imgsweep.params import Param, Params

SPARSE = False
PARAMS = {"model": Param(kind=str, default="facebook/dinov2-small")}

FILES = ["*.json", "*.safetensors"]  # neither code nor pickles
MOST_STRETCH = 16  # preprocessing enlarges the short side, which would make a thin strip enormous
OPTIONAL_LIBRARIES = ("timm", "torchvision")  # that Transformers needs for some models only


def settle(params: Params, look: Look) -> Params:
    """Pin a hub model by its commit and a folder by its contents, and try the network."""
    _require_extra()
    model = params["model"]
    if Path(model).expanduser().is_dir():
        folder = Path(model).expanduser().resolve()
        model, revision = str(folder), _digest(folder)
    else:
        revision = _download(model, None).name
    embed = _network(model, revision)
    probe = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    row = embed(probe)
    if not np.array_equal(embed(probe), row, equal_nan=True):
        raise InputError(
            f"model={model!r} cannot be used: it gives other numbers each time for the same image, "
            "as a network does that hides patches at random (ViT-MAE)"
        )
    return {"model": model, "revision": revision, "width": len(row)}


def width(settled: Params) -> int:
    return settled["width"]


def cost(settled: Params) -> float:
    """Nominal seconds of one core for one image: that of a small transformer in float32."""
    return 0.1


def extract(images: np.ndarray, settled: Params) -> np.ndarray:
    _require_extra()
    embed = _network(settled["model"], settled["revision"])
    return np.stack([embed(image) for image in imaging.rgb(imaging.as_bytes(images))])  # a batch would round otherwise


def _require_extra() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise InputError("'embedding' needs PyTorch and Transformers: in imgsweep's folder, pip install '.[embed]'")


def _digest(folder: Path) -> str:
    digest = xxhash.xxh3_128()
    for path in sorted(path for pattern in FILES for path in folder.glob(pattern) if path.is_file()):
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def _download(model: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    disable_progress_bars()  # they would appear on every run, even with nothing to fetch
    try:
        folder = snapshot_download(
            model, revision=revision, allow_patterns=FILES, ignore_patterns="*/*", local_files_only=is_offline()
        )
    except (OSError, ValueError) as error:
        if is_offline():
            raise InputError(
                f"model={model!r} is no folder, and has not been downloaded yet: run once without --offline"
            ) from error
        raise InputError(f"model={model!r} is no folder, and cannot be fetched from Hugging Face: {error}") from error
    return Path(folder)


def _folder(model: str, revision: str) -> Path:
    if not Path(model).is_absolute():
        return _download(model, revision)
    if _digest(Path(model)) != revision:
        raise InputError(f"the network in {model} is missing or has changed: restore that folder, or train again")
    return Path(model)


def _remedy(error: Exception) -> str:
    """Transformers names a missing library only in its message, and not always that of an ImportError."""
    for library in OPTIONAL_LIBRARIES:
        if re.search(f"(requires the|dependencies:) {library}", str(error), re.IGNORECASE):
            return f"it needs the library {library}, which is missing: pip install {library}"
    return f"give an image model with safetensors weights and no code of its own ({error})"


@lru_cache(maxsize=1)
def _network(model: str, revision: str) -> Callable[[np.ndarray], np.ndarray]:
    """A function from one uint8 RGB image to its row."""
    import torch
    import transformers
    from PIL import Image

    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()  # a classifier's unused head is not worth a warning
    folder = _folder(model, revision)
    capabilities = torch.cpu.get_capabilities()
    dtype = torch.bfloat16 if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16") else torch.float32
    try:
        # A configuration can also name kernels to download and run, as its attention, experts or quantisation.
        config = transformers.AutoConfig.from_pretrained(
            folder, trust_remote_code=False, attn_implementation=None, experts_implementation=None
        )
        config = getattr(config, "vision_config", config)  # of a model for images and text, such as CLIP
        if getattr(config, "quantization_config", None):
            raise ValueError("its weights are quantised")
        processor = transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        network, loading = transformers.AutoModel.from_pretrained(
            folder, config=config, dtype=dtype, trust_remote_code=False, use_safetensors=True, output_loading_info=True
        )
        if missing := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
            raise ValueError(f"it has no weights for {missing[0]}")  # they would be random, and differ by process
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"model={model!r} cannot be used: {_remedy(error)}") from error

    def embed(image: np.ndarray) -> np.ndarray:
        if max(image.shape[:2]) > MOST_STRETCH * min(image.shape[:2]):
            rows, columns = np.minimum(image.shape[:2], MOST_STRETCH * min(image.shape[:2]))
            image = imaging.resize(image[None], columns, rows)[0]
        pixels = processor(images=Image.fromarray(image), return_tensors="pt")["pixel_values"]
        with torch.inference_mode():
            states = network(pixel_values=pixels.to(dtype)).last_hidden_state[0].float().numpy()
        if states.ndim == 3:  # a convolutional network's (channels, height, width)
            return states.mean(axis=(1, 2))
        return np.concatenate([states[0], states[1:].mean(axis=0)])  # the class token, and the patches

    return embed
