from dataclasses import replace
from itertools import permutations

import numpy as np
from numpy.testing import assert_allclose

from judgehouse.heads import Pooling
from judgehouse.heads.methods.pools import MajorityVote, MeanPool
from tests.heads.simulation import evidence_of

PANEL = Pooling(is_panel=True)
NAN = np.nan


def test_a_member_has_one_vote_however_many_protocols_it_has():
    evidence = evidence_of({"a/x": [9], "a/y": [9], "a/z": [9], "b/x": [-1], "c/x": [-1]}, pooling=PANEL)
    assert_allclose(MajorityVote().decision_function(evidence), [-1 / 3])
    assert_allclose(MajorityVote().decision_function(replace(evidence, pooling=Pooling())), [1 / 3])


def test_a_failed_member_abstains_in_any_order_of_members():
    columns = {"a/x": [NAN, NAN, NAN], "b/x": [2, 2, NAN], "c/x": [-1, NAN, NAN]}
    for order in permutations(columns):
        evidence = evidence_of({name: columns[name] for name in order}, pooling=PANEL)
        assert_allclose(MajorityVote().decision_function(evidence), [0, 1, NAN])


def test_an_even_split_falls_back_to_the_mean_where_that_is_set():
    evidence = evidence_of({"a/x": [3, 0.1], "b/x": [-1, 0.1]}, pooling=Pooling(True, fallback="mean"))
    broken_tie, majority = MajorityVote().decision_function(evidence)
    assert 0 < broken_tie < majority


def test_a_named_protocol_speaks_for_each_member():
    columns = {"a/x": [1], "a/y": [-5], "a/z": [-5], "b/x": [1], "b/y": [-5]}
    assert_allclose(MajorityVote().decision_function(evidence_of(columns, pooling=Pooling(True, "x"))), [1])


def test_the_mean_is_over_members():
    evidence = evidence_of({"a/x": [1], "a/y": [1], "b/x": [1]}, pooling=PANEL)
    evidence = replace(evidence, probability=np.array([[1, 0.75, 0.25]]))
    assert_allclose(MeanPool().decision_function(evidence), [(0.75 - 0.5) / 2])
