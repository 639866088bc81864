"""Where PyTorch computes, and the settings under which a seed gives one result there."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import torch

from pipeline.system.threads import cores

_GPU_SETTINGS = (
    (torch.backends.cudnn, "deterministic", True),
    (torch.backends.cudnn, "benchmark", False),
    # TF32, the default for convolutions, keeps 10 bits of float32's 23.
    (torch.backends.cudnn.conv, "fp32_precision", "ieee"),
    (torch.backends.cuda.matmul, "fp32_precision", "ieee"),
)
_LOCK = threading.RLock()
"""PyTorch's settings and generators belong to the whole process, so threads take turns."""


@dataclass(frozen=True)
class Device:
    """The CPU or a GPU."""

    kind: str
    """As PyTorch names it: "cpu", "cuda" or "mps"."""
    name: str
    has_bfloat16: bool = False

    @classmethod
    def best(cls) -> "Device":
        """Return a GPU if there is one, unless POCKETLINE_NO_GPU is set."""
        if not os.environ.get("POCKETLINE_NO_GPU"):
            if torch.cuda.is_available():
                native = torch.cuda.is_bf16_supported(including_emulation=False)
                return cls("cuda", torch.cuda.get_device_name(), native)
            if torch.backends.mps.is_available():
                return cls("mps", "Apple's GPU")
        return cls("cpu", "cpu")

    @property
    def layout(self) -> torch.memory_format:
        """Channels last, which is the faster; but Apple's batch norm gives that wrong gradients."""
        return torch.contiguous_format if self.kind == "mps" else torch.channels_last

    @contextmanager
    def exact(self) -> Iterator[None]:
        """Compute repeatably and in full precision. The caller's settings come back afterwards."""
        with ExitStack() as undo:
            if self.kind != "cpu":
                undo.enter_context(_LOCK)
                for owner, setting, value in _GPU_SETTINGS:
                    undo.callback(setattr, owner, setting, getattr(owner, setting))
                    setattr(owner, setting, value)
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(cores())
            with torch.autocast(self.kind, enabled=False):
                yield

    def reduced_precision(self) -> torch.autocast:
        """Compute in bfloat16 if the device has it. That is enough for a training step."""
        return torch.autocast(self.kind, torch.bfloat16, enabled=self.has_bfloat16)

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Draw from this seed. The caller's random numbers go on as if none had been drawn."""
        gpus = 0 if self.kind == "cpu" else torch.get_device_module(self.kind).device_count()
        with _LOCK, torch.random.fork_rng(range(gpus), device_type=self.kind):
            torch.manual_seed(seed)
            yield
