"""Makes a model's products quick on whichever processor it runs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from judgehouse.ingest.engines.transformers.hardware import free_bytes

_WORTH_WIDENING_ROWS = 5
_SLAB_WEIGHTS = 2**22


class PackedLinear(nn.Module):
    """Lays out the weights once as oneDNN wants them, not again in every product. It multiplies in `dtype`."""

    def __init__(self, linear: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self._own_dtype = linear.weight.dtype
        self._packed = pack(linear.weight.detach().to(dtype))
        self.bias = linear.bias

    @property
    def weight(self) -> Tensor:
        """For the few architectures that read a layer's weight themselves."""
        return self._packed.to_dense().to(self._own_dtype)

    def forward(self, inputs: Tensor) -> Tensor:
        dtype = self._packed.dtype
        bias = None if self.bias is None else self.bias.to(dtype)
        return multiply(inputs.to(dtype), self._packed, bias).to(inputs.dtype)


class WidenedLinear(nn.Module):
    """Multiplies in float32, for a processor without bfloat16 instructions, in no more memory than bfloat16 takes.

    It widens a slab of weights at a time, so that the copy stays in the cache and needs no fresh pages.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.numel() < _WORTH_WIDENING_ROWS * inputs.shape[-1]:
            return nn.functional.linear(inputs, self.weight, self.bias)
        columns = inputs.flatten(end_dim=-2).float().T
        # With the weights on the left, a product of few rows takes half the time.
        slabs = self.weight.split(_SLAB_WEIGHTS // len(columns))
        outputs = torch.cat([(slab.float() @ columns).T for slab in slabs], dim=-1)
        if self.bias is not None:
            outputs += self.bias
        return outputs.to(inputs.dtype).reshape(*inputs.shape[:-1], -1)


def pack_linear_layers(network: Any, widen_once: bool | None = None) -> None:
    """Replace the layers in place."""
    if network.device.type != "cpu" or not (quicker := _choose_layer(network, widen_once)):
        return
    head = network.get_output_embeddings()
    # Only names are listed, so that each old weight is freed as soon as it is replaced.
    names = [
        name
        for name, layer in network.named_modules()
        if type(layer) is nn.Linear and layer.weight.dtype == network.dtype
    ]
    for name in names:
        if (layer := network.get_submodule(name)) is not head:
            network.set_submodule(name, quicker(layer))
        # The output layer is never packed: its rows are read again in float32, and are often the embeddings too.
        elif network.dtype == torch.bfloat16 and not has_bfloat16_instructions():
            network.set_submodule(name, WidenedLinear(layer))


def _choose_layer(network: Any, widen_once: bool | None) -> Callable[[nn.Linear], nn.Module] | None:
    can_pack = torch.backends.mkldnn.is_available()
    if network.dtype != torch.bfloat16:
        return partial(PackedLinear, dtype=torch.float32) if can_pack and network.dtype == torch.float32 else None
    if has_bfloat16_instructions():
        return partial(PackedLinear, dtype=torch.bfloat16)
    if widen_once is None:
        widen_once = torch.float32.itemsize * network.num_parameters() <= free_bytes() / 2
    return partial(PackedLinear, dtype=torch.float32) if can_pack and widen_once else WidenedLinear


# The rest is all that we use of torch's private API, which has no public twin. A test notices a change.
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
