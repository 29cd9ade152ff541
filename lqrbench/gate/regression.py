"""Has one algorithm on one plant got worse: in its typical run, on average, or in a few runs that blow up?"""

from typing import NamedTuple

import numpy as np

from lqrbench.gate.significance import margin, p_higher, p_higher_mean, p_more_often
from lqrbench.gate.tail import BLOW_UP, beyond_the_baseline, broken_pairs, finite_median, more_blow_ups

MANY_SEEDS = 50


class Sample(NamedTuple):
    """Positive `scores` (S,), +inf where the run diverged, and their `seeds` (S,)."""

    seeds: np.ndarray
    scores: np.ndarray


class Change(NamedTuple):
    """Two samples compared on `seeds` seeds. `medians` and the capped `means` are the old one, then the new.

    `worsened` are the seeds whose score rose by more than the tolerance, the worst first; if not `paired`, those that
    are that far above the old median. `far_worse` are the seeds that fail the tail test, if it fails.
    `detectable` is the rise that fails four times in five at the noise seen; `detectable_unpaired`, on new seeds.
    """

    paired: bool
    seeds: int
    medians: tuple[float, float]
    means: tuple[float, float]
    worsened: list[int]
    far_worse: list[int]
    typical_worse: bool
    mean_worse: bool
    diverges_more: bool
    better: bool
    diverges_less: bool
    too_few_seeds: bool
    detectable: float
    detectable_unpaired: float

    @property
    def worse(self) -> bool:
        return self.typical_worse or self.mean_worse or self.diverges_more or bool(self.far_worse)


def compare(old: Sample, new: Sample, cap: float, tolerance: float, level: float) -> Change:
    """Scores are paired where one sample's seeds are all in the other. Each test errs with a chance of `level`.

    In the mean, a score counts for at most `cap`.
    """
    shared, in_old, in_new = np.intersect1d(old.seeds, new.seeds, return_indices=True)
    paired = len(shared) == min(len(old.seeds), len(new.seeds))
    seeds, before, after = (
        (shared, old.scores[in_old], new.scores[in_new]) if paired else (new.seeds, old.scores, new.scores)
    )
    # Divergence is rare, so it takes every seed that there is, and is paired only if that loses none.
    same_seeds = paired and len(old.seeds) == len(new.seeds)
    was, now = np.isinf(before if same_seeds else old.scores), np.isinf(after if same_seeds else new.scores)
    capped = np.minimum(before, cap), np.minimum(after, cap)
    expected = before if paired else np.median(before)
    rise = np.where(after > (1 + tolerance) * expected, after - np.minimum(expected, np.finfo(float).max), 0)
    unpaired_rise = (1 + tolerance) * margin(before, after, False, level) - 1
    detectable = (1 + tolerance) * margin(before, after, True, level) - 1 if paired else unpaired_rise
    broken = paired and broken_pairs(before, after, tolerance, level)
    broken = broken | more_blow_ups(before, after, paired, tolerance, level)
    beyond = beyond_the_baseline(old.scores, new.scores, tolerance)
    clearest = p_higher(np.arange(1.0, len(before) + 1), len(before) + np.arange(1.0, len(after) + 1), paired)
    change = Change(
        paired=paired,
        seeds=len(after),
        medians=(float(np.median(before)), float(np.median(after))),
        means=(float(capped[0].mean()), float(capped[1].mean())),
        worsened=_worst_first(seeds, rise, rise > 0),
        far_worse=_worst_first(seeds, rise, broken) or _worst_first(new.seeds, new.scores, beyond),
        typical_worse=p_higher((1 + tolerance) * before, after, paired) <= level,
        mean_worse=p_higher_mean((1 + tolerance) * capped[0], capped[1]) <= level,
        diverges_more=p_more_often(was, now, same_seeds) <= level,
        better=p_higher((1 + tolerance) * after, before, paired) <= level,
        diverges_less=p_more_often(now, was, same_seeds) <= level,
        too_few_seeds=False,
        detectable=detectable,
        detectable_unpaired=unpaired_rise,
    )
    # No test has failed; but perhaps none could, or they would miss a tenfold rise, or have just missed a doubling.
    blind = clearest > level or (1 + detectable > BLOW_UP * (1 + tolerance) and not (was.any() or now.any()))
    return change._replace(too_few_seeds=not change.worse and (blind or _doubled(before, after, tolerance, level)))


def _doubled(before: np.ndarray, after: np.ndarray, tolerance: float, level: float) -> bool:
    """Whether the median of the runs that did not diverge has doubled.

    With many seeds it must do so far beyond chance, or an algorithm whose scores span decades would fail at random.
    """
    allowed = (1 + tolerance) * before
    if not finite_median(after) > 2 * finite_median(allowed):
        return False
    few = min(len(before), len(after)) < MANY_SEEDS
    return few or p_higher(allowed[np.isfinite(allowed)], after[np.isfinite(after)], paired=False) <= level / 10


def _worst_first(seeds: np.ndarray, sizes: np.ndarray, chosen: np.ndarray) -> list[int]:
    return seeds[chosen][np.argsort(-sizes[chosen], kind="stable")].tolist()
