"""A plant: x' = A x + B u + w, with cost x'Qx + u'Ru + 2 x'Nu."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lqrbench.control import Array, Optimum, certified_lqr, joint_cost
from lqrbench.plants.floor import floor_constant, kappa
from lqrbench.plants.noise import Noise


@dataclass(frozen=True)
class Prior:
    """[A B] is Gaussian around the plant's own, truncated to ||[A B]||_F <= max_norm and J* <= max_cost.

    Either each entry has this `std`, or the draw is so many `samples` away. The second kind keeps only plants on which
    the stated plant's optimal gain costs at most 5 of their J*.
    """

    std: float | None
    max_norm: float | None
    max_cost: float
    samples: float | None = None


@dataclass(frozen=True)
class Signals:
    """What people call the states and then the inputs, and their units, which may be "". `dt` is a step in seconds."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    dt: float | None = None

    @classmethod
    def unnamed(cls, n: int, m: int) -> "Signals":
        """x1 to xn and u1 to um."""
        names = [f"x{i + 1}" for i in range(n)] + [f"u{j + 1}" for j in range(m)]
        return cls(tuple(names), ("",) * (n + m))

    @property
    def labels(self) -> list[str]:
        """Each name with its unit, as in `force (N)`."""
        return [f"{name} ({unit})" if unit else name for name, unit in zip(self.names, self.units, strict=True)]


@dataclass(frozen=True, eq=False)
class Plant:
    """A (n, n), B (n, m), Q (n, n), R (m, m), N (n, m) and x0 (n,), in the user's units.

    With a prior, A and B are its mean. With an `input_limit` (m,), each input is clipped to +- its limit; the optimum
    stays that of the plant without one. `signals` changes no number.
    """

    A: Array
    B: Array
    Q: Array
    R: Array
    noise: Noise
    x0: Array
    prior: Prior | None = None
    N: Array = None  # type: ignore[assignment]
    input_limit: Array | None = None
    signals: Signals = field(default=None, compare=False)  # type: ignore[assignment]

    def __post_init__(self) -> None:
        """Fill in the defaults that depend on the plant's size."""
        if self.N is None:
            object.__setattr__(self, "N", np.zeros(self.B.shape))
        if self.signals is None:
            object.__setattr__(self, "signals", Signals.unnamed(self.n, self.m))

    @property
    def n(self) -> int:
        return self.B.shape[0]

    @property
    def m(self) -> int:
        return self.B.shape[1]

    @property
    def is_named(self) -> bool:
        """Whether any state or input has a name or a unit of its own."""
        return self.signals.labels != Signals.unnamed(self.n, self.m).labels

    @property
    def model(self) -> Array:
        """[A B], (n, n + m)."""
        return np.hstack([self.A, self.B])

    @property
    def C(self) -> Array:
        """A step costs z'Cz, with z = [x; u]."""
        return joint_cost(self.Q, self.R, self.N)

    @cached_property
    def optimum(self) -> Optimum:
        """P, K* and H = R + B'PB. Raises InputError, with the reason, where they cannot be found to 1e-6."""
        return certified_lqr(self.A, self.B, self.Q, self.R, self.N)

    @property
    def J_star(self) -> float:
        return float(np.sum(self.optimum.P * self.noise.W))

    @property
    def floor_constant(self) -> float:
        """No learner's expected excess is much under this times sqrt(T). NaN under an input limit."""
        if self.input_limit is not None:
            return math.nan
        return float(floor_constant(self.model, self.optimum.P, self.optimum.K, self.noise.W))

    @property
    def regret_std(self) -> float | None:
        """s with R(T)/sqrt(T) -> N(0, s^2) under u = K* x, where s^2 = 4 kappa + Var(w'Pw).

        This is Proposition 1 of the survey, and kappa is the floor's. None for a prior, under an input limit, and
        unless the noise is independent over time with a finite fourth moment.
        """
        noise, (P, K, _) = self.noise, self.optimum
        if self.prior or self.input_limit is not None or "iid" not in noise.classes or math.isinf(noise.kurtosis):
            return None
        form = noise.mixing.T @ P @ noise.mixing
        own = 2 * np.sum(form**2) + (noise.kurtosis - 3) * np.sum(np.diag(form) ** 2)
        return math.sqrt(max(4 * float(kappa(self.model, P, K, noise.W)) + own, 0.0))
