"""Figures of final results: the leaderboard, the spread of regret over seeds, and Proposition 1."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lqrbench.analysis.capped import ROUND_OFF
from lqrbench.analysis.estimates import quantile
from lqrbench.report.figures.chart import Axis, Chart, Extent, Panel, Series, Style, extent_of, finite
from lqrbench.report.figures.over_time import FLOOR
from lqrbench.report.figures.views import View
from lqrbench.report.tables.formats import is_unsuited
from lqrbench.report.wording import NO_RANK
from lqrbench.store.manifest import PlantRecord


def leaderboard(view: View) -> Iterator[Chart]:
    """Each algorithm's mean in floors with its interval, and its figure on each plant."""
    if (board := view.summary.leaderboard) is None:
        return
    rows = []
    for row, on_plants in zip(board.table.itertuples(), board.by_plant.to_numpy(), strict=True):
        # An oracle's excess is round-off, which has no place on a log axis.
        if row.algorithm in view.rows and row.floors > ROUND_OFF:
            value, low, high = finite([[row.floors], [row.floors_low], [row.floors_high]])
            name, style, marks = view.marked(row.algorithm), view.styles[row.algorithm], finite(on_plants)
            extent = extent_of(np.append(value, np.clip(marks, value / 10, value * 10)), zero=True)
            line = Series("row", name, style, value, low=low, high=high, marks=marks, label=row.algorithm)
            rows.append(replace(line, name=f"{name} {NO_RANK}" if is_unsuited(row) else name, extent=extent))
    floor = Series("guide", "floor", FLOOR, np.ones(1), extent=extent_of(1))
    plants = len(board.by_plant.columns)
    panel = Panel(f"Across {plants} plants", None, Axis("mean excess / floor", log=True), None, [*rows, floor])
    caption = f"Capped excess at the horizon in floors: the mean over seeds and {plants} plants, with its 95% interval."
    caption += " Grey ticks are single plants. Lower is better."
    yield Chart("Leaderboard", caption, [panel] if rows else [], labels=view.rows)


def distribution(view: View) -> Iterator[Chart]:
    """A box for each algorithm's final regret."""
    caption = (
        "Final regret over seeds: the median, the quartiles, and the 5th to 95th percentile. Ticks are the extremes, "
        "if in view. A line that runs off the panel has reached runs that diverged or are far worse."
    )
    if any(plant.regret_std for plant in view.plants):
        caption += " The shade is where 95% of the optimal controller's runs end."
    labels = view.rows if len(view.plants) == 1 else view.labels
    yield Chart(
        "Final regret over seeds", caption, [_boxes(view, plant, labels) for plant in view.plants], labels=labels
    )


def _boxes(view: View, plant: PlantRecord, labels: Sequence[str]) -> Panel:
    finals = np.column_stack([view.summary.final(plant.label, label, "regret") for label in labels])
    points = np.array([quantile(finals, level).value for level in (0, 0.05, 0.25, 0.5, 0.75, 0.95, 1)])
    medians = points[3][np.isfinite(points[3])]
    typical = np.median(np.abs(medians)) if len(medians) else 0.0
    log = bool(len(medians) and medians.max() > 10 * typical > 0 and np.median(medians) > 0)
    whole = np.isfinite(points[5])
    spread = np.median(points[5, whole] - points[1, whole]) if whole.any() else typical
    series = []
    for label, ends, diverged in zip(labels, points.T, np.isinf(finals).sum(axis=0), strict=True):
        least, p5, low, median, high, p95, most = ends[:, None]
        reach = np.minimum(p95, median + 3 * spread)
        linear = extent_of(np.clip([least, most], p5 - spread / 4, reach + spread / 4)).linear
        extent = Extent(linear, extent_of(np.clip([low, median, p95], typical / 30, 1000 * typical)).log)
        box = Series("row", view.marked(label), view.styles[label], finite(median), None, low, high, label=label)
        note = "raised errors" if np.isnan(median) else f"{diverged} diverged" if diverged else ""
        series.append(replace(box, whiskers=np.r_[p5, p95], marks=finite(np.r_[least, most]), extent=extent, note=note))
    if plant.regret_std:
        edges = np.array([-1.96, 1.96]) * plant.regret_std * np.sqrt(view.horizon)
        in_view = extent_of(edges[1] * np.array([0.5, 1]))
        series.append(Series("zone", "95% of optimal runs", Style("#999999"), edges, extent=in_view))
    return Panel(view.name(plant.label), plant.label, Axis("final regret", log), None, series)


def fluctuation(view: View) -> Iterator[Chart]:
    """The histogram of R(T)/sqrt(T) under the optimal gain, against the normal density of Proposition 1."""
    panels = []
    labels = [entry.label for entry in view.summary.manifest.algorithms if entry.name == "optimal"][:1]
    for label in labels:
        for plant in view.plants:
            values = view.summary.final(plant.label, label, "regret") / np.sqrt(view.horizon)
            if (std := plant.regret_std) and np.isfinite(values).all():
                reach = max(4 * std, np.abs(values).max())
                bins = int(np.clip(4 * len(values) ** (1 / 3), 8, 80))
                heights, edges = np.histogram(values, bins, (-reach, reach), density=True)
                x = np.linspace(-reach, reach, 101)
                density = np.exp(-((x / std) ** 2) / 2) / (std * np.sqrt(2 * np.pi))
                style = view.styles.get(label, Style("#7f7f7f"))
                series = [
                    Series(
                        "histogram", view.marked(label), style, edges, heights, extent=extent_of(heights, zero=True)
                    ),
                    Series("guide", "normal limit", Style(), x, density, extent=extent_of(density)),
                ]
                x_axis = Axis("regret / $T^{1/2}$", fixed=True, limits=Extent((-reach, reach)))
                panels.append(Panel(view.name(plant.label), plant.label, x_axis, Axis("density", fixed=True), series))
    caption = (
        "The optimal controller's final regret over $T^{1/2}$, against its normal limit (Proposition 1 of the survey)."
    )
    yield Chart("Regret of the optimal controller", caption, panels, labels=labels)
