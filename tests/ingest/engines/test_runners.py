"""The transformers engine's runners give what one plain forward pass for each token gives."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import pytest
import torch

from judgehouse.ingest.engines.local.engine import Job, JobOutput, Runner
from judgehouse.ingest.engines.transformers.loading import make_runner
from judgehouse.ingest.engines.transformers.plain_runner import PlainRunner
from judgehouse.ingest.engines.transformers.tree_runner import TreeRunner
from tests.ingest.engines import tiny

STOP = frozenset(range(2, 10))
# A token of the tiny llama takes 2 layers x 2 heads x 8 features x 4 bytes, for its key and its value.
TOKEN_BYTES = 256


def label_jobs(items: int) -> list[Job]:
    return [Job(tokens, tiny.READ, group=group) for group, tokens in tiny.prompts(items)]


def text_jobs(items: int, temperature: float = 0) -> list[Job]:
    return [
        Job(tokens, max_tokens=6, temperature=temperature, seed=seed, group=group)
        for seed, (group, tokens) in enumerate(tiny.prompts(items))
    ]


def tree_runner(stop: frozenset[int] = STOP, **limits: int) -> TreeRunner:
    runner = make_runner(tiny.network("llama"), stop, tiny.limits(**limits))
    assert isinstance(runner, TreeRunner)
    return runner


def outputs(runner: Runner, jobs: Sequence[Job]) -> list[JobOutput]:
    found = sorted(runner.run(jobs), key=lambda pair: pair[0])
    assert [index for index, _ in found] == list(range(len(jobs)))
    return [output for _, output in found]


def assert_plain(runner: Runner, jobs: Sequence[Job], family: str = "llama") -> None:
    plain = tiny.network(family)
    for job, output in zip(jobs, outputs(runner, jobs), strict=True):
        if job.read:
            expected = tiny.next_logprobs(plain, job.tokens, [])[list(job.read)]
            assert output.logprobs == pytest.approx(expected.tolist(), abs=1e-3)
        else:
            assert output.tokens == tiny.greedy(plain, job, STOP)
            assert output.stopped == (output.tokens[-1] in STOP)


@pytest.mark.parametrize("family", [*tiny.TREE_FAMILIES, *tiny.PLAIN_FAMILIES])
def test_each_architecture_matches_plain_passes(family: str) -> None:
    runner = make_runner(tiny.network(family), STOP, tiny.limits())
    assert isinstance(runner, TreeRunner if family in tiny.TREE_FAMILIES else PlainRunner)
    assert_plain(runner, label_jobs(3) + text_jobs(1), family)


def test_each_distinct_token_is_computed_once() -> None:
    runner, jobs = tree_runner(), label_jobs(6)
    outputs(runner, jobs)
    distinct = {tuple(job.tokens[: end + 1]) for job in jobs for end in range(len(job.tokens))}
    assert len(distinct) <= runner.computed_tokens <= 1.02 * len(distinct)


def test_a_follow_up_computes_only_its_new_tokens() -> None:
    runner, job = tree_runner(), text_jobs(1)[0]
    [chain] = outputs(runner, [job])
    before = runner.computed_tokens
    assert_plain(runner, [Job([*job.tokens, *chain.tokens, 11, 12], tiny.READ)])
    assert runner.computed_tokens - before == 3


def test_sequences_are_decoded_together() -> None:
    runner = tree_runner(frozenset(), batch_tokens=1000, batch_sequences=64)
    outputs(runner, text_jobs(8, temperature=1))
    assert runner.passes == 6


@pytest.mark.parametrize("slots", [10, 130, 250])
def test_a_small_cache_changes_no_result(slots: int) -> None:
    runner = tree_runner(cache_bytes=slots * TOKEN_BYTES)
    for _ in range(2):
        assert_plain(runner, label_jobs(6) + text_jobs(3))


def test_abandoned_jobs_give_their_slots_back() -> None:
    runner = tree_runner(cache_bytes=130 * TOKEN_BYTES)
    for job in label_jobs(6):
        abandoned = runner.run([job, replace(job, read=(), max_tokens=5), *text_jobs(2)])
        next(abandoned)
        abandoned.close()
    assert_plain(runner, label_jobs(6))


def test_a_broken_pass_leaves_nothing_half_computed() -> None:
    network = tiny.network("llama")
    runner = make_runner(network, STOP, tiny.limits())

    def interrupt(*_: object) -> None:
        raise KeyboardInterrupt

    with network.model.layers[0].register_forward_hook(interrupt), pytest.raises(KeyboardInterrupt):
        outputs(runner, label_jobs(2))
    assert_plain(runner, label_jobs(2))


def test_a_sample_depends_on_its_seed_and_not_on_the_batch() -> None:
    runner, jobs = tree_runner(), text_jobs(3, temperature=1)
    together = outputs(runner, jobs)
    assert [outputs(runner, [job])[0] for job in jobs] == together
    assert outputs(runner, [replace(job, seed=job.seed + 100) for job in jobs]) != together


def test_samples_follow_the_tempered_distribution() -> None:
    prompt, draws = [11, 12, 13], 2000
    jobs = [Job(prompt, temperature=0.7, seed=seed) for seed in range(draws)]
    counts = Counter(output.tokens[0] for output in outputs(tree_runner(batch_sequences=200), jobs))
    expected = (tiny.next_logprobs(tiny.network("llama"), prompt, []) / 0.7).softmax(-1)
    assert [counts[token] / draws for token in range(tiny.VOCABULARY)] == pytest.approx(expected.tolist(), abs=0.03)


def test_bfloat16_labels_stay_close_and_are_not_rounded() -> None:
    def small() -> torch.nn.Module:
        return tiny.network("granite", initializer_range=0.1).to(torch.bfloat16)

    jobs, exact = label_jobs(3), small().float()
    for job, output in zip(jobs, outputs(make_runner(small(), STOP, tiny.limits()), jobs), strict=True):
        expected = tiny.next_logprobs(exact, job.tokens, [])[list(job.read)]
        assert output.logprobs == pytest.approx(expected.tolist(), abs=0.02)


def test_labels_that_bfloat16_would_tie_are_told_apart() -> None:
    network = tiny.network("llama").to(torch.bfloat16)
    head = network.lm_head.weight.data
    head[6] = head[5]
    head[5, 0], head[6, 0] = 0, 1e-5
    [output] = outputs(make_runner(network, STOP, tiny.limits()), [Job([11, 12, 13], (5, 6))])
    assert 0 < abs(output.logprobs[0] - output.logprobs[1]) < 1e-3
