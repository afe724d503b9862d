"""Opens a network once a process."""

from functools import lru_cache

import onnxruntime

from imgsweep.features.dino import graph
from imgsweep.features.keyed import Keyed
from imgsweep.matrix import Arrays
from imgsweep.params import Params


def session(settled: Params, weights: Arrays) -> onnxruntime.InferenceSession:
    """Weights are known again by identity: to compare their contents would take longer than an image does."""
    return _opened(tuple(sorted(settled.items())), Keyed(id(weights), weights))


@lru_cache(maxsize=4)  # a task may alternate between a few sizes
def _opened(settled: tuple, weights: Keyed[Arrays]) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # it would keep the memory of the largest picture so far
    model = graph.model(dict(settled), weights.value)
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
