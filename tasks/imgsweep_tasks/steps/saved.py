"""The step that applies a saved model."""

import io

from imgsweep.pipeline.extraction import Extractor
from imgsweep.pipeline.model import Model
from imgsweep.pipeline.model_file import read_model
from imgsweep_tasks.steps import Saved, unreadable
from imgsweep_tasks.workspace import Workspace

_last_used: dict[str, Model] = {}  # by key: opening a model can take longer than applying it to a shard


def predict(workspace: Workspace, *, model: str, shard: str, version: str, probabilities: bool) -> Saved:
    """The model's file travels as a shard of one."""
    if model not in _last_used:
        _last_used.clear()
        _last_used[model] = read_model(io.BytesIO(workspace.images(model)[0]), name="the model")
    loaded = _last_used[model]
    for extractor in loaded.every(Extractor):
        workspace.admit(extractor)
    answers = loaded.classify(workspace.images(shard), probabilities=probabilities)
    return {**unreadable(answers.errors), "misfits": list(answers.misfits.items())}, answers.arrays()
