import numpy as np
import pytest
from scipy import ndimage
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from pipeline.features import gradients, warps
from pipeline.storage.arrays import pack, unpack
from pipeline.transforms import none
from pipeline.transforms import transform as transforms
from pipeline.transforms.preparation import Imputation, Preparation, Standardization
from tests.parts import features_of, preparation


@pytest.mark.parametrize("split", ["train", "test"])
def test_textbook_features_equal_the_textbooks_file(usps, mirror, split):
    rows = getattr(usps, split)
    theirs = np.loadtxt(mirror / f"samples/features.{split}")
    ours = features_of(rows.X, usps.schema, "textbook")
    assert np.abs(ours - theirs[:, 1:]).max() < 1e-7
    assert (rows.y == theirs[:, 0]).all()


def test_gradients_equal_a_plain_loop():
    image = np.random.default_rng(0).uniform(-1, 1, (8, 8))
    padded = np.pad(image, 1, constant_values=-1)
    gx = ndimage.sobel(padded, axis=1)[1:-1, 1:-1]
    gy = ndimage.sobel(padded, axis=0)[1:-1, 1:-1]
    expected = np.zeros((12, 2, 2))
    for i, j in np.ndindex(8, 8):
        turn = (np.arctan2(gy[i, j], gx[i, j]) + np.pi) / (2 * np.pi) * 12
        for d, a, b in np.ndindex(12, 2, 2):
            share = max(0, 1 - abs((turn - d + 6) % 12 - 6))
            distance = (i - 1.5 - 4 * a) ** 2 + (j - 1.5 - 4 * b) ** 2
            expected[d, a, b] += np.hypot(gx[i, j], gy[i, j]) * share * np.exp(-distance / 8)
    expected = np.sqrt(expected.ravel() / expected.sum())
    assert np.allclose(
        gradients.extract(image[None], directions=12, grid=2)[0], expected, atol=1e-4
    )


def test_deskew_stands_a_slanted_stroke_upright():
    slanted = -np.ones((1, 15, 15))
    slanted[0, np.arange(3, 12), np.arange(2, 11)] = 1
    upright = -np.ones((1, 15, 15))
    upright[0, 3:12, 7] = 1
    assert np.allclose(warps.deskew(slanted), upright)


def test_deskew_leaves_paper_blank():
    assert np.allclose(warps.deskew(-np.ones((1, 15, 15))), -1)


def test_standardize_and_poly_equal_scikit_learns():
    train, test = np.random.default_rng(0).normal(3, 2, (2, 30, 3))
    train[:, 2] = 0.1
    ours = preparation(train, True, "poly", degree=3)(test)
    theirs = PolynomialFeatures(3).fit_transform(StandardScaler().fit(train).transform(test))
    assert np.allclose(ours, theirs)


def test_fourier_approximates_the_gaussian_kernel():
    X = np.random.default_rng(0).normal(5, 3, (40, 4))
    Z = preparation(X, False, "fourier", components=20_000, gamma=0.5)(X)[:, 1:]
    assert np.abs(Z @ Z.T - rbf_kernel(X, gamma=0.5 / X.var(axis=0).sum())).max() < 0.04


@pytest.mark.parametrize(
    ("value", "standardize", "depends"), [(1, False, False), (np.nan, False, True), (1, True, True)]
)
def test_a_preparation_depends_on_its_rows_if_a_step_changes_them(value, standardize, depends):
    X = np.array([[value], [2.0], [4.0]])
    identity = transforms.transform(none, {})
    steps = [Imputation.fit, Standardization.fit] if standardize else [Imputation.fit]
    fitted = Preparation.fit(X, np.zeros(3), steps=steps, transform=identity, seed=0)
    assert fitted.depends_on_rows == depends


def test_packing_keeps_every_shape():
    records = [{"a": np.arange(n * 2).reshape(n, 2), "b": np.array(n > 1)} for n in (3, 0, 1)]
    for before, after in zip(records, unpack(pack(records)), strict=True):
        assert all(np.array_equal(before[key], after[key]) for key in before)


@pytest.fixture
def dots():
    images = -np.ones((50, 16, 16))
    images[:, 7:9, 7:9] = 1
    return images


def test_distort_moves_a_dot_a_little(dots):
    ink = warps.distort(dots, 1) + 1
    centres = ink.sum(axis=2) @ np.arange(16) / ink.sum(axis=(1, 2))
    assert centres.std() > 0.3
    assert np.abs(centres - 7.5).max() < 1.5


def test_a_distortion_follows_its_seed(dots):
    assert np.array_equal(warps.distort(dots, 1), warps.distort(dots, 1))
    assert not np.allclose(warps.distort(dots, 1), warps.distort(dots, 2))
