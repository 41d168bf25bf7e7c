from functools import partial

import pytest
import torch

from judgehouse.ingest.engines.transformers import hardware, packed_linear
from judgehouse.ingest.engines.transformers.packed_linear import PackedLinear, WidenedLinear, has_bfloat16_instructions
from tests.ingest.engines import tiny


@pytest.mark.parametrize("quicker", [WidenedLinear, partial(PackedLinear, dtype=torch.float32)])
@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize("rows", [(1, 1), (2, 7), (40,)])
def test_a_layer_that_multiplies_in_float32_gives_the_exact_product_rounded(quicker, rows, has_bias):
    torch.manual_seed(0)
    layer = torch.nn.Linear(3000, 3001, bias=has_bias, dtype=torch.bfloat16)
    inputs = torch.randn(*rows, 3000, dtype=torch.bfloat16)

    with torch.inference_mode():
        found = quicker(layer)(inputs)
        exact = torch.nn.functional.linear(
            inputs.double(), layer.weight.double(), layer.bias.double() if has_bias else None
        )

    assert found.is_contiguous()
    torch.testing.assert_close(found, exact.bfloat16())


@pytest.mark.parametrize(
    ("onednn", "avx512", "avx512_bf16", "expected"),
    [
        pytest.param(False, False, False, False, id="Zen 3"),
        pytest.param(True, True, False, False, id="Ice Lake"),
        pytest.param(True, True, True, True, id="Zen 4"),
        pytest.param(True, False, False, True, id="Graviton 3"),
    ],
)
def test_emulated_bfloat16_does_not_count(monkeypatch, onednn, avx512, avx512_bf16, expected):
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: onednn)
    monkeypatch.setattr(torch.cpu, "_is_avx512_supported", lambda: avx512)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: avx512_bf16)

    assert has_bfloat16_instructions() is expected


@pytest.mark.parametrize(
    ("copies_that_fit", "widen_once", "expected"),
    [(2, None, PackedLinear), (1.9, None, WidenedLinear), (1, True, PackedLinear), (9, False, WidenedLinear)],
)
def test_weights_are_widened_once_only_within_half_of_a_containers_memory(
    monkeypatch, tmp_path, copies_that_fit, widen_once, expected
):
    network = tiny.network("llama").to("cpu", torch.bfloat16)
    (unlimited := tmp_path / "unlimited").write_text("max\n")
    (limit := tmp_path / "limit").write_text(f"{int(copies_that_fit * 4 * network.num_parameters())}\n")
    monkeypatch.setattr(hardware, "_CONTAINER_LIMITS", (tmp_path / "absent", unlimited, limit))
    monkeypatch.setattr(packed_linear, "has_bfloat16_instructions", lambda: False)
    weight = network.model.layers[0].mlp.up_proj.weight

    packed_linear.pack_linear_layers(network, widen_once)

    layer = network.model.layers[0].mlp.up_proj
    assert type(layer) is expected
    torch.testing.assert_close(layer.weight, weight, rtol=0, atol=0)


@pytest.mark.parametrize("widen_once", [False, True])
def test_the_output_layer_multiplies_in_float32_without_a_copy_of_its_weights(monkeypatch, widen_once):
    network = tiny.network("llama").to("cpu", torch.bfloat16)
    monkeypatch.setattr(packed_linear, "has_bfloat16_instructions", lambda: False)
    weight = network.get_output_embeddings().weight

    packed_linear.pack_linear_layers(network, widen_once)

    assert type(network.get_output_embeddings()) is WidenedLinear
    assert network.get_output_embeddings().weight is weight
