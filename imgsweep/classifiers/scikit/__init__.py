"""Classifiers with scikit-learn's interface: `family` fits them, `conversion` makes ONNX of them, `graph` runs that."""

from functools import cache, partial

from imgsweep.registry import Guest


@cache
def listed() -> dict[str, Guest]:
    """The classifiers that scikit-learn itself lists, as sklearn.NAME."""
    import sklearn
    from sklearn.utils import all_estimators

    origin = f"scikit-learn {sklearn.__version__}"
    classes = dict(all_estimators("classifier"))
    return {f"sklearn.{name}": Guest("library", origin, partial(classes.get, name)) for name in classes}
