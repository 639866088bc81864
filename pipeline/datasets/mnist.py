"""MNIST (LeCun, Cortes and Burges), in its IDX format."""

import gzip
from pathlib import Path

import numpy as np

from pipeline.datasets.dataset import DIGITS, Dataset, Rows, digit_images
from pipeline.datasets.fetch import fetch

CLASSES = DIGITS
SOURCES = (
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "https://storage.googleapis.com/cvdf-datasets/mnist/",
)
SHA256 = {
    "train-images-idx3": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "train-labels-idx1": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "t10k-images-idx3": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
}


def load(downloads: Path) -> Dataset:
    """Return the 60,000 training and 10,000 test images, and download them if need be."""
    train = _read_rows(downloads, "train")
    test = _read_rows(downloads, "t10k")
    return Dataset(train, test, digit_images(28, paper=0, ink=255))


def _read_rows(downloads: Path, part: str) -> Rows:
    pixels = _read_idx(downloads, f"{part}-images-idx3", header_bytes=16)
    digits = _read_idx(downloads, f"{part}-labels-idx1", header_bytes=8)
    return Rows(pixels.reshape(-1, 28 * 28), digits.astype(int))


def _read_idx(downloads: Path, name: str, header_bytes: int) -> np.ndarray:
    """Return the bytes that follow the header of an IDX file."""
    path = fetch(downloads, f"mnist/{name}-ubyte.gz", SHA256[name], SOURCES)
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_bytes)
