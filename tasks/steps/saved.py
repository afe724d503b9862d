"""The step that applies a saved model."""

import io
from dataclasses import replace

from imgsweep.model_file import read_model
from tasks.steps import Saved, unreadable
from tasks.workspace import Workspace


def predict(workspace: Workspace, *, model: str, shard: str, version: str) -> Saved:
    """The model's file travels as a shard of one."""
    loaded = read_model(io.BytesIO(workspace.images(model)[0]), name="the model")
    loaded = replace(loaded, extractors=[workspace.admit(extractor) for extractor in loaded.extractors])
    answers = loaded.classify(workspace.images(shard))
    return unreadable(answers.errors), answers.arrays()
