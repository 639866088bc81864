"""Where PyTorch computes, and the settings under which a seed gives one result there."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import torch

from pipeline.system.parallel import cores

_GPU_SETTINGS = (
    (torch.backends.cudnn, "deterministic", True),
    (torch.backends.cudnn, "benchmark", False),
    # TF32, the default for convolutions, keeps 10 bits of float32's 23.
    (torch.backends.cudnn.conv, "fp32_precision", "ieee"),
    (torch.backends.cuda.matmul, "fp32_precision", "ieee"),
)
_TURN = threading.RLock()
"""PyTorch's settings and generators belong to the whole process, so threads take turns."""


@dataclass(frozen=True)
class Device:
    kind: str
    name: str
    has_bfloat16: bool = False

    @classmethod
    def best(cls) -> "Device":
        if not os.environ.get("POCKETLINE_NO_GPU"):
            if torch.cuda.is_available():
                native = torch.cuda.is_bf16_supported(including_emulation=False)
                return cls("cuda", torch.cuda.get_device_name(), native)
            if torch.backends.mps.is_available():
                return cls("mps", "Apple's GPU")
        return cls("cpu", "cpu")

    @property
    def layout(self) -> torch.memory_format:
        """Channels last is the faster, but Apple's batch norm gives it wrong gradients."""
        return torch.contiguous_format if self.kind == "mps" else torch.channels_last

    @contextmanager
    def exact(self) -> Iterator[None]:
        """Repeatable, and in full precision. The caller's own settings come back afterwards."""
        with ExitStack() as undo:
            if self.kind != "cpu":
                undo.enter_context(_TURN)
                for owner, setting, value in _GPU_SETTINGS:
                    undo.callback(setattr, owner, setting, getattr(owner, setting))
                    setattr(owner, setting, value)
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(cores())
            with torch.autocast(self.kind, enabled=False):
                yield

    def fast(self) -> torch.autocast:
        """For a training step, which can do with less precision."""
        return torch.autocast(self.kind, torch.bfloat16, enabled=self.has_bfloat16)

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """The caller's random numbers go on afterwards as if none had been drawn."""
        gpus = range(torch.get_device_module(self.kind).device_count() * (self.kind != "cpu"))
        with _TURN, torch.random.fork_rng(gpus, device_type=self.kind):
            torch.manual_seed(seed)
            yield
