"""The floor: the least expected excess that learning can have, to first order for large T. docs/floor.md derives it."""

import numpy as np

from lqrbench.control import Array, closed_loop, inner, lyapunov


def kappa(models: Array, P: Array, K: Array, W: Array) -> Array:
    """tr(W P (S - W) P), for one model [A B] or a batch, given its optimal P and K.

    S is the stationary covariance of x under K.
    """
    loop = closed_loop(models, K)
    carried = loop @ lyapunov(loop, W) @ loop.mT  # S - W, without the cancellation
    return inner(P @ W @ P, carried)


def floor_constant(models: Array, P: Array, K: Array, W: Array) -> Array:
    """floor(T) / sqrt(T) = m sqrt(2 kappa), for one model [A B] or a batch, given its optimal P and K."""
    return K.shape[-2] * np.sqrt(2 * np.maximum(kappa(models, P, K, W), 0.0))
