"""What the orchestrator knows and units need."""

from xxhash import xxh3_128_hexdigest

from imgsweep.matrix import Arrays
from imgsweep.params import Params
from imgsweep_tasks.store.folder import Store
from imgsweep_tasks.unit import key_of


def put_given(store: Store, result: Params, arrays: Arrays) -> str:
    """Store it under a key made of its content."""
    digests = {name: [a.dtype.str, a.shape, xxh3_128_hexdigest(a.tobytes())] for name, a in arrays.items()}
    key = key_of("given", result, digests)
    if store.header(key) is None:
        store.put(key, result, arrays)
    return key
