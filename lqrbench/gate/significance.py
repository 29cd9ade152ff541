"""One-sided tests on two samples of positive scores, which are +inf where a run diverged."""

import math

import numpy as np
from scipy import optimize, stats

POWER = 0.8
LOG_OF_DIVERGED = 1e4
EXACT_UP_TO = 50


def _logs(scores: np.ndarray) -> np.ndarray:
    return np.minimum(np.log(scores), LOG_OF_DIVERGED)


def p_higher(before: np.ndarray, after: np.ndarray, paired: bool) -> float:
    """Wilcoxon's signed-rank test on log ratios if paired, else Mann and Whitney's."""
    if not paired:
        method = "exact" if len(before) * len(after) <= EXACT_UP_TO * 8 else "asymptotic"
        return float(stats.mannwhitneyu(after, before, alternative="greater", method=method).pvalue)
    ratios = (_logs(after) - _logs(before))[after != before]
    if not len(ratios):
        return 1.0
    method = "exact" if len(ratios) <= EXACT_UP_TO else "asymptotic"
    return float(stats.wilcoxon(ratios, alternative="greater", method=method).pvalue)


def p_higher_mean(before: np.ndarray, after: np.ndarray) -> float:
    """Chernoff's bound on the p-value of the sign-flip test for a mean, which holds however skewed the scores are.

    Runs on different seeds are paired by their order, which is as valid, and the larger sample's last are left out.
    """
    pairs = min(len(before), len(after))
    gaps = after[:pairs] - before[:pairs]
    if gaps.sum() <= 0:
        return 1.0
    gaps /= np.abs(gaps).max()

    def log_bound(log_slope: float) -> float:
        return float(np.sum(np.logaddexp(0, -2 * math.exp(log_slope) * gaps) - math.log(2)))

    return math.exp(optimize.minimize_scalar(log_bound, bounds=(-10, 20), method="bounded").fun)


def p_more_often(before: np.ndarray, after: np.ndarray, paired: bool) -> float:
    """For flags per seed: McNemar's exact test if paired, else Fisher's."""
    if not after.any():
        return 1.0
    if paired:
        return float(stats.binom.sf((after & ~before).sum() - 1, (after != before).sum(), 0.5))
    table = [[flags.sum(), (~flags).sum()] for flags in (after, before)]
    return float(stats.fisher_exact(table, alternative="greater").pvalue)


def margin(before: np.ndarray, after: np.ndarray, paired: bool, level: float) -> float:
    """The factor on every score that moves the rank statistic from its centre far enough to fail with POWER.

    Either statistic is the share of pairs that are positive: of differences, or of averages of two differences.
    """
    n, m = len(before), len(after)
    first, second = np.random.default_rng(0).integers([[n], [m]], size=(2, 50_000))
    if paired:
        ratios = _logs(after) - _logs(before)
        pairs, std = (ratios[first] + ratios[second]) / 2, math.sqrt((2 * n + 1) / (6 * n * (n + 1)))
    else:
        pairs, std = _logs(after)[second] - _logs(before)[first], math.sqrt((n + m + 1) / (12 * n * m))
    share = max(0.0, 0.5 - std * (stats.norm.isf(level) + stats.norm.ppf(POWER)))
    shift = np.median(pairs) - np.quantile(pairs, share)
    return math.exp(shift) if shift < 100 and np.isfinite(np.median(before)) else math.inf
