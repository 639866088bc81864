"""The CNN's use of a device. No GPU is needed: PyTorch's answers about one are made up."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from pipeline.system.blocks import by_blocks
from pipeline.training.budget import Budget
from pipeline.training.classes import MulticlassProblem

pytestmark = pytest.mark.full
X = np.random.default_rng(0).uniform(-1, 1, (1500, 37))


@pytest.fixture
def torch():
    """Imported this late because the quick tests collect this file without it."""
    import torch

    return torch


@pytest.fixture
def cnn(monkeypatch):
    monkeypatch.setenv("POCKETLINE_NO_GPU", "1")
    from pipeline.learners import cnn

    monkeypatch.setattr(cnn, "_DEVICE", cnn.Device.best())
    monkeypatch.delenv("POCKETLINE_NO_GPU")
    return cnn


def fit(cnn, seed=0):
    problem = MulticlassProblem(
        X[:50], np.arange(50) % 3, 3, "ovr", Budget(8, in_epochs=False), seed
    )
    return cnn.fit(problem, members=2, kernels=[3], channels=2, batch=16, rate=0.01, distortion=1)


@pytest.mark.parametrize(
    ("capability", "apple", "expected"),
    [
        (8, False, ("cuda", "A card", True)),
        (7, False, ("cuda", "A card", False)),
        (None, True, ("mps", "Apple's GPU", False)),
        (None, False, ("cpu", "cpu", False)),
    ],
)
def test_the_device_that_is_chosen(torch, cnn, monkeypatch, capability, apple, expected):
    card = SimpleNamespace(major=capability, name="A card")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: capability is not None)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: card)
    monkeypatch.setattr(torch.cuda, "_check_bf16_tensor_supported", lambda device: True)  # emulated
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: apple)
    device = cnn.Device.best()
    assert (device.kind, device.name, device.has_bfloat16) == expected
    assert (device.layout == torch.channels_last) != apple
    monkeypatch.setenv("POCKETLINE_NO_GPU", "1")
    assert cnn.Device.best().kind == "cpu"


def test_a_gpu_is_exact_only_while_it_is_ours(torch, cnn, monkeypatch):
    cudnn = torch.backends.cudnn
    matmul = torch.backends.cuda.matmul

    def settings():
        return (
            cudnn.deterministic,
            cudnn.benchmark,
            cudnn.conv.fp32_precision,
            matmul.fp32_precision,
        )

    monkeypatch.setattr(cudnn, "benchmark", True)
    before = settings()
    with pytest.raises(KeyboardInterrupt), cnn.Device("cuda", "A card").exact():
        assert settings() == (True, False, "ieee", "ieee")
        raise KeyboardInterrupt
    assert settings() == before == (False, True, "tf32", "none")


def test_bfloat16_is_used_in_training(cnn, monkeypatch):
    plain = fit(cnn)
    monkeypatch.setattr(cnn, "_DEVICE", replace(cnn._DEVICE, has_bfloat16=True))
    assert not np.array_equal(fit(cnn)["0.0.weight"], plain["0.0.weight"])


def test_bfloat16_is_never_used_in_scoring(torch, cnn, monkeypatch):
    weights = fit(cnn)
    signals = cnn.restore(weights)(X[:9])
    monkeypatch.setattr(cnn, "_DEVICE", replace(cnn._DEVICE, has_bfloat16=True))
    with torch.autocast("cpu"):
        assert np.array_equal(cnn.restore(weights)(X[:9]), signals)


def test_a_seed_gives_its_own_weights_on_threads_too(cnn):
    alone = [fit(cnn, seed)["1.0.weight"] for seed in (0, 1)]
    with ThreadPoolExecutor(2) as pool:
        together = [*pool.map(lambda seed: fit(cnn, seed)["1.0.weight"], (0, 1))]
    assert np.array_equal(alone, together)
    assert not np.array_equal(*alone)


def test_the_caller_keeps_its_random_state_and_its_threads(torch, cnn):
    torch.set_num_threads(1)
    state = torch.manual_seed(7).get_state()
    cnn.restore(fit(cnn))(X[:9])
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == 1


def test_the_committee_is_built_once_for_any_number_of_rows(cnn, monkeypatch):
    weights = fit(cnn)
    network = Mock(wraps=cnn._network)
    monkeypatch.setattr(cnn, "_network", network)
    assert by_blocks(cnn.restore(weights), X).shape == (1500, 3)
    assert network.call_count == 2


def test_the_device_is_said_and_logged(project):
    job = ["data=digits", "pair=4v9", "features=raw", "model=cnn", "iterations=2", "seed=[0,1]"]
    output = project.pocketline(*job, "plots.gallery=false", env={"POCKETLINE_NO_GPU": "1"})
    assert output.count("Device for cnn: cpu.") == 1
    assert "device cpu" in project.runs()[0].data.tags["versions"]
