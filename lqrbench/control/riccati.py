"""The discrete algebraic Riccati equation, for a batch of models. Gains act as u = K x."""

import math
from typing import Any, NamedTuple

import numpy as np

from lqrbench.control.compiled import kernel, subroutine
from lqrbench.control.lanes import Mask, zero
from lqrbench.control.linalg import block, invert, keep, load, operand, save, squared_norm, stack, whiten
from lqrbench.control.products import multiply, multiply_add
from lqrbench.control.scratch import Array, by_lane, scratch
from lqrbench.control.variants import solver

_DOUBLINGS = 50
_CORRECTIONS = 5
_RESIDUAL = 1e-8
_ERROR = 1e-12  # the relative error in P that doubling aims for


class Regulator(NamedTuple):
    """P (S, n, n), K (S, m, n), and whether each is a checked stabilising solution. The others are NaN."""

    P: Array
    K: Array
    solved: Array


def joint_cost(Q: Array, R: Array, N: Array | None = None) -> Array:
    """C = [[Q, N], [N', R]], so that a step costs z'Cz with z = [x; u]. N (n, m) is zero by default."""
    N = np.zeros((len(Q), len(R))) if N is None else N
    return np.block([[Q, N], [N.T, R]]).astype(float)


def riccati(models: Array, C: Array, *, residual: float = _RESIDUAL) -> Regulator:
    """Solve P = Q + A'PA + (A'PB + N) K with K = -(R + B'PB)^-1 (B'PA + N').

    `models` is [A B], (S, n, n + m); the cost C = [[Q, N], [N', R]] is one matrix or one per model, and may be
    indefinite. A solution counts if its closed loop is stable, R + B'PB is positive definite and the equation holds
    to the relative `residual`.
    """
    models = stack(models)
    count, n, d = models.shape
    if d <= n:
        raise ValueError(f"models must be [A B], of shape (S, n, n + m), not {models.shape}")
    P, K = np.full((count, n, n), np.nan), np.full((count, d - n, n), np.nan)
    solver(_riccati, count, d)(models, operand("C", C, count, d, d), float(residual), P, K)
    return Regulator(P, K, ~np.isnan(P[:, 0, 0]))


@subroutine
def _double(A: Array, G: Array, P: Array, X: Array, Y: Array, Z: Array, work: Array, running: Mask) -> Mask:
    """Turn Q, given in P, into the solution of P = Q + A'P (I + G P)^-1 A (Chu, Fan, Lin and Wang 2004).

    Each round doubles the horizon. A vanishes, with powers of the closed loop, only if the solution stabilises: the
    mask tells where |A|^2 fell to _ERROR. A lane that has stopped has A = G = 0, so further rounds leave it as it is.
    """
    vanished = 0
    for _ in range(_DOUBLINGS):
        keep(G, G, running)
        multiply(Y, G, P)
        for i in range(len(Y)):
            Y[i, i] += 1.0
        invert(Y, work)
        multiply(X, Y, A)
        multiply(Z, P, X)
        multiply_add(P, A.T, Z)
        multiply(Z, A, X)
        size = squared_norm(Z)
        vanished |= running & (size <= _ERROR)
        running &= (size > _ERROR) & (size < math.inf)
        if not running:
            break
        multiply(X, Y, G)
        multiply(Y, A, X)
        multiply_add(G, Y, A.T)
        keep(A, Z, running)
    return vanished


@kernel
def _riccati(wide: Any, models: Array, costs: Array, residual: float, all_P: Array, all_K: Array) -> None:
    """Start from P = Q, and solve for what is missing.

    That is a Riccati equation too, with R + B'PB in place of R. So R is never inverted, which would lose every digit
    when control is cheap. What round-off leaves is missing from P in the same way, and is corrected in the same way.
    """
    entry, (count, n, d) = zero(wide), models.shape
    m = d - n
    A, G, P, missing = scratch(entry, (n, n)), scratch(entry, (n, n)), scratch(entry, (n, n)), scratch(entry, (n, n))
    X, Y, Z = scratch(entry, (n, n)), scratch(entry, (n, n)), scratch(entry, (n, n))
    B, BH, H = scratch(entry, (n, m)), scratch(entry, (n, m)), scratch(entry, (m, m))
    N, K, whitened = scratch(entry, (m, n)), scratch(entry, (m, n)), scratch(entry, (m, n))
    model, weighted = scratch(entry, (n, d)), scratch(entry, (n, d))
    C, value, work = scratch(entry, (d, d)), scratch(entry, (d, d)), scratch(entry, (2, d))
    width = by_lane(A).shape[2]
    for s in range(0, count, width):
        load(model, models, s)
        if s == 0 or len(costs) > 1:
            load(C, costs, s)
        block(B, model, 0, n, 1.0)
        block(P, C, 0, 0, 1.0)
        pending = (1 << width) - 1
        for correction in range(_CORRECTIONS + 1):
            # The value of (x, u) is z' value z. K minimises it, and what is left must be P.
            block(value, C, 0, 0, 1.0)
            multiply(weighted, P, model)
            multiply_add(value, model.T, weighted)
            block(N, value, n, 0, -1.0)
            block(X, value, 0, 0, 1.0)
            if correction:
                block(H, value, n, n, 1.0)
                whiten(H, work)
                multiply(whitened, H, N)
                multiply(K, H.T, whitened)
                allowed = residual * residual * squared_norm(X)
                block(X, value, 0, 0, -1.0)
                multiply_add(X, whitened.T, whitened)
                for i in range(n):
                    for j in range(n):
                        X[i, j] += P[i, j]
                solved = pending & (squared_norm(X) <= allowed) & (allowed < math.inf) & (H[m - 1, m - 1] < math.inf)
                save(all_P, s, P, solved)
                save(all_K, s, K, solved)
                pending &= ~solved
                if not pending or correction == _CORRECTIONS:
                    break

            # The feedback u = K x + v removes the cross term. H may be indefinite on the way to the solution.
            block(H, value, n, n, 1.0)
            invert(H, work)
            multiply(K, H, N)
            block(A, model, 0, 0, 1.0)
            multiply_add(A, B, K)
            multiply(BH, B, H)
            multiply(G, BH, B.T)
            # What K really costs, [I; K]' value [I; K], hardly feels the error in K when H is nearly singular.
            block(H, value, n, n, 1.0)
            block(whitened, value, n, 0, 2.0)
            multiply_add(whitened, H, K)
            multiply(X, K.T, whitened)
            for i in range(n):
                for j in range(n):
                    missing[i, j] = value[i, j] + 0.5 * (X[i, j] + X[j, i]) - P[i, j]
            pending = _double(A, G, missing, X, Y, Z, work, pending)
            if not pending:
                break
            for i in range(n):
                for j in range(i + 1):
                    P[i, j] = P[j, i] = P[i, j] + 0.5 * (missing[i, j] + missing[j, i])
