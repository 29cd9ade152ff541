"""The gate's tests on made-up scores, and their false alarms and power on real ones."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import lqrbench
from lqrbench.analysis.capped import cap
from lqrbench.gate.comparability import differences
from lqrbench.gate.judge import LEVEL
from lqrbench.gate.regression import Sample, compare
from lqrbench.gate.significance import p_higher, p_higher_mean
from lqrbench.gate.tail import chance_against_none

FIVE = ["ce", "perturbed_ce", "lazy_psrl", "ts", "ofu"]


def change(before, after, start=0, entries=1):
    old, new = (Sample(first + np.arange(len(x)), np.asarray(x, float)) for first, x in ((0, before), (start, after)))
    return compare(old, new, 1000.0, 0.05, LEVEL / entries)


def fails(change):
    return change.worse or change.too_few_seeds


def test_the_same_seeds_are_paired_and_the_tolerance_is_kept():
    scores = np.random.default_rng(0).lognormal(0, 1, 40)
    assert [change(scores, factor * scores).worse for factor in (1, 1.04, 1.06)] == [False, False, True]
    assert [change(scores, scores / factor).better for factor in (1, 1.04, 1.06)] == [False, False, True]
    assert not change(scores, 1.06 * scores[::-1], start=100).worse
    assert change(scores, 1.06 * scores[10:30], start=10).worse


BASELINES = {
    "narrow": lambda rng: rng.lognormal(0, 0.1, 100),
    "heavy-tailed": lambda rng: rng.pareto(0.5, 100) + 0.01,
    "diverging": lambda rng: np.where(np.arange(100) < 90, rng.lognormal(0, 1, 100), np.inf),
}


@pytest.mark.parametrize("entries", [1, 192])
@pytest.mark.parametrize("baseline", BASELINES)
@pytest.mark.parametrize(("runs", "factor"), [(3, np.inf), (5, 1000), (20, 10), (100, 1.2)])
def test_a_few_broken_runs_or_a_small_rise_in_all_fail(runs, factor, baseline, entries):
    rng = np.random.default_rng(0)
    for _ in range(3):
        before = BASELINES[baseline](rng)
        after = before * np.where(np.arange(100) < runs, factor, 1)
        found = change(before, after, entries=entries)
        assert found.worse
        assert set(found.worsened) == set(range(min(runs, np.isfinite(before).sum())))
        assert not fails(change(before, before, entries=entries))


@given(st.integers(0, 2**32), st.floats(0, 5), st.integers(0, 90), st.sampled_from([1, 192]))
def test_whatever_the_baseline_no_change_passes_and_three_newly_diverged_runs_fail(seed, spread, diverged, entries):
    rng = np.random.default_rng(seed)
    before = rng.permutation(np.where(np.arange(100) < diverged, np.inf, rng.lognormal(0, spread, 100)))
    after, broken = before.copy(), np.flatnonzero(np.isfinite(before))[:3]
    after[broken] = np.inf
    assert not fails(change(before, before, entries=entries))
    assert change(before, after, entries=entries).far_worse == broken.tolist()


@pytest.mark.parametrize("common", [0.3, 0.8, 1.04])
def test_three_diverged_runs_fail_when_the_others_move_by_a_common_factor(common):
    rng = np.random.default_rng(1)
    before = rng.lognormal(0, 0.3, 100)
    after = before * rng.lognormal(np.log(common), 0.03, 100)
    assert not fails(change(before, after, entries=192))
    after[:3] = np.inf
    assert change(before, after, entries=192).far_worse == [0, 1, 2]


@pytest.mark.parametrize("start", [0, 500])
@pytest.mark.parametrize(("runs", "factor"), [(5, np.inf), (5, 1000), (20, 10)])
def test_broken_runs_fail_even_if_every_draw_is_new(runs, factor, start):
    before, after = np.random.default_rng(1).lognormal(0, 0.3, (2, 100))
    after[:runs] *= factor
    assert change(before, after, start, entries=192).worse


@pytest.mark.parametrize(("baseline_seeds", "needed"), [(50, 9), (100, 5), (300, 3), (3000, 3)])
def test_on_new_draws_a_larger_baseline_needs_fewer_broken_runs(baseline_seeds, needed):
    rng = np.random.default_rng(1)
    before, after = rng.lognormal(0, 0.3, baseline_seeds), rng.lognormal(0, 0.3, 100)
    broken = (np.where(np.arange(100) < runs, 1e4, after) for runs in (needed - 1, needed))
    assert [change(before, each, start=5000, entries=192).worse for each in broken] == [False, True]


@pytest.mark.parametrize(("count", "runs", "baseline_runs"), [(3, 100, 100), (5, 100, 100), (3, 100, 300), (5, 8, 8)])
def test_the_chance_against_a_clean_baseline_is_the_largest_that_any_rate_gives(count, runs, baseline_runs):
    rng, trials = np.random.default_rng(5), 200_000
    shares = [
        np.mean((rng.binomial(baseline_runs, rate, trials) == 0) & (rng.binomial(runs, rate, trials) >= count))
        for rate in count / (runs + baseline_runs) * np.array([0.5, 0.9, 1, 1.1, 1.2, 2])
    ]
    chance = chance_against_none(count, runs, baseline_runs)
    assert chance == pytest.approx(max(shares), abs=4 * np.sqrt(chance / trials))


@pytest.mark.parametrize("start", [0, 500])
def test_more_blow_ups_fail_against_an_unstable_baseline_though_the_median_improves(start):
    before, after = np.random.default_rng(1).lognormal([[0], [-0.5]], 0.3, (2, 100))
    before[-1], after[:12] = 1e9, 30
    assert sorted(change(before, after, start).far_worse) == list(range(start, start + 12))
    assert not change(before, np.roll(before, 50), start).worse


@pytest.mark.parametrize("factor", [1e5, np.inf])
def test_five_broken_runs_of_eight_fail_and_the_worst_is_named_first(factor):
    before = np.array([1, 3, 2, 900, 5, 4, 2.5, 1.5])
    found = change(before, before * np.where(np.arange(8) < 5, factor, 1))
    assert found.far_worse == ([3, 4, 1, 2, 0] if factor < np.inf else [0, 1, 2, 3, 4])


def test_runs_that_break_are_weighed_against_runs_that_are_mended():
    before = np.where(np.arange(100) < 10, np.inf, np.linspace(1, 2, 100))

    def after(broken, mended):
        return np.r_[[1.0] * mended, before[mended:-broken], [np.inf] * broken]

    cases = {(1, 0): False, (2, 0): True, (4, 1): False, (5, 1): True, (6, 2): False, (7, 2): True, (6, 6): False}
    assert {runs: change(before, after(*runs)).worse for runs in cases} == cases


def test_the_capped_mean_sees_what_ranks_and_the_tail_do_not():
    before = np.random.default_rng(2).lognormal(0, 0.3, 100)
    found = change(before, before * np.where(np.arange(100) < 30, 2, 1), entries=5)
    assert (found.mean_worse, found.typical_worse, found.far_worse) == (True, False, [])


@given(st.lists(st.integers(-30, 100), min_size=1, max_size=9))
def test_the_p_value_of_a_mean_bounds_that_of_every_flip_of_signs(gaps):
    gaps = np.array(gaps, float)
    exact = np.mean(np.array(list(product([-1, 1], repeat=len(gaps)))) @ gaps >= gaps.sum())
    bound = p_higher_mean(np.zeros(len(gaps)), gaps)
    assert exact * (1 - 1e-9) <= bound <= 1
    if (gaps > 0).all():
        assert bound == pytest.approx(exact)


@pytest.mark.validate
@pytest.mark.parametrize("spread", [0.7, 1.5])
@pytest.mark.parametrize("rate", [0.005, 0.015, 0.03, 0.05, 0.1, 0.2, 0.5, 0.9])
def test_false_alarms_at_each_rate_of_divergence(rate, spread):
    rng, trials = np.random.default_rng(6), 2000
    pairs = np.where(rng.random((trials, 2, 100)) < rate, np.inf, rng.lognormal(0, spread, (trials, 2, 100)))
    failed = sum(fails(change(*pair)) for pair in pairs)
    print(f"diverging at {rate}, spread {spread}: failed {failed} of {trials}")
    assert failed <= 0.02 * trials


@pytest.mark.parametrize("rate", [0.015, 0.03, 0.2])
def test_diverging_as_often_as_the_baseline_seldom_fails(rate):
    """Every pair of counts that chance could give is judged once, and weighed by that chance."""
    rng, counts = np.random.default_rng(3), np.arange(101)
    weights = stats.binom.pmf(counts, 100, rate)
    before, after = rng.permuted([np.linspace(1, 2, 100)] * 2, axis=1)
    first, second = rng.permuted([np.arange(100)] * 2, axis=1)
    passed = sum(
        weights[was] * weights[now]
        for was, now in product(counts[weights > 1e-4], repeat=2)
        if not fails(change(np.where(first < was, np.inf, before), np.where(second < now, np.inf, after)))
    )
    assert passed >= 0.98


def test_one_diverged_run_in_eight_fails_only_against_enough_clean_seeds():
    new, rng = [10, 11, 12, 13, 14, 15, 16, np.inf], np.random.default_rng(1)
    for start in (0, 5000):
        assert change(rng.uniform(10, 17, 1000), new, start).diverges_more
        assert not change(rng.uniform(10, 17, 100), new, start).diverges_more


def test_divergence_is_paired_too():
    before = np.where(np.arange(100) < 40, np.inf, 1.0)
    after = np.where(np.arange(100) < 48, np.inf, 1.0)
    assert change(before, after).diverges_more
    assert change(after, before).diverges_less
    assert not change(before, after, start=100).diverges_more


def test_runs_that_all_diverged_are_no_worse_than_before():
    same = change([np.inf] * 20, [np.inf] * 20)
    assert not fails(same)
    assert same.detectable == np.inf


@pytest.mark.parametrize("start", [0, 100])
@pytest.mark.parametrize("seeds", range(1, 9))
def test_too_few_seeds_means_that_no_rise_in_the_typical_run_would_fail(seeds, start):
    scores = 10 + np.arange(1.0, seeds + 1)
    assert change(scores, scores, start).too_few_seeds != change(scores, 1e6 * scores**2, start).typical_worse


def test_with_many_seeds_a_median_must_double_beyond_chance():
    before, after = np.random.default_rng(4).permuted([np.logspace(-2, 2, 100)] * 2, axis=1)
    assert not fails(change(before, 2.2 * after))
    mostly_diverged = np.where(np.arange(100) < 85, np.inf, np.linspace(1, 2, 100))
    assert fails(change(mostly_diverged, 3 * mostly_diverged, start=100))


def test_a_large_rise_that_chance_could_explain_is_no_pass():
    before, after = np.random.default_rng(4).lognormal(0, 1, (2, 8))
    found = change(before, after * 2.5 * np.median(before) / np.median(after), start=100)
    assert (found.worse, found.too_few_seeds) == (False, True)
    wide = np.logspace(-4, 4, 8)
    assert change(wide, wide, start=100).too_few_seeds


@pytest.mark.parametrize("paired", [True, False])
def test_the_detectable_rise_fails_four_times_in_five(paired):
    rng, trials = np.random.default_rng(2), 300
    pairs = rng.lognormal(0, 0.7, (trials, 2, 100))
    rise = np.median([change(*pair, start=0 if paired else 100).detectable for pair in pairs[:25]])
    caught = np.mean([p_higher(1.05 * before, (1 + rise) * after, paired) <= LEVEL for before, after in pairs])
    assert caught == pytest.approx(0.8, abs=4 * np.sqrt(0.8 * 0.2 / trials))


def test_settings_are_compared_up_to_round_off_on_any_scale():
    gain = [[1e6, 0.0], [1e-17, 1e-6]]
    assert not list(differences({"K": gain}, {"K": [[1e6 + 1e-4, 1e-11], [-3e-17, 1e-6]]}, "the"))
    found = differences({"K": gain}, {"K": [[1e6, 0.0], [0.0, 1.1e-6]]}, "the")
    assert list(found) == ["the K[1][1] was 1e-06 and is 1.1e-06"]
    assert list(differences(gain, [[1.0, 2.0]], "K")) == ["K was 2 x 2 and is 1 x 2"]
    assert list(differences(None, {"std": 1}, "prior")) == ['prior was null and is {"std": 1}']


def pool(folder, plant, algorithms, seeds, **more):
    """Scores (algorithms, seeds) at T = 2000, to draw samples from, and their cap."""
    config = {"plant": plant, "algorithms": algorithms, "seeds": seeds, "horizon": 2000} | more
    runs = lqrbench.run(config | {"name": "x", "log": "checkpoints", "diagnostics": False}, out=folder, jobs=1).runs
    return runs.score.to_numpy().reshape(len(algorithms), seeds), cap(runs.floor.mean(), runs.J_star.mean(), 2000)


def share_failed(before, after, most, trials, *, same_seeds):
    """How often a gate of five entries fails, with 100 runs for the baseline and 100 others for the results.

    With `same_seeds` they go by the same seeds, as after a change that draws every random number anew.
    """
    rng, failed, rises = np.random.default_rng(3), 0, []
    for _ in range(trials):
        old, new = rng.choice(before.shape[1], (2, 100), replace=False)
        changes = [
            compare(Sample(old, first[old]), Sample(old if same_seeds else new, second[new]), most, 0.05, LEVEL / 5)
            for first, second in zip(before, after, strict=True)
        ]
        failed += any(map(fails, changes))
        rises.append([each.detectable for each in changes])
    print(f"same seeds: {same_seeds}; failed {failed} of {trials}; could detect {np.median(rises, axis=0).round(2)}")
    return failed / trials


@pytest.mark.validate
@pytest.mark.parametrize("plant", ["laplacian", "boeing747"])
def test_false_alarms_on_reshuffled_draws_are_rare(tmp_path, plant):
    scores, most = pool(tmp_path, plant, FIVE, 4000)
    print(f"{plant}: diverged {np.isinf(scores).sum(axis=1)}, over the cap {(scores > most).sum(axis=1)}")
    assert max(share_failed(scores, scores, most, 1000, same_seeds=same) for same in (True, False)) <= 0.02


@pytest.mark.validate
@pytest.mark.parametrize(
    "plant", ["boeing747", {"preset": "boeing747", "prior": {"samples": 12}}], ids=["fixed", "prior"]
)
def test_false_alarms_are_rare_for_algorithms_that_really_diverge(tmp_path, plant):
    scores, most = pool(tmp_path, plant, ["ce", "explore_commit", "lspi", "randomized_ce", "ofu_episodic"], 4000)
    print(f"{plant}: diverged {np.isinf(scores).mean(axis=1)}")
    assert np.isinf(scores[1:3]).any(axis=1).all()
    assert max(share_failed(scores, scores, most, 1000, same_seeds=same) for same in (True, False)) <= 0.02


@pytest.mark.validate
def test_a_slight_change_that_moves_the_blow_ups_to_other_seeds_seldom_fails(tmp_path):
    algorithms = [{"name": "explore_commit", "explore": steps} for steps in (90, 91)]
    (before, after), most = pool(tmp_path, "boeing747", algorithms, 4000)
    rng, trials = np.random.default_rng(3), 1000
    samples = [rng.choice(4000, 100, replace=False) for _ in range(trials)]
    failed = sum(fails(compare(Sample(s, before[s]), Sample(s, after[s]), most, 0.05, LEVEL)) for s in samples)
    print(f"diverged {np.isinf(before).mean()} and {np.isinf(after).mean()}; failed {failed} of {trials}")
    assert failed <= 0.02 * trials


@pytest.mark.parametrize(("seeds", "trials"), [(200, 30), pytest.param(4000, 1000, marks=pytest.mark.validate)])
def test_half_again_as_much_input_noise_is_caught(tmp_path, seeds, trials):
    algorithms = [{"name": "perturbed_ce", "scale": scale} for scale in (0.5, 0.75)]
    scores, most = pool(tmp_path, "laplacian", algorithms, seeds, warmup={"steps": 50, "excitation": 1})
    assert share_failed(scores[:1], scores[1:], most, trials, same_seeds=False) >= 0.95


@pytest.mark.validate
@pytest.mark.parametrize("plant", ["laplacian", "boeing747"])
def test_real_runs_that_are_made_worse_fail(tmp_path, plant):
    scores, most = pool(tmp_path, plant, FIVE, 1000)
    seeds = np.arange(100)
    for (runs, factor), entries in product([(3, np.inf), (5, np.inf), (5, 1000), (20, 10), (100, 1.2)], [1, 192]):
        failed = {"same": 0, "new": 0}
        for samples in scores.reshape(len(FIVE), 10, 100):
            for before, other in zip(samples, np.roll(samples, 1, axis=0), strict=True):
                for draws, base in (("same", before), ("new", other)):
                    after = Sample(seeds, base * np.where(seeds < runs, factor, 1))
                    failed[draws] += fails(compare(Sample(seeds, before), after, most, 0.05, LEVEL / entries))
        print(f"{plant}, {runs} runs x {factor}, {entries} entries: of 50, failed {failed}")
        assert failed["same"] == 50
