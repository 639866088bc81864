"""Which types a stored scikit-learn estimator may hold.

skops calls each trusted class with arguments from the file. So no library is trusted as a whole:
SciPy, for one, has classes that open a file for writing.
"""

import inspect

import numpy as np

FITTED_PARTS = {
    "numpy": ["dtype"],
    "scipy._lib.array_api_compat.numpy._aliases": ["asarray"],
    "scipy.interpolate._bsplines": ["BSpline"],
    "scipy.sparse._csr": ["csr_array", "csr_matrix"],
    "sklearn._loss.loss": ["HalfTweedieLoss", "HalfTweedieLossIdentity"],
    "sklearn.calibration": ["_CalibratedClassifier", "_SigmoidCalibration", "_TemperatureScaling"],
    "sklearn.cluster._bisect_k_means": ["_BisectingTree"],
    "sklearn.cluster._kmeans": ["_kmeans_single_elkan", "_kmeans_single_lloyd"],
    "sklearn.gaussian_process._gpc": ["_BinaryGaussianProcessClassifierLaplace"],
    "sklearn.gaussian_process.kernels": ["ConstantKernel", "Product", "RBF"],
    "sklearn.impute._iterative": ["_ImputerTriplet"],
    "sklearn.metrics._scorer": [
        "_CurveScorer",
        "_MultimetricScorer",
        "_PassthroughScorer",
        "_Scorer",
    ],
    "sklearn.model_selection._split": ["KFold", "StratifiedKFold"],
    "sklearn.multiclass": ["_ConstantPredictor"],
    "sklearn.neural_network._stochastic_optimizers": ["AdamOptimizer", "SGDOptimizer"],
    "sklearn.utils._bunch": ["Bunch"],
    "sklearn.utils._metadata_requests": ["MetadataRequest", "MethodMetadataRequest"],
    # Compiled code follows the indices in these four, so `trees.py` checks them after loading.
    "sklearn.ensemble._hist_gradient_boosting.predictor": ["TreePredictor"],
    "sklearn.neighbors._ball_tree": ["BallTree"],
    "sklearn.neighbors._kd_tree": ["KDTree"],
    "sklearn.tree._tree": ["Tree"],
}
"""What scikit-learn's estimators create in `fit`, beyond what skops trusts. None opens a file."""

PARTS_BY_LIBRARY = {"xgboost": ["xgboost.core.Booster"]}
"""The same for other libraries. These are trusted only beside a declared estimator of theirs."""


def trusted_names(declared: object) -> set[str]:
    """Return the names to trust, beside skops' defaults, in a fitted copy of this estimator."""
    from skops.io import dumps, get_untrusted_types

    names: set[str] = set()
    for module, parts in FITTED_PARTS.items():
        names.update(f"{module}.{name}" for name in parts)
    names.update(_metric_names())
    names.update(declared_classes(declared))
    names.update(get_untrusted_types(data=dumps(declared)))
    for part in held_objects(declared):
        names.update(getattr(type(part), "trusted_types", ()))
        for base in type(part).__mro__:
            library = base.__module__.partition(".")[0]
            names.update(PARTS_BY_LIBRARY.get(library, ()))
    return names


def declared_classes(declared: object) -> list[str]:
    """Return the names of the classes that the stored estimator may itself be.

    A subclass that adds `trusted_types` also opens the models that its base class stored.
    """
    declared_class = type(declared)
    classes = [declared_class]
    if "trusted_types" in vars(declared_class):
        classes += declared_class.__bases__
    return [full_name(each) for each in classes]


def held_objects(root: object) -> list[object]:
    """Return `root` and every object that its attributes and containers hold, each once."""
    found = {}
    waiting = [root]
    while waiting:
        item = waiting.pop()
        if id(item) not in found:
            found[id(item)] = item
            waiting.extend(_children(item))
    return list(found.values())


def full_name(definition: type) -> str:
    """Return the dotted name by which skops knows a class or a function."""
    return f"{definition.__module__}.{definition.__name__}"


def _children(item: object) -> list[object]:
    """Return the objects that a container or an instance holds directly."""
    if isinstance(item, dict):
        return list(item.values())
    if isinstance(item, list | tuple | set):
        return list(item)
    if isinstance(item, np.ndarray):
        return list(item.flat) if item.dtype == object else []
    if inspect.isclass(item) or inspect.isroutine(item) or inspect.ismodule(item):
        return []
    return list(getattr(item, "__dict__", {}).values())


def _metric_names() -> list[str]:
    """Return what an option such as `scoring: f1` or `metric: manhattan` can stand for."""
    from sklearn import metrics
    from sklearn.metrics import _dist_metrics

    scorers = [metrics.get_scorer(name) for name in metrics.get_scorer_names()]
    functions = [scorer._score_func for scorer in scorers]
    distances = _dist_metrics.DistanceMetric64.__subclasses__()
    return [full_name(definition) for definition in [*functions, *distances]]
