"""The choice of a device. Apple's GPU is patched in: no product is computed on one here."""

import pytest
import torch

from judgehouse.ingest.engines.transformers import hardware
from judgehouse.ingest.engines.transformers.hardware import release_memory
from tests.ingest.engines import tiny

GIB = 1 << 30


@pytest.fixture
def apple(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda *version: version <= (13, 5))
    monkeypatch.setattr(torch.mps, "recommended_max_memory", lambda: 10 * GIB)
    return monkeypatch


@pytest.mark.parametrize(
    ("dtype", "device"), [("float32", "mps"), ("float16", "mps"), ("bfloat16", "cpu"), ("float64", "cpu")]
)
def test_apples_gpu_is_chosen_where_it_has_the_precision(apple, dtype, device):
    assert hardware.best_device(tiny.network("llama").to(getattr(torch, dtype))) == device


def test_a_model_too_large_for_apples_gpu_stays_on_the_cpu(apple):
    apple.setattr(torch.mps, "recommended_max_memory", lambda: 1000)
    assert hardware.best_device(tiny.network("llama")) == "cpu"


@pytest.mark.parametrize(("taken", "free", "cache"), [(1, 20, 4), (8, 20, 1), (1, 4, 2), (11, 20, 0)])
def test_the_cache_takes_half_of_what_is_spare_at_most(apple, taken, free, cache):
    apple.setattr(torch.mps, "driver_allocated_memory", lambda: taken * GIB)
    apple.setattr(hardware, "free_bytes", lambda: free * GIB)
    assert hardware.default_cache_bytes(torch.device("mps")) == cache * GIB


def test_its_memory_is_handed_back(apple):
    emptied = []
    apple.setattr(torch.mps, "empty_cache", lambda: emptied.append(True))
    release_memory()
    assert emptied
