"""Has one algorithm on one plant got worse: in its typical run, on average, or in a few runs that blow up?"""

import math
from typing import NamedTuple

import numpy as np

from lqrbench.gate.significance import margin, p_higher, p_higher_mean, p_more_often

BLOW_UP = 10  # the factor by which a run must get worse to count in the tail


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
    broken = paired and _still_match(before, after) and _broken_pairs(before, after, tolerance, level)
    clearest = p_higher(np.arange(1.0, len(before) + 1), len(before) + np.arange(1.0, len(after) + 1), paired)
    change = Change(
        paired=paired,
        seeds=len(after),
        medians=(float(np.median(before)), float(np.median(after))),
        means=(float(capped[0].mean()), float(capped[1].mean())),
        worsened=_worst_first(seeds, rise),
        far_worse=_worst_first(seeds, np.where(broken, rise, 0)) or _beyond_the_baseline(old, new, tolerance),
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
    doubled = _finite_median(after) > 2 * (1 + tolerance) * _finite_median(before)
    return change._replace(too_few_seeds=not change.worse and (blind or doubled))


def _worst_first(seeds: np.ndarray, sizes: np.ndarray) -> list[int]:
    """The seeds whose size is positive."""
    return seeds[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 0)]].tolist()


def _finite_median(scores: np.ndarray) -> float:
    finite = scores[np.isfinite(scores)]
    return float(np.median(finite)) if len(finite) else math.nan


def _still_match(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether a change has left the runs recognisable: a quarter are five times closer than two seeds would be."""
    finite = np.isfinite(before) & np.isfinite(after)
    old, new = np.log(before[finite]), np.log(after[finite])
    if len(old) < 2:
        return False
    strangers = [np.abs(np.roll(old, shift) - old) for shift in range(1, min(len(old), 10))]
    return bool(np.quantile(np.abs(new - old), 0.25, method="higher") <= np.quantile(strangers, 0.25) / 5)


def _broken_pairs(before: np.ndarray, after: np.ndarray, tolerance: float, level: float) -> np.ndarray:
    """Which runs got far worse, (S,), if too many did. The runs must `_still_match`.

    No draw was made again, so two runs that blow up are the change's doing, though an exact test could never say so.
    Each run that is mended as much offsets three. Runs that only double must outnumber those that halve beyond chance.
    """

    def beyond(factor: float, least: float) -> tuple[np.ndarray, np.ndarray]:
        return after > np.maximum(factor * before, least), before > np.maximum(factor * after, least)

    # A lucky run can be ten times worse and still be good, so it must pass the median too.
    broken, mended = beyond(max(BLOW_UP, 1 + tolerance), _finite_median(before))
    doubled, halved = beyond(2 * (1 + tolerance), 0)
    if p_more_often(halved, doubled, paired=True) <= level:
        return doubled
    return broken & (broken.sum() >= 2 + 3 * mended.sum())


def _beyond_the_baseline(old: Sample, new: Sample, tolerance: float) -> list[int]:
    """Three runs that diverge, or are far worse than the worst of a baseline in which none diverged.

    The longer the baseline's own tail, the further they must be, or chance would give three too often.
    """
    worst = float(old.scores.max())
    if math.isinf(worst):
        return []
    factor = max(BLOW_UP, 1 + tolerance, worst / float(np.median(old.scores)))
    beyond = np.isinf(new.scores) | (new.scores > factor * worst)
    enough = 3 * max(1, len(new.scores) / len(old.scores))
    return _worst_first(new.seeds, np.where(beyond, new.scores, 0)) if beyond.sum() >= enough else []
