import json
import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import onnx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_sample_image

from imgsweep.features import dino
from imgsweep.features.dino import folding, graph, sessions
from imgsweep.params import with_defaults
from tests.features import tiny_dino
from tests.features.helpers import PHOTOS, noise

CHECKPOINT = tiny_dino.checkpoint(channels=128)
WEIGHTS = folding.folded(CHECKPOINT)
sides = st.sampled_from([1, 2, 7, 56, 57, 300])


def settle(look=PHOTOS, **given):
    return json.loads(json.dumps(dino.settle(with_defaults(dino.PARAMS, given), look)))


def error(rows, expected):
    return np.linalg.norm(rows - expected, axis=-1) / np.linalg.norm(expected, axis=-1)


@pytest.fixture(scope="module")
def real_weights(model_hub):
    return dino.weights(settle(), offline=False)


@settings(max_examples=25)
@given(shape=st.tuples(sides, sides, st.sampled_from([1, 3])), size=st.sampled_from([28, 56, 98]))
@example(shape=(1, 5000, 3), size=56)
def test_the_graph_agrees_with_a_plain_forward_pass(shape, size):
    images = noise(1, *shape)
    planes = tiny_dino.pixels(images[0], size // 14, size // 14)
    expected = tiny_dino.row(tiny_dino.states(CHECKPOINT, planes))
    assert error(dino.extract(images, settle(size=size), WEIGHTS)[0], expected) < 0.03


def test_one_huge_token_does_not_round_away_the_others():
    """As happens in the late layers of `base`. Here one unit fires for the class token alone, and leads nowhere."""
    arrays = {name: array.copy() for name, array in CHECKPOINT.items()}
    layer = "encoder.layer.0"
    pattern = np.resize([1, -1], 128)
    arrays["embeddings.cls_token"] += 1000 * pattern
    arrays[f"{layer}.mlp.fc1.weight"][0] = 10 * pattern / arrays[f"{layer}.norm2.weight"]
    arrays[f"{layer}.mlp.fc1.bias"][0] = -600
    arrays[f"{layer}.mlp.fc2.weight"][:, 0] = 0
    images = noise(1, 56, 56, 3)
    expected = tiny_dino.row(tiny_dino.states(arrays, tiny_dino.pixels(images[0], 4, 4)))
    weights = folding.folded(arrays)
    small, base = (dino.extract(images, settle(size=56, model=model), weights)[0] for model in ("small", "base"))
    assert error(base, expected) < 0.03 < 0.06 < error(small, expected)


@pytest.mark.skipif(not find_spec("torch"), reason="the extra `embed` is not installed")
def test_the_real_network_agrees_with_transformers(real_weights):
    import torch
    from transformers import AutoModel

    images = np.stack([load_sample_image("china.jpg"), load_sample_image("flower.jpg")])
    planes = torch.tensor(tiny_dino.pixels(images[0], 12, 12)[None], dtype=torch.float32)
    with torch.inference_mode():
        answer = AutoModel.from_pretrained("facebook/dinov2-small")(planes, output_hidden_states=True)
    expected = tiny_dino.row([state[0].numpy() for state in (*answer.hidden_states[:-1], answer.last_hidden_state)])
    same, other = error(dino.extract(images, settle(size=168), real_weights), expected)
    assert same < 0.12 < 0.5 < other


def test_the_real_weights_are_small(real_weights):
    assert sum(array.nbytes for array in real_weights.values()) < 25e6


@settings(max_examples=15)
@given(
    shape=st.tuples(st.just(3), sides, sides, st.sampled_from([1, 3])), dtype=st.sampled_from([np.uint8, np.float32])
)
def test_any_image_gives_a_finite_row_that_ignores_its_batch(shape, dtype):
    images = noise(*shape).astype(dtype)
    images[1] = 0
    images.flags.writeable = False
    rows = dino.extract(images, settle(size=56), WEIGHTS)
    assert rows.dtype == np.float32
    assert np.isfinite(rows).all()
    np.testing.assert_array_equal(rows, [dino.extract(image[None], settle(size=56), WEIGHTS)[0] for image in images])


def test_grey_saved_as_rgb_is_still_grey():
    images = noise(2, 90, 40, 1)
    rows = dino.extract(images, settle(size=56), WEIGHTS)
    np.testing.assert_array_equal(dino.extract(images.repeat(3, axis=3), settle(size=56), WEIGHTS), rows)


def test_a_view_gives_the_row_of_its_copy():
    images = noise(2, 90, 40, 4)[:, ::-1, ::2, :3]
    rows = dino.extract(images.copy(), settle(size=56), WEIGHTS)
    np.testing.assert_array_equal(dino.extract(images, settle(size=56), WEIGHTS), rows)


@pytest.mark.parametrize("border", [np.s_[:3], np.s_[-3:], np.s_[:, :3], np.s_[:, -3:]])
def test_every_border_is_seen(border):
    images = np.zeros((2, 100, 300, 3), np.uint8)
    images[1][border] = 255
    plain, marked = dino.extract(images, settle(size=56), WEIGHTS)
    assert not np.array_equal(plain, marked)


def test_rows_are_as_wide_as_promised():
    rows = dino.extract(noise(2, 9, 9, 3), settle(size=28), tiny_dino.weights())
    assert rows.shape == (2, dino.width(settle(size=28)))


def test_weights_may_be_read_only_maps(tmp_path):
    for name, array in WEIGHTS.items():
        np.save(tmp_path / f"{name}.npy", array, allow_pickle=False)
    mapped = {name: np.load(tmp_path / f"{name}.npy", mmap_mode="r") for name in WEIGHTS}
    images = noise(1, 20, 20, 3)
    np.testing.assert_array_equal(*(dino.extract(images, settle(size=56), weights) for weights in (mapped, WEIGHTS)))


def test_a_session_is_kept_for_its_own_settings_and_weights():
    first = sessions.session(settle(size=28), WEIGHTS)
    assert sessions.session(settle(size=42), WEIGHTS) is not first
    assert sessions.session(settle(size=28), tiny_dino.weights(channels=128, seed=1)) is not first
    assert sessions.session(settle(size=28), WEIGHTS) is first


def test_no_pair_of_products_overflows_16_bits():
    largest = max(abs(array.astype(int)).max() for array in WEIGHTS.values() if array.dtype == np.int8)
    assert 2**14 < 2 * 255 * largest < 2**15


def test_the_graph_has_standard_operators_only():
    model = graph.model(settle(size=56), WEIGHTS)
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}


def test_a_size_is_whole_patches():
    assert settle(size=100) == settle(size=98)


def test_more_costs_more():
    assert 0 < dino.cost(settle(size=112)) < dino.cost(settle(size=224)) < dino.cost(settle(size=224, model="base"))


def test_importing_it_loads_nothing_heavy_and_turns_telemetry_off():
    code = "import os, sys, imgsweep.features.dino; print(os.environ['ORT_DISABLE_TELEMETRY'], *sys.modules)"
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment).split()
    assert printed[0] == "1"
    assert not {"onnx", "onnxruntime", "huggingface_hub", "torch"} & set(printed)
