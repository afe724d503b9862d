"""Opens a network once a process."""

from dataclasses import dataclass
from functools import lru_cache

import onnxruntime

from imgsweep.features.dino import graph
from imgsweep.matrix import Arrays
from imgsweep.params import Params


@dataclass(frozen=True, eq=False)
class _Same:
    """Weights as a key, by identity: to compare their contents would take longer than an image does."""

    weights: Arrays

    def __hash__(self) -> int:
        return id(self.weights)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.weights is self.weights


def session(settled: Params, weights: Arrays) -> onnxruntime.InferenceSession:
    return _opened(tuple(sorted(settled.items())), _Same(weights))


@lru_cache(maxsize=4)  # a task may alternate between a few sizes
def _opened(settled: tuple, same: _Same) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # it would keep the memory of the largest picture so far
    model = graph.model(dict(settled), same.weights)
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
