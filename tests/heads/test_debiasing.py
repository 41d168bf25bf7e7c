import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import check_grad
from scipy.special import expit, logit

from judgehouse.heads.methods.debiasing import CalibraEval, PriDe, objective


def biased_views(count=2000, bias=1.5):
    """A judge whose log-odds for the letter A are too high by `bias`."""
    draw = np.random.default_rng(0)
    lead = draw.normal(0, 1.5, count)
    return expit(np.column_stack([lead, lead, -lead, -lead]) + bias + draw.normal(0, 0.2, (count, 4))), lead


def test_pride_finds_and_removes_a_planted_prior():
    views, lead = biased_views()
    pride = PriDe().fit(views)
    assert logit(pride.prior_) == pytest.approx(1.5, abs=0.05)
    assert np.mean((views[:, 0] > 0.5) == (lead > 0)) < 0.7
    assert np.mean(pride.decision_function(views) * lead > 0) > 0.94


def test_calibraeval_maps_the_biased_point_of_indifference_to_a_half():
    views, lead = biased_views()
    fitted = CalibraEval().fit(views)
    assert fitted.map_.predict([expit(1.5)])[0] == pytest.approx(0.5, abs=0.05)
    assert np.mean((fitted.map_.predict(views[:, 0]) > 0.5) == (lead > 0)) > 0.94
    assert np.mean(fitted.decision_function(views) * lead > 0) > 0.95


def test_calibraeval_does_not_flatten_where_the_arrangements_hardly_agree():
    draw = np.random.default_rng(0)
    lead = draw.normal(size=100)
    views = expit(np.column_stack([lead, lead, -lead, -lead]) + draw.normal(0, 2, (100, 4)) + [2, -1, 2, -1])
    scores = CalibraEval().fit(views).decision_function(views)
    assert (np.abs(scores) > 1e-9).all()
    assert np.mean(scores * lead > 0) > 0.7


def test_a_swap_negates_both_even_when_they_are_fitted_anew():
    views, _ = biased_views(200)
    views[0, 1] = views[1, 0] = np.nan
    mirrored = views[:, [2, 3, 0, 1]]
    assert_allclose(
        CalibraEval().fit(mirrored[2:]).decision_function(mirrored),
        -CalibraEval().fit(views[2:]).decision_function(views),
        atol=0.01,
    )
    assert_allclose(
        PriDe().fit(mirrored[2:]).decision_function(mirrored, b_first=True),
        -PriDe().fit(views[2:]).decision_function(views),
    )


def test_the_gradient_matches_finite_differences():
    draw = np.random.default_rng(0)
    places, start = draw.integers(0, 30, (20, 3)), draw.normal(size=31)
    assert check_grad(lambda x: objective(x, places, 0.05)[0], lambda x: objective(x, places, 0.05)[1], start) < 1e-5
