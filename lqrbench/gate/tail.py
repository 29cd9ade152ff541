"""Have a few runs blown up? No median shows that, and no exact test can see fewer than seven.

Scores are positive, and +inf where a run diverged. Each rule returns which of the new runs break it, as flags (S,).
"""

import math

import numpy as np
from scipy import stats

from lqrbench.gate.significance import p_more_often

BLOW_UP = 10  # the factor by which a run must get worse to count in the tail
UNSTABLE = 1000  # a baseline is unstable if one of its runs is this many times its median
CHANCE = 0.01  # how often an entry may go beyond a lucky baseline with no change to blame


def finite_median(scores: np.ndarray) -> float:
    finite = scores[np.isfinite(scores)]
    return float(np.median(finite)) if len(finite) else math.nan


def broken_pairs(before: np.ndarray, after: np.ndarray, tolerance: float, level: float) -> np.ndarray:
    """Runs that are far worse than they were on the same seed, if the change has left the others recognisable.

    No draw was then made again, so two runs that blow up are the change's doing. But in an unstable algorithm the least
    change decides anew which runs do, and then some improve: if any does it takes three, and two more for each old
    blow-up that has halved. Runs that only double must outnumber those that halve beyond chance.
    """
    factor = _common_factor(before, after)
    if factor is None:
        return np.zeros(len(after), bool)
    twice = 2 * (1 + tolerance)
    doubled = after > twice * before
    if p_more_often(before > twice * after, doubled, paired=True) <= level:
        return doubled
    median = finite_median(before)
    # A lucky run can be ten times worse and still be good, so it must pass the median too.
    broken = after > np.maximum(max(BLOW_UP, 1 + tolerance) * before, median)
    improved = factor * before > 1.05 * after
    mended = (factor * before > 2 * after) & (before > BLOW_UP * median)
    return broken & (broken.sum() >= 2 + improved.any() + 2 * mended.sum())


def _common_factor(before: np.ndarray, after: np.ndarray) -> float | None:
    """The factor, 1 or the median one, that takes a quarter of the runs five times closer to their new scores than two
    seeds are to each other. None if neither does: the runs have been reshuffled."""
    finite = np.isfinite(before) & np.isfinite(after)
    old, new = np.log(before[finite]), np.log(after[finite])
    if len(old) < 2:
        return None
    strangers = [np.abs(np.roll(old, step) - old) for step in range(1, min(len(old), 10))]
    for shift in (0, np.median(new - old)):
        if np.quantile(np.abs(new - old - shift), 0.25, method="higher") <= np.quantile(strangers, 0.25) / 5:
            return math.exp(shift)
    return None


def more_blow_ups(before: np.ndarray, after: np.ndarray, paired: bool, tolerance: float, level: float) -> np.ndarray:
    """Runs over ten times the median, if they are more frequent beyond chance.

    The median is that of both samples, which keeps the test exact.
    """
    allowed = (1 + tolerance) * before
    line = BLOW_UP * finite_median(np.r_[allowed, after])
    was, now = allowed > line, after > line
    if p_more_often(was, now, paired) > level:
        return np.zeros(len(after), bool)
    return now & ~was if paired else now


def beyond_the_baseline(before: np.ndarray, after: np.ndarray, tolerance: float) -> np.ndarray:
    """Runs that are far worse than the worst of a stable baseline, if there are more than its luck could explain."""
    worst = before.max()
    if not worst <= UNSTABLE * finite_median(before):
        return np.zeros(len(after), bool)
    beyond = after > max(BLOW_UP, 1 + tolerance) * worst
    count = int(beyond.sum())
    return beyond & (count >= 3 and chance_against_none(count, len(after), len(before)) <= CHANCE)


def chance_against_none(count: int, runs: int, baseline_runs: int) -> float:
    """The chance of `count` events or more in `runs` and none in the baseline, at the rate that makes it largest.

    This is an unconditional p-value, like Barnard's. For 5 in 100 against 100 it is 0.9%, where Fisher's is 3%.
    """
    rates = np.geomspace(0.1 / (runs + baseline_runs), 1, 500)
    return float(np.max((1 - rates) ** baseline_runs * stats.binom.sf(count - 1, runs, rates)))
