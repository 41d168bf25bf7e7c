"""Runs jobs on vLLM step by step, so that each reply can be saved as soon as it is finished."""

import gc
import itertools
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

from vllm import LLM, SamplingParams
from vllm.platforms import current_platform
from vllm.sampling_params import RequestOutputKind

from judgehouse.ingest.engines.base import Model
from judgehouse.ingest.engines.local.checkpoint import source_of
from judgehouse.ingest.engines.local.engine import Job, JobOutput, LocalEngine, first_line, prefix_order
from judgehouse.ingest.engines.local.prompter import Prompter
from judgehouse.ingest.engines.vllm.arguments import VllmArguments
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import ModelSettings

BATCH_ITEMS = 64


def load(settings: ModelSettings, root: Path, model: Model) -> LocalEngine:
    ours = {"enable_prefix_caching": True, "max_logprobs": 128}
    if current_platform.is_cpu():
        # Prefixes are shared in whole blocks, and the 128 tokens of a CPU's are longer than our questions.
        ours["block_size"] = 32
    llm = start_vllm(settings, root, model, ours)
    tokenizer = llm.get_tokenizer()
    # vLLM wraps Mistral's own tokenizer in a class that lacks part of the usual interface.
    prompter = Prompter(getattr(tokenizer, "transformers_tokenizer", tokenizer), model.thinking)
    thought_budget = VllmArguments.of(settings).thought_budget(settings)
    return LocalEngine(VllmRunner(llm, prompter.turn_ends), prompter, thought_budget, BATCH_ITEMS)


def start_vllm(settings: ModelSettings, root: Path, model: Model, ours: dict[str, Any]) -> Any:
    """The user's `engine_args` go before ours."""
    (source, revision), given = source_of(model, root), VllmArguments.of(settings).passed_on
    try:
        return LLM(source, **({"revision": revision, "dtype": model.precision} | ours | given))
    # Bad arguments, unknown architectures and a lack of memory each raise a type of their own.
    except Exception as error:
        raise EngineError(
            f"vLLM cannot load {model.name}: {first_line(error)}. Check its engine_args; a lower "
            'max_model_len saves memory. Without a GPU, set engine = "transformers".'
        ) from error


class VllmRunner:
    def __init__(self, llm: Any, stop_tokens: frozenset[int]) -> None:
        self._stop_tokens = stop_tokens
        self._engine = llm.llm_engine
        self.context = self._engine.model_config.max_model_len
        self._numbers = itertools.count()

    def fits(self, job: Job) -> bool:
        return len(job.tokens) + job.max_tokens <= self.context

    def run(self, jobs: Sequence[Job]) -> Generator[tuple[int, JobOutput], None, None]:
        running = {str(next(self._numbers)): index for index in prefix_order(jobs)}
        try:
            for name, index in running.items():
                job = jobs[index]
                (prompt,) = self._engine.renderer.render_cmpl([{"prompt_token_ids": job.tokens}])
                self._engine.add_request(name, prompt, _params(job, self._stop_tokens))
            while running:
                for result in self._engine.step():
                    if result.finished and result.request_id in running:
                        index = running.pop(result.request_id)
                        yield index, _output(jobs[index], result.outputs[0])
        except GeneratorExit:
            self._engine.abort_request(list(running))
            raise
        except Exception as error:
            raise RuntimeError(first_line(error)) from error

    def close(self) -> None:
        # The weights live in vLLM's core process, so ending that frees them all.
        self._engine.engine_core.shutdown()
        self._engine = None
        gc.collect()


def _params(job: Job, stop_tokens: frozenset[int]) -> SamplingParams:
    return SamplingParams(
        max_tokens=job.max_tokens,
        temperature=0 if job.read else job.temperature,
        seed=job.seed if job.temperature else None,
        logprob_token_ids=list(job.read) or None,
        stop_token_ids=sorted(stop_tokens),
        detokenize=False,
        output_kind=RequestOutputKind.FINAL_ONLY,
    )


def _output(job: Job, completion: Any) -> JobOutput:
    if completion.finish_reason not in ("stop", "length"):
        raise RuntimeError(f"vLLM ended a request with {completion.finish_reason!r}")
    if job.read:
        return JobOutput(logprobs=[completion.logprobs[0][token].logprob for token in job.read])
    return JobOutput(list(completion.token_ids), completion.finish_reason == "stop")
