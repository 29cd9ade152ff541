from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from support import scipy_lqr

from lqrbench.control import (
    average_cost,
    certified_lqr,
    cost_gradient,
    inner,
    joint_cost,
    lyapunov,
    riccati,
    solve_normal_equations,
    stationary,
)
from lqrbench.control.modes import unreachable_modes
from lqrbench.errors import InputError
from lqrbench.plants.presets import preset

SIZES = st.sampled_from([(1, 1), (2, 1), (3, 3), (4, 2), (13, 4)])
SEEDS = st.integers(0, 10**6)


def random_problem(size, seed):
    (n, m), rng = size, np.random.default_rng(seed)
    half = rng.normal(size=(n + m, n + m))
    return rng.normal(size=(n, n)) / np.sqrt(n), rng.normal(size=(n, m)), half @ half.T + 0.1 * np.eye(n + m)


@given(SIZES, SEEDS)
def test_riccati_with_a_cross_term_agrees_with_scipy(size, seed):
    A, B, C = random_problem(size, seed)
    n = len(A)
    P, K = scipy_lqr(A, B, C[:n, :n], C[n:, n:], C[:n, n:])
    found = riccati(np.hstack([A, B]), C)
    np.testing.assert_allclose(found.P[0], P, atol=1e-7 * np.abs(P).max())
    np.testing.assert_allclose(found.K[0], K, atol=1e-7 * np.abs(K).max())


@given(SIZES, SEEDS)
def test_the_optimal_gain_costs_the_trace_of_PW(size, seed):
    A, B, C = random_problem(size, seed)
    model, W = np.hstack([A, B]), C[: len(A), : len(A)]
    found = riccati(model, C)
    assert average_cost(model, found.K, C, W) == pytest.approx(inner(found.P, W), rel=1e-7)


@given(SIZES, SEEDS, st.floats(0, 0.999))
def test_lyapunov_agrees_with_scipy(size, seed, radius):
    A, _, C = random_problem(size, seed)
    D, W = A * radius / np.abs(np.linalg.eigvals(A)).max(), C[: len(A), : len(A)]
    X = scipy.linalg.solve_discrete_lyapunov(D, W)
    np.testing.assert_allclose(lyapunov(D, W), X, atol=1e-8 * np.abs(X).max())


def test_the_gradient_agrees_with_finite_differences():
    A, B, C = random_problem((4, 2), 0)
    model, W, nudges = np.hstack([A, B]), C[:4, :4], 1e-6 * np.eye(24).reshape(24, 4, 6)
    slopes = inner(riccati(model + nudges, C).P - riccati(model - nudges, C).P, W) / 2e-6
    gradient = cost_gradient(model[None], riccati(model, C), W)
    np.testing.assert_allclose(gradient.ravel(), slopes, atol=1e-6 * np.abs(slopes).max())


def test_a_model_without_a_solution_spoils_no_other():
    found = riccati(np.array([[[2.0, 0.0]], [[1.0, 1.0]], [[np.nan, 1.0]], [[1.0, 0.0]]]), np.eye(2))
    assert found.solved.tolist() == [False, True, False, False]
    assert found.P[1, 0, 0] == pytest.approx((1 + 5**0.5) / 2, rel=1e-14)
    assert np.isnan(found.K[~found.solved]).all()


def test_an_unstable_loop_has_no_covariance():
    assert np.isinf(lyapunov(np.array([[1.0]]), np.eye(1))).all()
    assert np.isnan(stationary(np.array([[2.0, 1.0]]), np.array([[-0.5]]), np.eye(1))).all()


@given(*(st.floats(low, high) for low, high in ((-3, 3), (-8, 3), (-8, 8), (-8, 8))))
def test_scalar_plants_of_any_scale_match_the_closed_form(a, log_b, log_q, log_r):
    b, q, r = 10**log_b, 10**log_q, 10**log_r
    t = r * (a - 1) * (a + 1) + q * b * b
    root = np.sqrt(t * t + 4 * b * b * q * r)
    p = (t + root) / (2 * b * b) if t > 0 else 2 * q * r / (root - t)
    if abs(abs(a) - 1) > 1e-6:
        assert certified_lqr(*(np.array([[value]]) for value in (a, b, q, r))).P[0, 0] == pytest.approx(p, rel=1e-6)


@given(SIZES, SEEDS)
def test_states_in_units_a_million_apart_give_the_same_regulator(size, seed):
    A, B, C = random_problem(size, seed)
    n = len(A)
    unit = 10 ** np.random.default_rng(seed).uniform(-6, 6, n)
    P, _ = scipy_lqr(A, B, C[:n, :n], C[n:, n:])
    found = certified_lqr(A * unit / unit[:, None], B / unit[:, None], C[:n, :n] * np.outer(unit, unit), C[n:, n:])
    np.testing.assert_allclose(found.P / np.outer(unit, unit), P, atol=1e-6 * np.abs(P).max())


@given(SEEDS)
def test_a_hidden_mode_is_found_in_any_basis_and_units(seed):
    rng = np.random.default_rng(seed)
    A, B = rng.normal(size=(4, 4)), rng.normal(size=(4, 2))
    A[3], B[3] = [0, 0, 0, 1.3], 0
    basis = 10 ** rng.uniform(-4, 4, (4, 1)) * np.linalg.qr(rng.normal(size=(4, 4)))[0]
    A, B = basis @ A @ np.linalg.inv(basis), basis @ B
    assert unreachable_modes(A, B) == pytest.approx([1.3])
    with pytest.raises(InputError, match=r"mode at 1\.3 cannot be stabilised"):
        certified_lqr(A, B, np.eye(4), np.eye(2))


def test_a_plant_that_overflows_is_refused():
    with pytest.raises(InputError, match="ill-conditioned"):
        certified_lqr(np.array([[1e200]]), np.eye(1), np.eye(1), np.eye(1))


@pytest.mark.parametrize("weights", [[1, 1, 1, 1], [1, 0, 0, 0], [0, 1, 0, 1]])
@pytest.mark.parametrize("r", [1e-7, 1e-8, 1e-10])
def test_cheap_control_is_solved(weights, r):
    models = preset("boeing747").model + 0.01 * np.random.default_rng(0).normal(size=(12, 4, 6))
    Q, R = np.diag(np.array(weights, float)), r * np.eye(2)
    for model, found in zip(models, riccati(models, joint_cost(Q, R)).P, strict=True):
        P, _ = scipy_lqr(model[:, :4], model[:, 4:], Q, R)
        np.testing.assert_allclose(found, P, atol=1e-8 * np.abs(P).max())


@given(SIZES, SEEDS)
def test_the_certified_solver_takes_a_cross_term(size, seed):
    A, B, C = random_problem(size, seed)
    n = len(A)
    P, K = scipy_lqr(A, B, C[:n, :n], C[n:, n:], C[:n, n:])
    found = certified_lqr(A, B, C[:n, :n], C[n:, n:], C[:n, n:])
    for ours, theirs in zip(found, (P, K, C[n:, n:] + B.T @ P @ B), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-7 * np.abs(theirs).max())


def test_a_chain_of_twenty_integrators_needs_no_long_double(monkeypatch):
    """Exact arithmetic checks it: the gain's own cost, by one Newton step, differs from P by under 1e-6."""
    monkeypatch.setattr(np, "longdouble", np.float64)
    A, B = np.eye(20) + np.eye(20, k=1), np.eye(20)[:, -1:]
    P, K, _ = certified_lqr(A, B, np.eye(20), np.eye(1))
    exact = np.vectorize(Fraction, otypes=[object])
    D, unit = exact(A) + exact(B) @ exact(K), np.sqrt(np.diag(P))
    residual = (exact(np.eye(20)) + exact(K).T @ exact(K) + D.T @ exact(P) @ D - exact(P)).astype(float)
    error = lyapunov(D.astype(float).T * unit / unit[:, None], residual / np.outer(unit, unit))
    assert np.abs(error).max() < 1e-6


@pytest.mark.parametrize(("n", "d"), [(1, 2), (4, 6), (9, 17), (130, 141)])
def test_the_normal_equations_agree_with_numpy(n, d):
    rng = np.random.default_rng(d)
    z, cross = rng.normal(size=(3, d, 2 * d)), rng.normal(size=(3, n, d))
    V = z @ z.mT
    V[2, -1, -1] = -1.0
    M, root, logdet = solve_normal_equations(V, cross)
    np.testing.assert_allclose(M[:2], np.linalg.solve(V, cross.mT).mT[:2], atol=1e-12)
    np.testing.assert_allclose((root.mT @ root)[:2], np.linalg.inv(V)[:2], atol=1e-12)
    np.testing.assert_allclose(logdet, [*np.linalg.slogdet(V)[1][:2], np.nan], rtol=1e-12)
