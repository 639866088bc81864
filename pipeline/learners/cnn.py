"""A reference: a committee of convolutional networks, on a GPU when there is one.

Each member is a stack of convolutions without padding or pooling, trained on randomly distorted
images. The members differ in their seeds and kernel sizes, and their probabilities are averaged.

After An, Lee, Park, Yang and So, "An ensemble of simple convolutional neural network models for
MNIST digit recognition", arXiv:2008.10400, 2020.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Annotated

import numpy as np
from annotated_types import Gt, Interval, Len

from pipeline.errors import PocketlineError
from pipeline.storage.arrays import Arrays
from pipeline.system.progress import reporting
from pipeline.training.classes import MulticlassProblem
from pipeline.training.trajectory import Diverged

try:
    import torch
    from torch import nn
    from torch.nn import functional

    from pipeline.training.devices import Device
except (ModuleNotFoundError, AttributeError):  # an older one lacks the settings of a GPU
    raise PocketlineError(
        "model=cnn needs PyTorch 2.9 or later. In the project's folder, run: "
        "pip install -e '.[cnn]'"
    ) from None

NEEDS_PIXELS = True
ONE_SIGNAL_A_CLASS = True

Batches = Iterator[tuple[torch.Tensor, torch.Tensor]]

_DEVICE = Device.best()


def device() -> str:
    """Return the name of what it computes on."""
    return _DEVICE.name


def fit(
    problem: MulticlassProblem,
    *,
    members: Annotated[int, Interval(ge=1, le=100)],
    kernels: Annotated[list[Annotated[int, Interval(ge=2, le=7)]], Len(1)],
    channels: Annotated[int, Interval(ge=1, le=64)],
    batch: Annotated[int, Interval(ge=2, le=8192)],
    rate: Annotated[float, Gt(0)],
    distortion: Annotated[float, Interval(ge=0, le=3)],
) -> Arrays:
    """Train each member, and return the weights of them all.

    One iteration is one batch. The members take the kernel sizes in turn.
    """
    images = _images(problem.X)
    labels = torch.as_tensor(problem.labels, device=_DEVICE.kind)
    side = images.shape[-1]
    batch = min(batch, len(labels))
    steps = problem.budget.iterations_for(len(labels) // batch)
    sizes = [min(kernels[member % len(kernels)], side) for member in range(members)]
    weights = {"kernels": np.array(sizes), "shape": np.array([channels, problem.count])}
    for member, kernel in enumerate(sizes):
        with _DEVICE.exact(), _DEVICE.seeded(problem.seed * 1000 + member):
            net = _network(side, kernel, channels, problem.count)
            batches = _batches(images, labels, batch, distortion)
            _train(net, batches, steps, rate, f"batches of network {member + 1}")
        for name, tensor in net.state_dict().items():
            weights[f"{member}.{name}"] = tensor.cpu().numpy().copy()
    return weights


def restore(weights: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function from rows to the committee's mean probability of each class."""

    @cache
    def committee(side: int) -> list[nn.Module]:
        return [_restore_member(weights, member, side) for member in range(len(weights["kernels"]))]

    def signals(X: np.ndarray) -> np.ndarray:
        with _DEVICE.exact(), torch.no_grad():
            images = _images(X)
            votes = [_probabilities(net, images) for net in committee(images.shape[-1])]
            return torch.stack(votes).mean(0).cpu().numpy()

    return signals


def _restore_member(weights: Arrays, member: int, side: int) -> nn.Module:
    channels, classes = weights["shape"].tolist()
    with _DEVICE.seeded(0):  # a new network draws its weights
        net = _network(side, int(weights["kernels"][member]), channels, classes)
    state = {name: torch.tensor(weights[f"{member}.{name}"]) for name in net.state_dict()}
    net.load_state_dict(state)
    return net.eval()


def _probabilities(net: nn.Module, images: torch.Tensor) -> torch.Tensor:
    return torch.cat([net(batch).softmax(1) for batch in images.split(256)])


def _train(net: nn.Module, batches: Batches, steps: int, rate: float, title: str) -> None:
    """Minimise the cross-entropy by AdamW, with a learning rate that rises and then falls."""
    optimiser = torch.optim.AdamW(net.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=max(steps, 10))
    losses = torch.zeros(steps, device=_DEVICE.kind)  # read once: each reading stalls a GPU
    with reporting(steps, title) as report:
        for t in range(steps):
            images, labels = next(batches)
            with _DEVICE.reduced_precision():
                loss = functional.cross_entropy(net(images), labels, label_smoothing=0.05)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            losses[t] = loss.detach()
            report(t + 1)
    diverged_at = losses.isfinite().logical_not().nonzero()
    if len(diverged_at):
        raise Diverged(int(diverged_at[0]))


def _batches(images: torch.Tensor, labels: torch.Tensor, size: int, distortion: float) -> Batches:
    """Yield images and labels for ever. Each epoch has a new order, and drops its last few rows."""
    while True:
        order = torch.randperm(len(labels), device=_DEVICE.kind)
        for rows in order.split(size)[: len(labels) // size]:
            yield _distort(images[rows], distortion), labels[rows]


def _network(side: int, kernel: int, channels: int, classes: int) -> nn.Module:
    """Return unpadded convolutions, each wider than the last, until a third of the side is left."""
    layers: list[nn.Module] = []
    depth = max(1, 2 * side // 3 // (kernel - 1))
    width = 1
    for level in range(1, depth + 1):
        wider = max(1, level * channels * (kernel - 1) // 2)
        layers += [nn.Conv2d(width, wider, kernel, bias=False), nn.BatchNorm2d(wider), nn.ReLU()]
        width = wider
        side -= kernel - 1
    layers += [nn.Flatten(), nn.Linear(width * side**2, classes), nn.BatchNorm1d(classes)]
    return nn.Sequential(*layers).to(_DEVICE.kind, memory_format=_DEVICE.layout)


def _images(X: np.ndarray) -> torch.Tensor:
    """Return pixels in [0, 1], so that what a distortion brings in from outside is blank paper."""
    side = math.isqrt(X.shape[1] - 1)
    pixels = torch.tensor(X[:, 1:], dtype=torch.float32, device=_DEVICE.kind)
    return (pixels.view(-1, 1, side, side) + 1) / 2


def _distort(images: torch.Tensor, strength: float) -> torch.Tensor:
    """Turn, stretch, shear and shift each image at random."""
    noise = strength * (2 * torch.rand(len(images), 6, device=_DEVICE.kind) - 1)
    turn, wide, tall, shear, right, down = noise.unbind(1)
    cos = torch.cos(0.25 * turn)
    sin = torch.sin(0.25 * turn)
    top = [cos * (1 + 0.12 * wide), 0.15 * shear - sin, 0.16 * right]
    bottom = [sin, cos * (1 + 0.12 * tall), 0.16 * down]
    warp = torch.stack(top + bottom, 1).view(-1, 2, 3)
    grid = functional.affine_grid(warp, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, align_corners=False)
