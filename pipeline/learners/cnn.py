"""A reference: a committee of convolutional networks, on a GPU when there is one."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Annotated

import numpy as np
from annotated_types import Gt, Interval, Len

from pipeline.errors import PocketlineError
from pipeline.system.progress import reporting
from pipeline.training.classes import Classes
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
    return _DEVICE.name


def fit(
    problem: Classes,
    *,
    members: Annotated[int, Interval(ge=1, le=100)],
    kernels: Annotated[list[Annotated[int, Interval(ge=2, le=7)]], Len(1)],
    channels: Annotated[int, Interval(ge=1, le=64)],
    batch: Annotated[int, Interval(ge=2, le=8192)],
    rate: Annotated[float, Gt(0)],
    distortion: Annotated[float, Interval(ge=0, le=3)],
) -> dict[str, np.ndarray]:
    """One iteration is one batch. The members take the kernel sizes in turn."""
    images, labels = _images(problem.X), torch.as_tensor(problem.labels, device=_DEVICE.kind)
    batch = min(batch, len(labels))
    steps = problem.budget.iterations_for(len(labels) // batch)
    sizes = [min(kernels[m % len(kernels)], images.shape[-1]) for m in range(members)]
    weights = {"kernels": np.array(sizes), "shape": np.array([channels, problem.count])}
    for member, kernel in enumerate(sizes):
        with _DEVICE.exact(), _DEVICE.seeded(problem.seed * 1000 + member):
            net = _network(images.shape[-1], kernel, channels, problem.count)
            batches = _batches(images, labels, batch, distortion)
            _train(net, batches, steps, rate, f"batches of network {member + 1}")
        weights |= {f"{member}.{k}": v.cpu().numpy().copy() for k, v in net.state_dict().items()}
    return weights


def restore(weights: dict[str, np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    @cache
    def members(side: int) -> list[nn.Module]:
        shape = weights["shape"].tolist()
        with _DEVICE.seeded(0):  # a new network draws its weights
            nets = [_network(side, kernel, *shape).eval() for kernel in weights["kernels"].tolist()]
        for m, net in enumerate(nets):
            net.load_state_dict({k: torch.tensor(weights[f"{m}.{k}"]) for k in net.state_dict()})
        return nets

    def signals(X: np.ndarray) -> np.ndarray:
        """The committee's mean probability of each class."""
        with _DEVICE.exact(), torch.no_grad():
            images = _images(X)
            votes = [
                torch.cat([net(some).softmax(1) for some in images.split(256)])
                for net in members(images.shape[-1])
            ]
            return torch.stack(votes).mean(0).cpu().numpy()

    return signals


def _train(net: nn.Module, batches: Batches, steps: int, rate: float, title: str) -> None:
    optimiser = torch.optim.AdamW(net.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=max(steps, 10))
    losses = torch.zeros(steps, device=_DEVICE.kind)  # read once: each reading stalls a GPU
    with reporting(steps, title) as report:
        for t in range(steps):
            images, labels = next(batches)
            with _DEVICE.fast():
                loss = functional.cross_entropy(net(images), labels, label_smoothing=0.05)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            losses[t] = loss.detach()
            report(t + 1)
    if len(lost := losses.isfinite().logical_not().nonzero()):
        raise Diverged(int(lost[0]))


def _batches(images: torch.Tensor, labels: torch.Tensor, size: int, distortion: float) -> Batches:
    """Epoch after epoch, each in a new order, and without its last few rows."""
    while True:
        order = torch.randperm(len(labels), device=_DEVICE.kind)
        for rows in order.split(size)[: len(labels) // size]:
            yield _distort(images[rows], distortion), labels[rows]


def _network(side: int, kernel: int, channels: int, classes: int) -> nn.Module:
    """Unpadded convolutions, each wider than the last, until a third of the side is left."""
    layers: list[nn.Module] = []
    depth = max(1, 2 * side // 3 // (kernel - 1))
    width = 1
    for level in range(1, depth + 1):
        wider = level * channels * (kernel - 1) // 2 or 1
        layers += [nn.Conv2d(width, wider, kernel, bias=False), nn.BatchNorm2d(wider), nn.ReLU()]
        width, side = wider, side - kernel + 1
    layers += [nn.Flatten(), nn.Linear(width * side**2, classes), nn.BatchNorm1d(classes)]
    return nn.Sequential(*layers).to(_DEVICE.kind, memory_format=_DEVICE.layout)


def _images(X: np.ndarray) -> torch.Tensor:
    """Pixels in [0, 1], so that what a distortion brings in from outside is blank paper."""
    side = math.isqrt(X.shape[1] - 1)
    pixels = torch.tensor(X[:, 1:], dtype=torch.float32, device=_DEVICE.kind)
    return (pixels.view(-1, 1, side, side) + 1) / 2


def _distort(images: torch.Tensor, strength: float) -> torch.Tensor:
    """Turn, stretch, shear and shift each image at random."""
    noise = strength * (2 * torch.rand(len(images), 6, device=_DEVICE.kind) - 1)
    turn, wide, tall, shear, right, down = noise.unbind(1)
    cos, sin = torch.cos(0.25 * turn), torch.sin(0.25 * turn)
    top = [cos * (1 + 0.12 * wide), 0.15 * shear - sin, 0.16 * right]
    bottom = [sin, cos * (1 + 0.12 * tall), 0.16 * down]
    warp = torch.stack(top + bottom, 1).view(-1, 2, 3)
    grid = functional.affine_grid(warp, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, align_corners=False)
