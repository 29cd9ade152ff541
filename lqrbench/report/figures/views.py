"""Which plants and algorithms a figure shows, and how each is named and drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lqrbench.analysis.curves import Curve
from lqrbench.analysis.summary import Summary
from lqrbench.report import wording
from lqrbench.report.choices import Choices
from lqrbench.report.figures import palette
from lqrbench.report.figures.chart import Chart, Style
from lqrbench.store.manifest import PlantRecord
from lqrbench.text.maths import literal

MOST_PLANTS, FIRST_PLANTS = 9, 6
MOST_CURVES, BEST_CURVES = 8, 6
MOST_ROWS, BEST_ROWS = 30, 16


@dataclass(frozen=True)
class View:
    """`labels` are the algorithms that are drawn as curves, and `rows` those drawn as rows, which take less room.

    `styles` has every algorithm in either. The `leading` ones are in view at first, so they decide the statistic.
    A `brief` view leaves out the rarer diagnostics.
    """

    summary: Summary
    choices: Choices
    plants: Sequence[PlantRecord]
    labels: Sequence[str]
    rows: Sequence[str]
    leading: Sequence[str]
    styles: Mapping[str, Style]
    brief: bool = False
    _diagnostics: dict[tuple[str, str], dict[str, Curve]] = field(default_factory=dict)

    @property
    def horizon(self) -> int:
        return self.summary.horizon

    @cached_property
    def _marks(self) -> dict[str, str]:
        marked = wording.marked_labels(self.summary.manifest)
        return {label: text.removeprefix(label) for label, text in marked.items()}

    def name(self, label: str) -> str:
        """The display name of a plant, an algorithm or a sweep."""
        return self.choices.names.get(label, literal(label))

    def marked(self, label: str) -> str:
        """An algorithm's display name, with a mark such as that of an oracle."""
        return self.name(label) + self._marks[label]

    def diagnostics(self, plant: PlantRecord) -> dict[str, dict[str, Curve]]:
        """Each algorithm's diagnostics by name. They are read once, for this view and those made from it."""
        for label in self.labels:
            if (plant.label, label) not in self._diagnostics:
                self._diagnostics[plant.label, label] = self.summary.diagnostics(plant.label, label)
        return {label: self._diagnostics[plant.label, label] for label in self.labels}

    def stat(self, name: str, plants: Sequence[str] = (), labels: Sequence[str] = ()) -> str:
        """The one statistic of a figure of this quantity, by default on the view's plants and leading algorithms."""
        plants = plants or [plant.label for plant in self.plants]
        return self.choices.stat or self.summary.statistic(list(plants), list(labels or self.leading), name)

    def caption(self, chart: Chart) -> str:
        """A caption that stands alone: what the figure shows, what it leaves out, and the protocol."""
        manifest, table = self.summary.manifest, self.summary.final_table
        shown = {panel.plant for panel in chart.panels}
        plants = manifest.plants if None in shown else [plant for plant in self.plants if plant.label in shown]
        labels = chart.labels or self.labels
        rows = table[table.plant.isin([plant.label for plant in plants]) & table.algorithm.isin(labels)]
        notes = []
        for column, verb in (("diverged", "diverged"), ("errors", "raised an error, so it is not drawn")):
            if rows[column].any():
                totals = rows.groupby("algorithm", sort=False)[[column, "seeds"]].sum()
                counts = [
                    f"{label}: {bad:,} of {runs:,} runs {verb}" for label, bad, runs in totals.itertuples() if bad
                ]
                if len(counts) > 4:
                    counts = [f"{totals[column].sum():,} runs of {len(counts)} algorithms {verb}"]
                notes.append("; ".join(counts) + ".")
        if 1 < len(labels) < len(manifest.algorithms):
            notes.append(
                f"Shown are {len(labels):,} of {len(manifest.algorithms):,} algorithms, among them the best, the "
                "reference and any plug-ins."
            )
        if None not in shown and len(self.plants) < len(manifest.plants):
            notes.append(f"The experiment has {len(manifest.plants):,} plants.")
        return " ".join([chart.caption, *map(literal, [*notes, wording.protocol_line(manifest, plants)])])


def whole_view(summary: Summary, choices: Choices) -> View:
    """Every plant and algorithm."""
    labels = [entry.label for entry in summary.manifest.algorithms]
    return View(summary, choices, summary.manifest.plants, labels, labels, labels, styles(summary, choices, labels))


def print_view(summary: Summary, choices: Choices) -> View:
    """As many plants and algorithms as a printed figure can hold, or all that the user has named."""
    manifest = summary.manifest
    plants = (
        manifest.plants if choices.plants or len(manifest.plants) <= MOST_PLANTS else manifest.plants[:FIRST_PLANTS]
    )
    labels, rows = _in_print(summary, choices), _in_print(summary, choices, MOST_ROWS, BEST_ROWS)
    return View(summary, choices, plants, labels, rows, labels, styles(summary, choices, rows), brief=True)


def _in_print(summary: Summary, choices: Choices, most: int = MOST_CURVES, best: int = BEST_CURVES) -> list[str]:
    """All algorithms if there are at `most` so many, and otherwise the `best`."""
    return leading(summary, most if len(summary.manifest.algorithms) <= most else best, set(choices.algorithms or ()))


def leading(summary: Summary, most: int, named: set[str]) -> list[str]:
    """About `most` algorithms, in the config's order if that is all of them, and otherwise best first.

    Those `named`, the reference and the user's own always stay. A sweep gets a second place only after everything
    else has had one.
    """
    entries = {entry.label: entry for entry in summary.manifest.algorithms}
    if len(entries) <= most or named >= entries.keys():
        return list(entries)
    firsts: dict[str, str] = {}
    repeats = []
    for label in summary.order:
        sweep = entries[label].sweep
        if firsts.setdefault(sweep.group if sweep else label, label) != label:
            repeats.append(label)
    own = [label for label in firsts.values() if entries[label].name not in palette.BUILT_IN]
    kept = dict.fromkeys([*(named & entries.keys()), *own, summary.reference])
    wanted = list(dict.fromkeys([*kept, *firsts.values(), *repeats]))[: max(most, len(kept))]
    return sorted(wanted, key=summary.order.index)


def styles(summary: Summary, choices: Choices, labels: Sequence[str]) -> dict[str, Style]:
    """The algorithms that share a figure by default are told apart first, and the rest take what they can."""
    first = _in_print(summary, choices)
    chosen = palette.styles({label: choices.first_label(label) for label in first})
    rest = {label: choices.first_label(label) for label in labels if label not in chosen}
    chosen |= palette.styles(rest, beside=chosen.values())
    sweeps = {entry.label: entry.sweep.group for entry in summary.manifest.algorithms if entry.sweep}
    colours = {label: choices.colors[group] for label, group in sweeps.items() if group in choices.colors}
    colours |= choices.colors
    return {label: style._replace(colour=colours.get(label, style.colour)) for label, style in chosen.items()}
