"""These fail if torch changes the private operators that the adapter holds."""

import pytest
import torch

from judgehouse.ingest.engines.transformers import packed_linear

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")


def test_a_packed_weight_multiplies_as_a_plain_one_does():
    torch.manual_seed(0)
    inputs, weight, bias = torch.randn(5, 16), torch.randn(8, 16), torch.randn(8)
    found = packed_linear.multiply(inputs, packed_linear.pack(weight), bias)
    torch.testing.assert_close(found, torch.nn.functional.linear(inputs, weight, bias))


def test_each_question_about_the_processor_is_answered(monkeypatch):
    assert torch.ops.mkldnn._is_mkldnn_bf16_supported() in (True, False)
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: True)
    assert packed_linear.has_bfloat16_instructions() in (True, False)
