"""Features and transforms on one thread, beside NumPy, SciPy and scikit-learn."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import ndimage
from sklearn.base import BaseEstimator
from sklearn.kernel_approximation import RBFSampler
from sklearn.preprocessing import PolynomialFeatures
from threadpoolctl import threadpool_limits

from benchmarks.timing import Row, Scratch, best_of
from pipeline.components import groups
from pipeline.components.resolving import build_one
from pipeline.datasets import mnist, usps
from pipeline.datasets.dataset import Dataset, Schema
from pipeline.features.extraction import as_images
from pipeline.system.threads import cores, map_on_threads
from pipeline.transforms.preparation import Preparation


def rows(scratch: Scratch) -> Iterator[Row]:
    """Yield the rows of the table."""
    downloads = scratch.root / "data/downloads"
    yield from on_one_core(_rows_for("USPS", usps.load(downloads), 2000))
    yield from on_one_core(_rows_for("MNIST", mnist.load(downloads), 10_000))


def on_one_core(measurements: Iterator[Row]) -> list[Row]:
    """Return the rows, measured where neither BLAS nor our own code starts more threads."""
    # A pool as wide as the machine leaves each of its threads one core. The others get no work.
    shares = [measurements] + [iter(())] * (cores() - 1)
    with threadpool_limits(1):
        return [row for share in map_on_threads(list, shares, cores()) for row in share]


def features_of(
    X: np.ndarray, schema: Schema, name: str, *, deskew: bool = False, **options: object
) -> np.ndarray:
    """Return the built-in features called `name` of the rows X."""
    features = build_one(groups.FEATURES, groups.FEATURES.built_in(name), options)
    return features.of(X, schema, deskew)


def _rows_for(name: str, data: Dataset, count: int) -> Iterator[Row]:
    X = data.train.X[:count]
    labels = data.train.y[:count]
    images = as_images(X, data.schema)
    title = f"{count:,} {name} images"
    extract = partial(features_of, X, data.schema)
    gradients = partial(extract, "gradients", directions=12, grid=5)

    def beside_loop(
        work: str, ours: Callable[[], object], baseline: str, each: Callable[[np.ndarray], object]
    ) -> Row:
        theirs = best_of(lambda: [each(image) for image in images])
        return Row(f"{work}; {title}", best_of(ours), baseline, theirs)

    def beside_scikit_learn(
        transformer: BaseEstimator, inputs: np.ndarray, transform: str, **options: object
    ) -> Row:
        ours = best_of(partial(_transformed, inputs, labels, transform, options))
        theirs = best_of(partial(transformer.fit_transform, inputs))
        return Row(f"{transform}; {title}", ours, f"`{type(transformer).__name__}`", theirs)

    yield beside_loop("textbook", partial(extract, "textbook"), "NumPy, image by image", _textbook)
    deskewed = partial(extract, "raw", deskew=True)
    yield beside_loop("raw with deskew", deskewed, "SciPy's warp alone", _warp)
    yield beside_loop("gradients", gradients, "SciPy's Sobel and angles alone", _edge_angles)

    features = gradients()
    ten_features = features[:, :10].astype(float)
    yield beside_scikit_learn(PolynomialFeatures(3), ten_features, "poly", degree=3)
    sampler = RBFSampler(n_components=2000)
    yield beside_scikit_learn(sampler, features, "fourier", components=2000, gamma=1)


def _transformed(
    X: np.ndarray, labels: np.ndarray, name: str, options: dict[str, object]
) -> np.ndarray:
    transform = build_one(groups.TRANSFORM, groups.TRANSFORM.built_in(name), options)
    preparation = Preparation.fit(X, labels, steps=[], transform=transform, seed=0)
    return preparation(X)


def _textbook(image: np.ndarray) -> list[float]:
    asymmetry = abs(image - image[::-1]).mean() + abs(image - image[:, ::-1]).mean()
    return [image.mean(), asymmetry]


def _warp(image: np.ndarray) -> np.ndarray:
    return ndimage.affine_transform(image, [[1, 0], [0.2, 1]], order=1)


def _edge_angles(image: np.ndarray) -> np.ndarray:
    return np.arctan2(ndimage.sobel(image, 0), ndimage.sobel(image, 1))
