"""The regression gate: an experiment against a baseline, entry by entry."""

import math
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd

from lqrbench.analysis.capped import cap, raised_step_cap
from lqrbench.gate.baseline import FORMAT, Baseline, Entry, setting, stored_scores
from lqrbench.gate.comparability import check_comparable
from lqrbench.gate.regression import Change, Sample, compare
from lqrbench.store import StoredResults
from lqrbench.store.manifest import Manifest
from lqrbench.text.words import number

LEVEL = 0.01
NEGLIGIBLE = 1e-12  # of the optimal cost J* T: a score below this is round-off around zero

Key = tuple[str, str, int]


@dataclass(frozen=True)
class Verdict:
    """On one plant, algorithm and horizon. `change` is None where there was nothing to compare.

    `seeds` are those to look at, the worst first.
    """

    plant: str
    algorithm: str
    horizon: int
    failures: list[str]
    remarks: list[str]
    change: Change | None = None
    seeds: list[int] = field(default_factory=list)


def _runs_by_cell(results: StoredResults) -> dict[Key, pd.DataFrame]:
    return dict(iter(results.runs.sort_values("seed").groupby(["plant", "algorithm", "horizon"], observed=True)))


def faults(results: StoredResults) -> dict[Key, str]:
    """The cells whose scores are not all there, or rest on an error, and why."""
    runs, seeds = _runs_by_cell(results), len(results.manifest.seeds)
    in_tuning = {(t.plant, t.algorithm) for t in results.manifest.tunings if any(trial.error for trial in t.trials)}
    found = {}
    for key in _keys(results.manifest):
        statuses = list(runs[key].status) if key in runs else []
        if "error" in statuses:
            found[key] = f"{statuses.count('error')} of {seeds} runs raised an error"
        elif len(statuses) < seeds:
            found[key] = f"unfinished: {len(statuses)} of {seeds} runs are stored"
        elif key[:2] in in_tuning:
            found[key] = "a tuning run raised an error"
    if results.missing and not found:
        return dict.fromkeys(_keys(results.manifest), f"unfinished: {results.missing[0]}")
    return found


def _keys(manifest: Manifest) -> list[Key]:
    """Not `manifest.cells`, which lacks a tuned sweep until its tuning has finished."""
    plants, algorithms = ([each.label for each in records] for records in (manifest.plants, manifest.algorithms))
    return list(product(plants, algorithms, manifest.horizons))


def record(results: StoredResults) -> Baseline:
    """The baseline of an experiment that has no `faults`."""
    entries = [
        Entry(plant=plant, algorithm=algorithm, horizon=horizon, scores=stored_scores(runs.score.to_numpy()))
        for (plant, algorithm, horizon), runs in sorted(_runs_by_cell(results).items())
    ]
    manifest = results.manifest
    plants = {plant.label: setting(plant) for plant in sorted(manifest.plants, key=lambda plant: plant.label)}
    return Baseline(
        lqrbench_baseline=1 if manifest.format == 1 else FORMAT,
        experiment=manifest.name,
        plants=plants,
        seeds=sorted(manifest.seeds),
        entries=entries,
    )


def judge(results: StoredResults, baseline: Baseline, tolerance: float) -> list[Verdict]:
    """A verdict for each entry of the baseline, then for each cell that it lacks."""
    manifest = results.manifest
    check_comparable(manifest, baseline)
    runs, broken = _runs_by_cell(results), faults(results)
    J_star = {plant.label: plant.J_star for plant in manifest.plants}
    entries = {(entry.plant, entry.algorithm, entry.horizon): entry for entry in baseline.entries}
    verdicts = []
    for key in dict.fromkeys([*entries, *_keys(manifest)]):
        if key in broken:
            verdicts.append(Verdict(*key, [broken[key]], []))
        elif key not in runs:
            verdicts.append(Verdict(*key, ["missing: in the baseline but not in the results"], []))
        elif key not in entries:
            verdicts.append(Verdict(*key, [], ["new: not in the baseline"]))
        else:
            plant, _, horizon = key
            least = NEGLIGIBLE * J_star[plant] * horizon
            old = _sample(baseline.seeds, entries[key].scores, least)
            scores = runs[key].score.to_numpy()
            if baseline.lqrbench_baseline == 1 and manifest.format > 1:
                scores = _format_1_scores(results, key, scores)
            new = _sample(list(runs[key].seed), stored_scores(scores), least)
            most = _cap(old, runs[key].floor.mean(), J_star[plant], horizon)
            change = compare(old, new, most, tolerance, LEVEL / len(entries))
            change = change._replace(medians=_or_zero(change.medians, least), means=_or_zero(change.means, least))
            verdicts.append(_verdict(key, old, new, change, tolerance))
    return verdicts


def _cap(baseline: Sample, floor: float, J_star: float, horizon: int) -> float:
    """The leaderboard's cap. Without a floor it follows the entry's own baseline, so that no change can move it."""
    if math.isnan(floor):
        J_star = raised_step_cap(baseline.scores[:, None, None], np.array([[J_star]]), horizon).item()
    return float(cap(floor, J_star, horizon))


def _or_zero(figures: tuple[float, float], least: float) -> tuple[float, float]:
    """The tests take logarithms, so scores were raised to `least`. A figure that is no more than that stands for 0."""
    before, after = (0.0 if math.isclose(figure, least) else figure for figure in figures)
    return before, after


def _format_1_scores(results: StoredResults, key: Key, scores: np.ndarray) -> np.ndarray:
    """`scores`, in the order of their seeds, from the warm-up's end even for an algorithm that skips the warm-up."""
    [start] = (plant.protocol.score_start for plant in results.manifest.plants if plant.label == key[0])
    if not start:
        return scores
    t, curves = results.arrays(*key, ["excess"])
    excess = curves["excess"][np.argsort(results.manifest.seeds)]
    from_step_0 = np.isfinite(scores) & (scores == excess[:, -1])
    return scores - np.where(from_step_0, excess[:, np.searchsorted(t, start)], 0)


def _sample(seeds: list[int], scores: list[float | None], least: float) -> Sample:
    return Sample(np.array(seeds), np.array([np.inf if score is None else max(score, least) for score in scores]))


def _verdict(key: Key, old: Sample, new: Sample, change: Change, tolerance: float) -> Verdict:
    """Whatever is worse than the tolerance in the table's figures is either a failure or explained."""
    was, now = np.isinf(old.scores), np.isinf(new.scores)
    diverged = f"{now.sum()} of {len(now)} diverged, against {was.sum()} of {len(was)}"
    above = "have risen" if change.paired else "are above the baseline's median"
    risen = f"{len(change.worsened)} of {change.seeds} runs {above} by more than the tolerance"
    figures = {"median": change.medians, "capped mean": change.means}
    rises = {
        name: f"the {name} has risen from {number(before)} to {number(after)}"
        for name, (before, after) in figures.items()
        if after > (1 + tolerance) * before
    }
    failures, remarks = [], []
    if change.typical_worse:
        failures.append(f"the score is worse: {risen}")
    if change.mean_worse:
        failures.append(rises.get("capped mean", "the capped mean has risen on the seeds that could be paired"))
    if change.far_worse:
        failures.append(f"{len(change.far_worse)} runs are far worse")
    if change.too_few_seeds:
        aim = f"tell from chance that {rises['median']}" if "median" in rises else "detect a regression"
        failures.append(f"too few seeds to {aim}: use more, here and in the baseline")
    if change.diverges_more:
        failures.append(f"divergence has risen: {diverged}")
    elif change.diverges_less:
        remarks.append(f"divergence has fallen: {diverged}")
    elif was.any() or now.any():
        remarks.append(diverged)
    # Runs that chance has reshuffled are not worth naming, unless they carry a rise.
    seeds = (change.far_worse or change.worsened) if change.worse or (rises and change.paired) else []
    if not failures:
        if now.mean() > was.mean():
            remarks += [*rises.values(), "chance could explain that, and more seeds would tell"]
            seeds = new.seeds[now].tolist()
        elif rises:
            remarks.append(f"{' and '.join(rises.values())}, which chance could explain")
        elif change.better:
            remarks.append("improved")
    return Verdict(*key, failures, remarks, change, seeds)
