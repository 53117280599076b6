import pytest
import torch

from shapescript.runtime.train import metrics


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    metrics.next_steps.clear()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.safetensors"
