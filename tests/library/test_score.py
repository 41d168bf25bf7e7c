"""`if judge.score(...):`"""

import pytest

import judgehouse as jh
from tests.projects import judge


def test_a_response_is_true_only_if_it_passes_and_a_scale_says_what_to_test(workspace, server):
    scale = '[benchmarks.five.criteria]\nclear = { question = "How clear is it?", scale = [1, 5] }'
    workspace.configure(judge("j", server), '[benchmarks.b]\ncriteria = ["relevant"]', scale)
    project = jh.Project(workspace.root)
    with project.judge("j", benchmark="b") as scorer:
        scores = scorer.score_many([{"prompt": "Q", "response": text} for text in ("good", "bad", "TOO LONG")])
    assert [(bool(score), score.verdict) for score in scores] == [(True, True), (False, False), (False, None)]
    with project.judge("j", benchmark="five") as scorer, pytest.raises(TypeError, match=r"score.values\['clear'\]"):
        bool(scorer.score(prompt="Q", response="bad"))


def test_an_answer_is_true_if_it_is_correct_and_a_pair_says_what_to_test():
    assert [bool(jh.Score(verdict, None, None, "ok")) for verdict in (True, False, None)] == [True, False, False]
    with pytest.raises(TypeError, match='verdict == "a"'):
        bool(jh.Score("b", -1.0, 0.2, "ok"))
