import json
import select
import socket
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

from imgsweep.errors import InputError
from imgsweep.features import embedding
from tests.features.helpers import PHOTOS, noise, settle
from tests.support import IMGSWEEP

needs_extra = pytest.mark.skipif(not find_spec("torch"), reason="the extra `embed` is not installed")


@pytest.fixture
def folder(tmp_path):
    """A tiny convolutional network, saved as a user would save their own."""
    from transformers import ResNetConfig, ResNetModel

    ResNetModel(ResNetConfig(embedding_size=4, hidden_sizes=[4, 8], depths=[1, 1])).save_pretrained(tmp_path)
    preprocessing = {"image_processor_type": "ConvNextImageProcessor", "size": {"shortest_edge": 32}}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(preprocessing))
    return tmp_path


def configure(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_without_the_extra_it_says_how_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"pip install '\.\[embed\]'"):
        settle("embedding", PHOTOS)


@needs_extra
def test_the_default_model_agrees_with_transformers(model_hub):
    from transformers import AutoImageProcessor, AutoModel

    settled = settle("embedding", PHOTOS)
    assert (len(settled["revision"]), embedding.width(settled)) == (40, 768)
    images = np.stack([load_sample_image("china.jpg"), load_sample_image("flower.jpg")])
    rows = embedding.extract(images, settled)
    np.testing.assert_array_equal(embedding.extract(images[1:], settled), rows[1:])

    inputs = AutoImageProcessor.from_pretrained(settled["model"])(Image.fromarray(images[0]), return_tensors="pt")
    tokens = AutoModel.from_pretrained(settled["model"])(**inputs).last_hidden_state[0].detach().numpy()
    expected = np.r_[tokens[0], tokens[1:].mean(axis=0)]
    same, other = np.linalg.norm(rows - expected, axis=1) / np.linalg.norm(expected)
    assert same < 0.05 < 0.5 < other  # bfloat16 keeps 8 bits


@needs_extra
@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 40, 3), (1, 5000, 3)])
def test_a_folder_embeds_any_image(folder, shape):
    rows = embedding.extract(noise(2, *shape).astype(np.float32), settle("embedding", PHOTOS, model=str(folder)))
    assert (rows.shape, rows.dtype) == ((2, 8), np.float32)
    assert np.isfinite(rows).all()


@needs_extra
def test_a_changed_folder_is_noticed(folder):
    settled = settle("embedding", PHOTOS, model=str(folder))
    configure(folder, hidden_act="gelu")
    assert settle("embedding", PHOTOS, model=str(folder))["revision"] != settled["revision"]
    with pytest.raises(InputError, match="has changed"):
        embedding.extract(noise(1, 8, 8, 3), settled)


@needs_extra
def test_a_models_own_code_is_not_run(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()")
    configure(folder, model_type="own", auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"})
    with pytest.raises(InputError, match="no code of its own"):
        settle("embedding", PHOTOS, model=str(folder))
    assert not (folder / "ran").exists()


@needs_extra
def test_the_configuration_does_not_choose_the_attention_code(folder):
    configure(folder, attn_implementation="not-an-implementation")
    assert settle("embedding", PHOTOS, model=str(folder))["width"] == 8


@needs_extra
def test_pickled_weights_are_refused(folder):
    import torch
    from safetensors.torch import load_file

    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="safetensors"):
        settle("embedding", PHOTOS, model=str(folder))


@needs_extra
def test_missing_weights_are_refused(folder):
    configure(folder, depths=[1, 2])
    with pytest.raises(InputError, match="no weights for"):
        settle("embedding", PHOTOS, model=str(folder))


@needs_extra
def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent.*is no folder"):
        settle("embedding", PHOTOS, model=str(tmp_path / "absent"))


@needs_extra
def test_a_network_that_hides_patches_at_random_is_refused(tmp_path):
    from transformers import ViTMAEConfig, ViTMAEModel

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    ViTMAEModel(ViTMAEConfig(**sizes)).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"image_processor_type": "ViTImageProcessor"}))
    with pytest.raises(InputError, match="other numbers each time"):
        settle("embedding", PHOTOS, model=str(tmp_path))


@needs_extra
@pytest.mark.parametrize(
    ("library", "file", "content"),
    [
        ("timm", "config.json", {"architecture": "resnet18", "num_classes": 2, "pretrained_cfg": {}}),
        ("torchvision", "preprocessor_config.json", {"image_processor_type": "DINOv3ViTImageProcessor"}),
        ("torchvision", "preprocessor_config.json", {"image_processor_type": "DINOv3ViTImageProcessorFast"}),
    ],
)
def test_a_missing_library_is_named_as_the_cause(folder, library, file, content):
    if find_spec(library):
        pytest.skip(f"{library} is installed")
    (folder / file).write_text(json.dumps(content))
    with pytest.raises(InputError, match=f"cannot be used: it needs the library {library}.*pip install {library}$"):
        settle("embedding", PHOTOS, model=str(folder))


@needs_extra
def test_an_offline_run_asks_the_hub_nothing(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
        command = [IMGSWEEP, "run", "digits", "--feature", "embedding", "--offline", "--jobs", "1"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert "has not been downloaded yet" in " ".join(done.stderr.split())
        assert not select.select([hub], [], [], 0)[0]
