"""Figures against time: excess in floors, regret and excess, paired differences, and the diagnostics."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lqrbench.analysis.capped import ROUND_OFF
from lqrbench.analysis.curves import Curve, reduction
from lqrbench.report.figures.chart import Axis, Chart, Extent, Panel, Series, Style, extent_of, finite, with_interval
from lqrbench.report.figures.palette import DOTTED
from lqrbench.report.figures.views import View
from lqrbench.store.manifest import PlantRecord
from lqrbench.text.maths import literal

FLOOR = Style(dashes=DOTTED)
_TWO_THIRDS = Style("#8a8a8a", dashes=(3, 2))
_FLOOR_NOTE = r"The floor is the least mean excess that learning can have, to first order for large $T$."

# Each built-in diagnostic's title, its unit, and whether its axis is logarithmic. A brief view has the first three.
DIAGNOSTICS = {
    "closed_loop_error": ("Closed-loop estimation error", "relative error", True),
    "gap": ("Gap of the current gain", "extra cost a step", True),
    "updates": ("Updates", "count", True),
    "open_loop_error": ("Open-loop estimation error", "relative error", True),
    "rejected_draws": ("Rejected draws", "count", False),
    "largest_state": ("Largest state", "norm, in noise stds", True),
    "suboptimal_steps": ("Steps more than ε from optimal", "count", True),
    "optimistic": ("Updates with an optimistic model", "share", False),
    "optimality": ("Optimality term", "sum of $J$(model) $- J^*$", False),
    "covered": ("Truth always in the confidence set", "of runs", False),
    "event_estimate": ("Estimate concentrated throughout", "of runs", False),
    "event_sample": ("Sample concentrated throughout", "of runs", False),
    "event_state": ("State bounded throughout", "of runs", False),
}
_PEAK = re.compile(r"peak_([xu]\d+)")  # one for each state and input
_RARER = list(DIAGNOSTICS)[3:]


def floors(view: View) -> Iterator[Chart]:
    """The capped excess over the floor, on each plant that has one."""
    stat, panels = view.stat("floors"), []
    for plant in view.plants:
        if view.summary.has_floor(plant.label):
            curves = {label: view.summary.curve(plant.label, label, "floors", stat) for label in view.labels}
            panels.append(_floors_panel(view, view.name(plant.label), [plant], curves, stat))
    caption = f"Excess cost as a multiple of the floor, each run capped: {_bands(view, stat)}. {_FLOOR_NOTE}"
    yield Chart("Excess in floors", f"{caption} A level curve grows as $T^{{1/2}}$.", panels, stat)


def overall(view: View) -> Iterator[Chart]:
    """The leaderboard's statistic through time."""
    if (board := view.summary.leaderboard) is None:
        return
    stat, plants = view.stat("floors"), [p for p in view.summary.manifest.plants if p.label in board.by_plant.columns]
    curves = {label: view.summary.overall_curve(label, "floors", stat) for label in view.labels}
    panel = _floors_panel(view, f"Across {len(plants)} plants", plants, curves, stat)
    caption = f"Excess cost as a multiple of the floor over {len(plants)} plants, each run capped"
    panels = [replace(panel, plant=None)]
    yield Chart("Excess in floors, across plants", f"{caption}: {_bands(view, stat)}. {_FLOOR_NOTE}", panels, stat)


def _floors_panel(view: View, title: str, plants: Sequence[PlantRecord], curves: dict[str, Curve], stat: str) -> Panel:
    start = max(view.horizon / 100, *(_log_start(plant, view.horizon) for plant in plants))
    series = [_curve(view, label, curve, start, zero=True, round_off=ROUND_OFF) for label, curve in curves.items()]
    ends = np.array([start, view.horizon])
    floor = Series("guide", "floor", FLOOR, ends, np.ones(2), extent=extent_of(1))
    y = Axis(f"{stat} excess / floor", log=True)
    return Panel(title, plants[0].label, _steps(start, view.horizon, log=True), y, [*series, floor])


def regret(view: View) -> Iterator[Chart]:
    yield _growth(view, "regret", "Regret", "Regret, the cost above the optimal average $J^*$", log=False)


def excess(view: View) -> Iterator[Chart]:
    yield _growth(view, "excess", "Excess", "Excess cost, which has the mean of regret with less noise", log=True)


def score(view: View) -> Iterator[Chart]:
    """Without a warm-up on the clock, this would repeat `excess`, so it is drawn only if asked for."""
    if "score" in (view.choices.figures or ()) or any(plant.protocol.score_start for plant in view.plants):
        yield _growth(view, "score", "Excess after the warm-up", "Excess cost after the warm-up", log=False)


def _growth(view: View, name: str, title: str, meaning: str, log: bool) -> Chart:
    stat, panels = view.stat(name), []
    for plant in view.plants:
        start = _log_start(plant, view.horizon)
        series = []
        for label in view.labels:
            curve = view.summary.curve(plant.label, label, name, stat)
            series.append(
                _curve(view, label, curve, 0, in_view_from=start, zero=True, round_off=_noise(view, plant, label))
            )
        # The floor counts the warm-up's exploration, so it is no bound on what comes after.
        guides = [] if name == "score" else rates(view, plant, np.geomspace(1, view.horizon, 60), series)
        y = Axis(f"{stat} {'excess after warm-up' if name == 'score' else name}", log)
        x = _steps(start, view.horizon, log, "steps $T$" if guides else "steps")
        panels.append(Panel(view.name(plant.label), plant.label, x, y, series + guides))
    note = "" if name == "score" else f" {rates_note(view)}"
    return Chart(title, f"{meaning}: {_bands(view, stat)}.{note}", panels, stat)


def _noise(view: View, plant: PlantRecord, label: str) -> float:
    """With no excess, as under the optimal gain, a curve is noise around zero, and has no place on a log axis."""
    return 0.0 if view.summary.has_excess(plant, label) else np.inf


def rates(view: View, plant: PlantRecord, t: np.ndarray, series: Sequence[Series]) -> list[Series]:
    """The floor, and a curve that grows as T^(2/3) and crosses it at T/100. With no floor, both only show slopes."""
    if view.summary.has_floor(plant.label):
        name, root = r"floor $\propto T^{1/2}$", view.summary.floor(plant.label, t)
    else:
        lasts = [each.y[-1] for each in series if each.y is not None and each.extent.log and each.y[-1] > 0]
        name, root = r"$\propto T^{1/2}$", np.sqrt(t / t[-1]) * (np.median(lasts) / 2 if lasts else np.nan)
    return [
        Series("guide", name, FLOOR, t, root, extent=extent_of(root[-1])),
        Series("guide", r"$\propto T^{2/3}$", _TWO_THIRDS, t, root * (100 * t / t[-1]) ** (1 / 6)),
    ]


def rates_note(view: View) -> str:
    if any(view.summary.has_floor(plant.label) for plant in view.plants):
        return f"{_FLOOR_NOTE} The $T^{{2/3}}$ line shows only a slope."
    return "The two reference lines show only slopes."


def normalised(view: View) -> Iterator[Chart]:
    """R(T) / sqrt(T)."""
    stat, panels = view.stat("regret"), []
    for plant in view.plants:
        start, series = max(_log_start(plant, view.horizon), view.horizon / 100), []
        for label in view.labels:
            t, *sums = view.summary.curve(plant.label, label, "regret", stat)
            curve = Curve(t, *(each / np.sqrt(t) for each in sums))
            series.append(_curve(view, label, curve, start, zero=True, round_off=_noise(view, plant, label)))
        if view.summary.has_floor(plant.label):
            ends = np.array([start, view.horizon])
            level = view.summary.floor(plant.label, ends) / np.sqrt(ends)
            series.append(Series("guide", "floor", FLOOR, ends, level, extent=extent_of(level)))
        x, y = _steps(start, view.horizon, True, "steps $T$"), Axis(f"{stat} regret / $T^{{1/2}}$")
        panels.append(Panel(view.name(plant.label), plant.label, x, y, series))
    caption = f"Regret over $T^{{1/2}}$: {_bands(view, stat)}. A curve levels off where regret grows at that rate."
    yield Chart("Regret over √T", f"{caption} One that grows as $T^{{2/3}}$ rises by 47% in each decade.", panels, stat)


def difference(view: View) -> Iterator[Chart]:
    """Each algorithm minus the reference, seed by seed."""
    reference, stat, panels = view.summary.reference, view.stat("difference"), []
    for plant in view.plants:
        # The optimal gain's difference only mirrors the reference's excess, and would flatten the others.
        others = [label for label in view.labels if label != reference and view.summary.has_excess(plant, label)]
        if not others:
            continue
        start = max(_log_start(plant, view.horizon), view.horizon / 100)
        series = []
        for label in others:
            curve = view.summary.curve(plant.label, label, "difference", stat)
            line = _curve(view, label, curve, start)
            # Whether the last interval holds zero is what the figure is read for, so all of it is in view.
            last = np.array(curve[1:])[:, -1]
            series.append(replace(line, extent=extent_of([*(line.extent.linear or ()), *last])))
        ends = np.array([start, view.horizon])
        name = f"{view.marked(reference)} (reference)"
        series.append(Series("guide", name, Style(), ends, np.zeros(2), extent=extent_of(0)))
        y = Axis(f"{stat} difference, in {'floors' if view.summary.has_floor(plant.label) else 'cost'}", fixed=True)
        panels.append(Panel(view.name(plant.label), plant.label, _steps(start, view.horizon, log=True), y, series))
    caption = f"Capped excess minus that of {view.marked(reference)} on the same seed: {_bands(view, stat)}."
    yield Chart("Difference from the reference", f"{caption} Below zero is better.", panels, stat)


def diagnostics(view: View) -> Iterator[Chart]:
    """A figure for each plant, with a panel for each diagnostic that has something to show."""
    for plant in view.plants:
        names = dict.fromkeys([*DIAGNOSTICS, *(name for curves in view.diagnostics(plant).values() for name in curves)])
        wanted = [name for name in names if not _is_left_out(view, plant, name)]
        panels = [panel for name in wanted if (panel := _diagnostic(view, plant, name))]
        caption = f"Diagnostics on {view.name(plant.label)}. An algorithm is drawn where the diagnostic applies to it."
        yield Chart("Diagnostics", caption, panels[:9] if view.brief else panels)


def _is_left_out(view: View, plant: PlantRecord, name: str) -> bool:
    if _PEAK.fullmatch(name):
        return view.brief or plant.n + plant.m > 8
    return view.brief and name in _RARER


def one_diagnostic(view: View, name: str) -> Chart:
    """A panel for each plant."""
    panels = []
    for plant in view.plants:
        if panel := _diagnostic(view, plant, name):
            panels.append(replace(panel, title=f"{panel.title}, {view.name(plant.label)}"))
    title = DIAGNOSTICS[name][0] if name in DIAGNOSTICS else literal(name)
    return Chart(title, f"{title}. An algorithm is drawn where this applies to it.", panels)


def _diagnostic(view: View, plant: PlantRecord, name: str) -> Panel | None:
    start = _log_start(plant, view.horizon)
    # An optimal gain's gap is round-off, which would stretch a log axis over twenty decades.
    round_off = ROUND_OFF * plant.J_star if name == "gap" else 0.0
    series = [
        _curve(view, label, curves[name], start, round_off=round_off)
        for label, curves in view.diagnostics(plant).items()
        if name in curves
    ]
    series = [each for each in series if each.extent.linear]
    ends = np.array([each.extent.linear for each in series])
    is_share = reduction(name) == "share"
    if not series or not (is_share or ends.any()):
        return None
    title, unit, log = DIAGNOSTICS.get(name) or (literal(name), "", bool(0 < 30 * ends.min() < ends.max()))
    if peak := _PEAK.fullmatch(name):
        title, unit = f"Peak of {peak[1]} so far", "size"
    log = log and any(each.extent.log for each in series)
    y = Axis(f"{reduction(name)} {unit}".strip(), log, is_share, Extent((-0.05, 1.05)) if is_share else Extent())
    return Panel(title, plant.label, _steps(start, view.horizon, log=True), y, series)


def _curve(
    view: View,
    label: str,
    curve: Curve,
    start: float,
    in_view_from: float = 0,
    zero: bool = False,
    round_off: float = 0,
) -> Series:
    """The curve from the last checkpoint before `start`. A log axis has no room for values up to `round_off`."""
    first = max(int(np.searchsorted(curve.t, start, side="right")) - 1, 0)
    t, (value, low, high) = curve.t[first:], finite(np.array(curve[1:])[:, first:])
    seen = t >= max(start, in_view_from)
    linear = extent_of(with_interval(value[seen], low[seen], high[seen]), zero=zero).linear
    # While a band reaches zero, the curve's depth on a log axis is noise.
    clear = seen & (value > round_off) & (~(low <= 0) | (t == t[-1]))
    extent = Extent(linear, extent_of(with_interval(value[clear], low[clear], high[clear])).log)
    if not np.isfinite(low).any():
        low = high = None
    return Series("curve", view.marked(label), view.styles[label], t, value, low, high, label=label, extent=extent)


def _log_start(plant: PlantRecord, horizon: int) -> float:
    """Three decades, or fewer: before the warm-up ends, all learners are one curve."""
    return min(max(2 * plant.protocol.score_start, min(10, horizon / 100), horizon / 1000, 1), max(horizon / 10, 1))


def _steps(start: float, horizon: int, log: bool, label: str = "steps") -> Axis:
    """The label names T only in a figure that uses it, since maths takes two more fonts to embed."""
    return Axis(label, log, limits=Extent((0, horizon), (start, max(horizon, 2))))


def _bands(view: View, stat: str) -> str:
    return "one run" if len(view.summary.manifest.seeds) == 1 else f"{stat}s over seeds, with 95% bands"
