"""Reading the params that release 0.1.0 logged."""

from pipeline.results.names import Params

_WITHOUT_ITERATIONS = ("regression", "exact", "svm")
_SYNTHETIC = ("separable", "noisy", "circle")


def upgraded(params: Params) -> Params:
    """Return the params as they would be logged today.

    Release 0.1.0 lacked some settings, and logged others even where they had no effect.
    """
    if "folds" in params:
        return params
    model = params.get("model")
    data = params.get("data")
    new = params | {"folds": "0"}
    if model == "pla":
        new["readout"] = "last"
    if model == "svm":
        new |= {"kernel": "gaussian", "width": "none"}
    if data == "circle":
        new["data.noise"] = "0"
    if data == "table":
        new |= {"data.separator": "auto", "data.missing": "fill", "data.keep": "[]"}
    if model in _WITHOUT_ITERATIONS:
        new.pop("epochs", None)
        new["iterations"] = "none"
    if data in _SYNTHETIC and new.get("repeats") == "1" and new.get("data.seed") == new.get("seed"):
        return new | {"data.seed": "none"}
    has_fixed_rows = new.get("train_size") == "none" and new.get("transform") != "fourier"
    is_deterministic = model in (*_WITHOUT_ITERATIONS, "logistic") or new.get("pick") == "cyclic"
    if has_fixed_rows and is_deterministic:
        new |= {"seed": "none", "repeats": "1"}
    return new
