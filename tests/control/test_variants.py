"""The general kernels and the special ones give the same bits, and a small job compiles neither again."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from support import make_plant, make_task, run, with_noise

from lqrbench.control import riccati, solve_normal_equations, stationary, variants
from lqrbench.control.compiled import on_compile
from lqrbench.plants.presets import preset
from lqrbench.simulation import loop


@pytest.fixture
def use(monkeypatch):
    """Forget which kernels this process has chosen, and choose again with this patience, whatever is cached."""

    def forget():
        variants._solver.cache_clear()
        loop._stepper.cache_clear()

    def choose(patience, cached=False):
        forget()
        monkeypatch.setattr(variants, "PATIENCE", patience)
        monkeypatch.setattr(variants, "is_cached", lambda *_: cached)

    yield choose
    forget()


@pytest.mark.parametrize(("n", "m"), [(1, 1), (2, 3), (4, 2), (7, 1), (13, 7)])
def test_the_solvers_agree_to_the_bit_whatever_shares_their_lanes(use, n, m):
    rng = np.random.default_rng(n)
    models = rng.normal(size=(21, n, n + m)) * rng.uniform(0.1, 2, (21, 1, 1)) / np.sqrt(n)
    models[3], models[5, :, n:], models[9, 0, 0] = np.nan, 0.0, 1e200
    half = rng.normal(size=(21, n + m, n + m))
    C = half @ half.mT - rng.choice([0, 0, 0.1], (21, 1, 1)) * np.eye(n + m)

    def solve(rows):
        found = riccati(models[rows], C[rows])
        covariance = stationary(models[rows], found.K, np.eye(n))
        return [*found, covariance, *solve_normal_equations(C[rows], models[rows])]

    use(math.inf)
    general = solve(np.arange(21))
    assert 5 < general[2].sum() < 20
    use(0)
    for rows in (np.arange(21), rng.permutation(21)[:11]):
        np.testing.assert_equal(solve(rows), [part[rows] for part in general])


BOEING = preset("boeing747")
TASKS = {
    "doubling": (BOEING, "perturbed_ce", {}),
    "every step": (BOEING, "ts_always", {}),
    "a search": (with_noise(BOEING, "martingale"), "ofu", {}),
    "a limit": (replace(BOEING, input_limit=np.array([2.0, 3.0])), "planned_ce", {}),
    "a memory": (BOEING, "robust_sls", {"length": 3, "radius": 0.01}),
    "no learning": (with_noise(BOEING, "student_t"), "fixed", {}),
}


@pytest.mark.parametrize(("plant", "algorithm", "options"), TASKS.values(), ids=TASKS)
def test_a_run_does_not_depend_on_which_kernel_ran(use, plant, algorithm, options):
    task, outcomes = make_task(plant, algorithm, 200, **options), []
    for patience in (math.inf, 0, 1e-4):  # the last changes kernels in mid-run
        use(patience)
        outcomes.append(run(task, 3, diagnostics=True))
    for outcome in outcomes[1:]:
        assert np.isfinite(outcome.steps).any()
        for part in ("steps", "runs", "curves", "diagnostics"):
            np.testing.assert_equal(getattr(outcome, part), getattr(outcomes[0], part))


def test_a_small_job_at_a_new_size_compiles_nothing(use):
    use(variants.PATIENCE)
    run(make_task(BOEING, "lazy_psrl", 100), 3, diagnostics=True)
    compilations, rng = [], np.random.default_rng(0)
    with on_compile(compilations.append):
        for n, m in [(5, 3), (9, 1), (23, 2)]:
            plant = make_plant(rng.normal(size=(n, n)) / n, rng.normal(size=(n, m)))
            assert np.isfinite(run(make_task(plant, "lazy_psrl", 300), 3, diagnostics=True).steps).all()
    assert not compilations


@pytest.mark.parametrize(("cached", "expected"), [(False, "ggggsss"), (True, "sssssss")])
def test_the_special_kernel_is_used_if_cached_or_once_it_would_repay(use, monkeypatch, cached, expected):
    use(4, cached)
    monkeypatch.setattr(variants, "compiled_for", lambda kernel, _: kernel)
    monkeypatch.setattr(variants, "perf_counter", itertools.count().__next__)  # a second a call
    call = variants.Variants(lambda which: which, ("g",), ("s",))
    assert "".join(call() for _ in expected) == expected
