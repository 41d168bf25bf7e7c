"""Our Newton fits, against scikit-learn's and scipy's."""

import numpy as np
import pytest
from scipy import optimize
from sklearn.linear_model import LogisticRegression

from judgehouse.heads.base import fit_logistic
from judgehouse.heads.methods import blend
from judgehouse.heads.methods.route import Route
from judgehouse.heads.newton import minimise
from tests.heads.simulation import varied


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize(("rows", "columns", "noise"), [(0, 2, 1), (1, 1, 1), (30, 3, 0), (20, 150, 1), (500, 8, 3)])
@pytest.mark.parametrize("c", [0.003, 2.0])
def test_logistic_weights_are_those_of_scikit_learn(rows, columns, noise, c, symmetric):
    draw = np.random.default_rng(rows)
    features = draw.normal(size=(rows, columns)) * 3
    labels = np.sign(features[:, 0] + 1 + noise * draw.normal(size=rows))
    weights, intercept = fit_logistic(features, labels, c, symmetric=symmetric)
    if symmetric:
        features, labels = np.vstack([features, -features]), np.append(labels, -labels)
    model = LogisticRegression(C=c, fit_intercept=not symmetric, tol=1e-12, max_iter=10_000)
    model.fit(np.vstack([features, np.zeros((2, columns))]), np.append(labels, [1, -1]))
    assert [*weights, intercept] == pytest.approx([*model.coef_[0], model.intercept_[0]], abs=1e-5)


def test_route_picks_the_expert_whose_own_regression_is_surest():
    evidence, labels = varied()
    head = Route().fit(evidence, labels)
    fits = zip(head._features(evidence), head.weights_, head.intercepts_, strict=True)
    chances = np.column_stack([features @ weights + intercept for features, weights, intercept in fits])
    has_verdict = np.abs(evidence.preference[:, evidence.general]) > 1e-9
    rows = has_verdict.any(axis=1)
    picked = np.abs(head.shares(evidence)[:, evidence.general]).argmax(axis=1)
    assert picked[rows].tolist() == np.where(has_verdict, chances, -np.inf).argmax(axis=1)[rows].tolist()
    assert len(set(picked[rows])) > 1


@pytest.mark.parametrize("spread", blend.OWN_SPREADS)
@pytest.mark.parametrize("skills", [[0.6], [-0.6], [0.8, 0, -0.8], [0.3] * 12])
def test_the_blends_factors_are_those_that_scipy_finds(monkeypatch, skills, spread):
    agreements = np.tanh(skills + np.random.default_rng(0).normal(size=(150, len(skills)))) / len(skills)
    factors, evidence = blend._fit_factors(agreements, spread)
    monkeypatch.setattr(blend, "minimise", lambda loss, _, start: optimize.minimize(loss, start, jac=True).x)
    theirs, their_evidence = blend._fit_factors(agreements, spread)
    assert [*factors, evidence] == pytest.approx([*theirs, their_evidence], rel=1e-3, abs=1e-4)


def test_it_goes_down_where_the_loss_curves_the_wrong_way():
    found = minimise(lambda x: (np.cos(x).sum(), -np.sin(x)), lambda x: np.diag(-np.cos(x)), np.array([0.3]))
    assert np.cos(found) == pytest.approx([-1])
