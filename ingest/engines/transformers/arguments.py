"""The `engine_args` of the transformers engine. Those left out are chosen for the device."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from judgehouse.ingest.engines.base import Arguments


class TransformersArguments(Arguments):
    dtype: Literal["auto", "bfloat16", "float16", "float32"] = "auto"
    device: str | None = None
    max_model_len: PositiveInt | None = None
    cache_gb: PositiveFloat | None = None
    batch_tokens: PositiveInt | None = None
    batch_sequences: PositiveInt | None = None
    widen_once: bool | None = None
    trust_remote_code: bool = False
