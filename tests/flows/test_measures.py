"""Stored heads weigh these by their place, so their values must never change."""

import math

import numpy as np
import pytest

from judgehouse.flows.measures import MEASURES, measures_of, openings_of
from judgehouse.ingest.protocols import Case, Side


def case(*responses, **more):
    return Case("id", "Who built the tower?", tuple(map(Side, responses)), **more)


def test_each_measure_of_an_answer():
    answer = case(
        "The Émile Eiffel, Émile Eiffel, Émile!", references=("x", "emile eiffel 1889"), context="Emile Eiffel"
    )
    assert dict(zip(MEASURES, measures_of([answer])[0], strict=True)) == pytest.approx(
        {
            "length": math.log(7),
            "words in the material": 1,
            "word pairs in the material": 2 / 5,
            "word triples in the material": 0,
            "repeated triples": 1 / 4,
            "equals a reference": 0,
            "contains a reference": 0,
            "is within a reference": 0,
            "share of a reference's words": 2 / 3,
            "share of its words in a reference": 1,
            "letters like a reference": 24 / 30,
            "lacks a reference's number": 0,
        }
    )


def test_a_swap_negates_a_pair_and_odd_texts_have_measures():
    for measure in (measures_of, openings_of):
        one, other = measure([case("Sorry, I cannot.", "塔是他建的"), case("塔是他建的", "Sorry, I cannot.")])
        assert np.array_equal(one, -other, equal_nan=True)
        assert np.nan_to_num(one).any()
    assert np.isfinite(measures_of([case("", references=("!", "a"))])).all()
    assert np.flatnonzero(openings_of([case("Sorry, I cannot.")])).tolist() == [5, 113, 125]
