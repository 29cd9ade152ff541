"""Figures against a setting: a swept option, a swept plant key, or the horizon."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lqrbench.analysis.capped import ROUND_OFF
from lqrbench.report import wording
from lqrbench.report.figures import palette
from lqrbench.report.figures.chart import (
    Axis,
    Chart,
    Extent,
    Panel,
    Series,
    Style,
    extent_of,
    finite,
    padded,
    with_interval,
)
from lqrbench.report.figures.over_time import FLOOR, rates, rates_note
from lqrbench.report.figures.views import MOST_PLANTS, View
from lqrbench.store.manifest import PlantRecord
from lqrbench.text import words
from lqrbench.text.maths import literal

MOST_LINES = 6


class SweepLines(NamedTuple):
    """One sweep along `key`. For each setting of its other keys, `lines` has the (value, label) of its entries."""

    group: str
    key: str
    lines: dict[str, list[tuple[Any, str]]]

    @property
    def labels(self) -> list[str]:
        return [label for line in self.lines.values() for _, label in line]


def sweeps(view: View) -> Iterator[Chart]:
    """A figure for each algorithm's sweep, and then for each plant's."""
    for sweep in _sweeps(view.summary.manifest.algorithms):
        yield _option_sweep(view, sweep)
    for sweep in _sweeps(view.summary.manifest.plants):
        yield _plant_sweep(view, sweep)


def _sweeps(records: Sequence[Any]) -> Iterator[SweepLines]:
    """Each sweep among plants or algorithms, along the key that takes the most values."""
    groups = defaultdict(list)
    for record in records:
        if record.sweep:
            groups[record.sweep.group].append(record)
    for group, members in groups.items():
        keys = [key for key in members[0].sweep.values if all(key in member.sweep.values for member in members)]
        variety = {key: len({str(member.sweep.values[key]) for member in members}) for key in keys}
        if max(variety.values(), default=0) > 1:
            key, lines = max(keys, key=variety.__getitem__), defaultdict(list)
            for member in members:
                others = {name: value for name, value in member.sweep.values.items() if name != key}
                lines[words.settings(others)].append((member.sweep.values[key], member.label))
            yield SweepLines(group, key, lines)


def _option_sweep(view: View, sweep: SweepLines) -> Chart:
    """A panel for each plant, where the other algorithms are levels to compare with."""
    summary, members = view.summary, set(sweep.labels)
    name = "floors" if all(summary.has_floor(plant.label) for plant in view.plants) else "score"
    stat = view.stat(name, labels=[*sweep.labels, *view.leading])
    place = {label: index for index, label in enumerate(summary.order)}
    best = sorted(sweep.lines, key=lambda others: min(place[label] for _, label in sweep.lines[others]))[:MOST_LINES]
    lines = {others: line for others, line in sweep.lines.items() if others in best}
    baselines = [label for label in view.labels if label not in members]
    group = view.choices.first_label(sweep.group)
    styles = palette.styles(
        {others: f"{group} {others}".strip() for others in lines}, beside=[view.styles[label] for label in baselines]
    )
    if sweep.group in view.choices.colors:
        colour = view.choices.colors[sweep.group]
        styles = {others: style._replace(colour=colour) for others, style in styles.items()}
    axis, places = _setting_axis(sweep.key, [value for line in lines.values() for value, _ in line])
    axis = axis._replace(label=f"{axis.label} of {view.name(sweep.group)}")
    panels = []
    for plant in view.plants:
        series = []
        for others, line in lines.items():
            estimates = [summary.estimate(plant.label, label, name, stat) for _, label in line]
            x = [places[str(value)] for value, _ in line]
            series.append(_points(_line_name(view, sweep.group, others, line), styles[others], x, estimates))
        for label in baselines:
            y, low, high = finite(summary.estimate(plant.label, label, name, stat))[:, None]
            extent = _extent(view, plant, label, y)
            level = Series("level", view.marked(label), view.styles[label], y[:0], y, low, high, label=label)
            series.append(replace(level, extent=extent))
        y_axis = Axis(f"{stat} {'excess / floor' if name == 'floors' else 'score'}", _spans_decades(series))
        panels.append(Panel(view.name(plant.label), plant.label, axis, y_axis, series))
    title = f"{view.name(sweep.group)} against {literal(sweep.key)}"
    caption = f"{title}, at the horizon: {stat}s with 95% intervals."
    if baselines:
        caption += " Level lines are the other algorithms."
    if len(lines) < len(sweep.lines):
        caption += f" Drawn are the best {len(lines)} of the {len(sweep.lines)} settings of its other options."
    return Chart(title, caption, panels, stat, [*(label for line in lines.values() for _, label in line), *baselines])


def _line_name(view: View, group: str, others: str, line: Sequence[tuple[Any, str]]) -> str:
    name = literal(others) or view.name(group)
    seeing = [str(value) for value, label in line if view.marked(label).endswith(wording.ORACLE)]
    if len(seeing) == len(line):
        return f"{name} {wording.ORACLE}"
    return f"{name} (oracle at {literal(words.listing(seeing))})" if seeing else name


def _plant_sweep(view: View, sweep: SweepLines) -> Chart:
    """A line for each algorithm, and a panel for each setting of the plant's other keys."""
    summary, panels = view.summary, []
    records = {plant.label: plant for plant in summary.manifest.plants}
    stat = view.stat("excess", plants=sweep.labels)
    for others, line in list(sweep.lines.items())[:MOST_PLANTS]:
        axis, places = _setting_axis(sweep.key, [value for value, _ in line])
        x, plants = np.array([places[str(value)] for value, _ in line]), [records[label] for _, label in line]
        series = []
        for label in view.labels:
            estimates = [summary.estimate(plant.label, label, "excess", stat) for plant in plants]
            series.append(
                _points(view.marked(label), view.styles[label], x, estimates, label, ROUND_OFF * plants[0].J_star)
            )
        floor = np.array([summary.floor(plant.label, np.array([view.horizon]))[0] for plant in plants])
        if np.isfinite(floor).any():
            series.append(Series("guide", "floor", FLOOR, np.sort(x), floor[np.argsort(x)], extent=extent_of(floor)))
        title = ", ".join(filter(None, [view.name(sweep.group), literal(others)]))
        panels.append(Panel(title, None, axis, Axis(f"{stat} excess", _spans_decades(series)), series))
    title = f"{view.name(sweep.group)} against {literal(sweep.key)}"
    return Chart(title, f"Excess at the horizon on {title}: {stat}s with 95% intervals.", panels, stat)


def horizons(view: View) -> Iterator[Chart]:
    """The result at each horizon: how an algorithm that is tuned to T grows."""
    summary, x = view.summary, sorted(view.summary.manifest.horizons)
    if len(x) == 1:
        return
    stat, panels = view.stat("excess"), []
    for plant in view.plants:
        series = []
        for label in view.labels:
            estimates = [summary.estimate(plant.label, label, "excess", stat, horizon) for horizon in x]
            series.append(
                _points(view.marked(label), view.styles[label], x, estimates, label, ROUND_OFF * plant.J_star)
            )
        series += rates(view, plant, np.geomspace(x[0], x[-1], 30), series)
        axis = Axis("horizon $T$", log=True, limits=_limits(x))
        panels.append(Panel(view.name(plant.label), plant.label, axis, Axis(f"{stat} excess", log=True), series))
    caption = f"Excess of a separate run to each horizon: {stat}s with 95% intervals. {rates_note(view)}"
    yield Chart("Across horizons", caption, panels, stat)


def _setting_axis(key: str, settings: list[Any]) -> tuple[Axis, dict[str, float]]:
    """The x axis, and where on it each setting goes."""
    distinct = {str(value): value for value in settings}
    if not all(type(value) in (int, float) for value in distinct.values()):
        limits = Extent((-0.4, len(distinct) - 0.6))
        axis = Axis(literal(key), fixed=True, limits=limits, ticks=[literal(text) for text in distinct])
        return axis, {text: index for index, text in enumerate(distinct)}
    low, high = min(distinct.values()), max(distinct.values())
    return Axis(literal(key), 0 < 8 * low <= high, low <= 0, _limits([low, high])), distinct


def _limits(x: Sequence[float]) -> Extent:
    low, high = x[0], x[-1]
    return Extent(padded(low, high, log=False), padded(low, high, log=True) if low > 0 else None)


def _points(
    name: str, style: Style, x: Any, estimates: Sequence[Any], label: str | None = None, round_off: float = 0.0
) -> Series:
    order = np.argsort(x)
    value, low, high = finite(np.array(estimates, dtype=float)[order].T)
    seen = with_interval(value, low, high)
    extent = Extent(extent_of(seen).linear, extent_of(seen[seen > round_off]).log)
    return Series("points", name, style, np.asarray(x)[order], value, low, high, label=label, extent=extent)


def _extent(view: View, plant: PlantRecord, label: str, y: np.ndarray) -> Extent:
    """An algorithm with no excess has no place on a log axis."""
    extent = extent_of(y)
    return extent if view.summary.has_excess(plant, label) else Extent(extent.linear)


def _spans_decades(series: Sequence[Series]) -> bool:
    ends = [end for each in series for end in each.extent.log or ()]
    return bool(ends) and max(ends) > 8 * min(ends)
