"""All that we use of torch's private API, which has no public twin. A test of this module notices a change."""

import torch
from torch import Tensor

_TYPICAL_ROWS = 256


def pack(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)


def multiply(inputs: Tensor, packed: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, "none", [], "")


def has_bfloat16_instructions() -> bool:
    if not torch.backends.mkldnn.is_available() or not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return False
    # oneDNN also says yes on any AVX-512, where it emulates them at a third of float32's speed.
    return torch.cpu._is_avx512_bf16_supported() or not torch.cpu._is_avx512_supported()
