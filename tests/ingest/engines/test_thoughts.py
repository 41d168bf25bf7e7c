import pytest

from judgehouse.ingest.engines.thoughts import opens_header, reply_start, without_thought

ANALYSIS = "<|channel|>analysis<|message|>Maybe A.<|end|><|start|>assistant"


@pytest.mark.parametrize(
    ("thought", "after"),
    [
        ("<think>Maybe A. It quotes [/THINK] A</think>\n\n", ""),
        ("<think>Maybe A.</think><response>", "</response>"),
        (f"{ANALYSIS}<|channel|>final<|message|>", "<|return|>"),
        (f"{ANALYSIS}<|channel|>final <|constrain|>json<|message|>", ""),
        ("<|channel|>final<|message|>", ""),
        ("<|channel>thought\nMaybe A.<channel|>", "<turn|>"),
        ("\n[THINK]Maybe A.[/THINK]", ""),
        ("<reasoning>Maybe A.</reasoning>", ""),
        ("<thought>Maybe A.</thought>\n", ""),
    ],
)
@pytest.mark.parametrize("thinking", [True, False])
def test_the_reply_follows_the_thought_and_an_unended_thought_has_none(thought, after, thinking):
    assert opens_header(thought)
    assert reply_start(f"{thought}B{after}", thinking) == len(thought)
    assert without_thought(f"{thought}B{after}", thinking) == "B"
    assert reply_start(thought[:14], thinking) is None


@pytest.mark.parametrize("end", ["</think>", "<channel|>", "[/THINK]", "<|end|><|channel|>final<|message|>"])
def test_only_a_thinking_models_prompt_can_have_opened_the_thought(end):
    assert without_thought(f"Maybe A.{end}B", True) == "B"
    assert reply_start(f"Maybe A.{end}B", False) == 0


def test_a_reply_may_put_its_reasons_in_tags_after_its_verdict():
    assert reply_start("B <reasoning>It is right.</reasoning>", True) == 0


def test_channels_are_told_apart_without_their_special_tokens():
    assert without_thought("analysisMaybe A.assistantfinalB", False) == "B"
    assert reply_start("analysis shows that B is better", False) == 0


@pytest.mark.parametrize("token", ["A", "", "<", "[", "[[A]]", "<answer>", "</think>"])
def test_other_tokens_open_no_header(token):
    assert not opens_header(token)
