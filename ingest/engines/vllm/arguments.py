"""The `engine_args` of the vllm engine. Any that is not ours goes to `vllm.LLM` as it is."""

from typing import Any

from pydantic import ConfigDict, PositiveInt

from judgehouse.ingest.engines.base import Arguments
from judgehouse.ingest.settings.models import ModelSettings

_CHANGE_REPLIES = {
    "calculate_kv_scales",
    "code_revision",
    "config_format",
    "disable_sliding_window",
    "generation_config",
    "hf_config_path",
    "hf_overrides",
    "kv_cache_dtype",
    "load_format",
    "logits_processors",
    "logprobs_mode",
    "mamba_cache_dtype",
    "mamba_ssm_cache_dtype",
    "model_impl",
    "model_weights",
    "override_attention_dtype",
    "override_generation_config",
    "quantization",
    "quantization_config",
    "revision",
    "tokenizer",
    "tokenizer_mode",
    "tokenizer_revision",
}


class VllmArguments(Arguments):
    model_config = ConfigDict(extra="allow", frozen=True)

    dtype: str = "auto"
    tensor_parallel_size: PositiveInt = 1
    pipeline_parallel_size: PositiveInt = 1

    @property
    def passed_on(self) -> dict[str, Any]:
        return self.model_dump(exclude={"dtype", *Arguments.model_fields}, exclude_unset=True)

    def options(self, settings: ModelSettings) -> dict[str, Any]:
        return super().options(settings) | {k: v for k, v in self.passed_on.items() if k in _CHANGE_REPLIES}
