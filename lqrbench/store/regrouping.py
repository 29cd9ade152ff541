"""Part of an experiment, the same under other labels, and several as one. Nothing is copied or written."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from lqrbench.errors import InputError, lookup, refuse_equal_names
from lqrbench.store.manifest import AlgorithmRecord, Manifest, PlantRecord
from lqrbench.store.results import StoredResults
from lqrbench.text.words import listing

Record = TypeVar("Record", PlantRecord, AlgorithmRecord)

# What a plant's record says about how it was written, or derives from the rest.
_NO_DIFFERENCE = {"from_rough_model", "from_truth"}


def select(results: StoredResults, plants: Sequence[str] | None, algorithms: Sequence[str] | None) -> StoredResults:
    """Only these, in this order. A sweep's label stands for all of its entries, and None for everything."""
    old = results.manifest
    kept = {
        "plants": _chosen("plant", old.plants, plants),
        "algorithms": _chosen("algorithm", old.algorithms, algorithms),
    }
    return _relabelled(results, old.model_copy(update=kept), {})


def _chosen(kind: str, records: Sequence[Record], wanted: Sequence[str] | None) -> list[Record]:
    if wanted is None:
        return list(records)
    if not len(wanted):
        raise InputError(f"the list of {kind}s is empty: name at least one")
    meanings: dict[str, list[Record]] = {}
    for record in records:
        if record.sweep:
            meanings.setdefault(record.sweep.group, []).append(record)
    meanings |= {record.label: [record] for record in records}
    chosen = {record.label: record for name in wanted for record in meanings[lookup(kind, name, meanings)]}
    return list(chosen.values())


def labels(manifest: Manifest) -> list[str]:
    """Those of the plants, the algorithms and their sweeps."""
    records: list[Any] = [*manifest.plants, *manifest.algorithms]
    return list(
        dict.fromkeys([*(each.label for each in records), *(each.sweep.group for each in records if each.sweep)])
    )


def with_entries(manifest: Manifest, names: Mapping[str, str]) -> dict[str, str]:
    """`names`, from old to new, and for each sweep among them its entries: "ts (radius=1)" follows "ts"."""
    records: list[Any] = [*manifest.plants, *manifest.algorithms]
    entries = {
        record.label: names[record.sweep.group] + record.label.removeprefix(record.sweep.group)
        for record in records
        if record.sweep and record.sweep.group in names and record.label.startswith(record.sweep.group)
    }
    return entries | dict(names)


def rename(results: StoredResults, names: Mapping[str, str]) -> StoredResults:
    """With the labels in `names` replaced, whether they are plants', algorithms' or sweeps'."""
    for records in (results.manifest.plants, results.manifest.algorithms):
        refuse_equal_names({record.label: names.get(record.label, record.label) for record in records})
    return _relabelled(results, results.manifest, names)


def _relabelled(
    results: StoredResults, old: Manifest, names: Mapping[str, str], plant_names: Mapping[str, str] | None = None
) -> StoredResults:
    """The results of the plants and algorithms that `old` lists, under their new `names`."""
    plant_names = names if plant_names is None else plant_names
    plants = {record.label: plant_names.get(record.label, record.label) for record in old.plants}
    algorithms = {record.label: names.get(record.label, record.label) for record in old.algorithms}

    def moved(entry: Any) -> Any:
        return entry.model_copy(update={"plant": plants[entry.plant], "algorithm": algorithms[entry.algorithm]})

    plant_order, algorithm_order = ({label: place for place, label in enumerate(each)} for each in (plants, algorithms))
    cells = [cell for cell in old.cells if cell.plant in plants and cell.algorithm in algorithms]
    cells.sort(key=lambda cell: (plant_order[cell.plant], algorithm_order[cell.algorithm]))
    tunings = [each for each in old.tunings if each.algorithm in algorithms and each.plant in plants]
    update = {
        "plants": [_renamed(record, plant_names) for record in old.plants],
        "algorithms": [_renamed(_on_plants(record, plants), names) for record in old.algorithms],
        "reference": algorithms.get(old.reference or ""),
        "cells": list(map(moved, cells)),
        "tunings": list(map(moved, tunings)),
    }
    runs = [results.cell_runs[cell.plant, cell.algorithm, cell.horizon] for cell in cells]
    counts: dict[str, Any] = {"missing": results.missing, "computed": results.computed, "reused": results.reused}
    return StoredResults(results.path, old.model_copy(update=update), runs, **counts)


def _on_plants(record: AlgorithmRecord, plants: Mapping[str, str]) -> AlgorithmRecord:
    unmet = {plants[plant]: need for plant, need in record.unmet.items() if plant in plants}
    return record.model_copy(update={"unmet": unmet})


def _renamed(record: Record, names: Mapping[str, str]) -> Record:
    sweep = record.sweep
    if sweep and sweep.group in names:
        sweep = sweep.model_copy(update={"group": names[sweep.group]})
    return record.model_copy(update={"label": names.get(record.label, record.label), "sweep": sweep})


def combine(parts: Sequence[StoredResults]) -> tuple[StoredResults, list[dict[str, str]]]:
    """The algorithms of all `parts` on the seeds that they share, and for each part the labels that had to change.

    An algorithm that has the same label and runs in several parts is kept once. Where a label stands for different
    runs, each gets its experiment's name after it. Raises InputError unless plants, protocol and horizons agree.
    """
    first, titles = parts[0].manifest, _titles(parts)
    for part, title in zip(parts[1:], titles[1:], strict=True):
        if differences := list(_differences(parts[0], part, titles[0], title)):
            lines = "".join(f"\n  {line}" for line in differences[:8])
            raise InputError(
                f"{parts[0].path} and {part.path} cannot be compared:{lines}\nRun both with the same plants, protocol "
                "and horizon; or, in Python, select and rename the plants of each before you combine them"
            )
    shared = set(first.seeds).intersection(*(part.manifest.seeds for part in parts))
    if not (seeds := [seed for seed in first.seeds if seed in shared]):
        raise InputError(
            f"{listing(titles)} have no seed in common, so no runs can be paired: run them on the same seeds"
        )

    parts = _without_repeats([_on_seeds(part, seeds) for part in parts])
    uses = Counter(label for part in parts for label in _algorithm_labels(part.manifest))
    changes = []
    for part, title in zip(parts, titles, strict=True):
        changes.append({label: f"{label} ({title})" for label in _algorithm_labels(part.manifest) if uses[label] > 1})
    parts = [_relabelled(part, part.manifest, names, {}) for part, names in zip(parts, changes, strict=True)]
    return _joined(parts, titles), changes


def _algorithm_labels(manifest: Manifest) -> list[str]:
    return labels(manifest.model_copy(update={"plants": []}))


def _titles(parts: Sequence[StoredResults]) -> list[str]:
    """The experiments' names, or what else tells them apart."""
    for titles in ([part.manifest.name for part in parts], [str(part.path) for part in parts]):
        if len(set(titles)) == len(titles):
            return titles
    return [f"{part.manifest.name} {number}" for number, part in enumerate(parts, start=1)]


def _differences(a: StoredResults, b: StoredResults, a_title: str, b_title: str) -> Iterator[str]:
    def differ(what: str, ours: Any, theirs: Any) -> str:
        if max(len(str(ours)), len(str(theirs))) > 40:
            return f"{what} differs"
        return f"{what} is {ours} in {a_title}, and {theirs} in {b_title}"

    horizons = [listing(map(str, sorted(each.manifest.horizons))) for each in (a, b)]
    if sorted(a.manifest.horizons) != sorted(b.manifest.horizons):
        yield differ("the horizon", *horizons)
    ours, theirs = ({plant.label: plant for plant in each.manifest.plants} for each in (a, b))
    for own, other, title in ((ours, theirs, a_title), (theirs, ours, b_title)):
        if only := [label for label in own if label not in other]:
            yield f"only {title} has the plant {listing(only)}"
    # epsilon changes nothing but a diagnostic.
    idle = _NO_DIFFERENCE if a.manifest.diagnostics and b.manifest.diagnostics else _NO_DIFFERENCE | {"epsilon"}
    for label in filter(theirs.__contains__, ours):
        records = ours[label], theirs[label]
        # The protocol's defaults follow from the plant, so a plant that differs is the cause to name.
        for whose, (mine, yours) in (
            ("", [each.definition for each in records]),
            ("the protocol's ", [each.protocol.model_dump(exclude=idle) for each in records]),
        ):
            keys = [key for key in mine | yours if not _same(mine.get(key), yours.get(key))]
            yield from (differ(f"on {label}, {whose}{key}", mine.get(key), yours.get(key)) for key in keys)
            if keys:
                break


def _same(a: Any, b: Any) -> bool:
    """Up to the round-off by which two machines differ."""
    if isinstance(a, dict) and isinstance(b, dict):
        return all(_same(a.get(key), b.get(key)) for key in a | b)
    if a == b:
        return True
    x, y = np.asarray(a), np.asarray(b)
    return x.shape == y.shape and x.dtype == y.dtype == float and np.allclose(x, y, 1e-9, 1e-12 * np.abs(x).max())


def _on_seeds(results: StoredResults, seeds: list[int]) -> StoredResults:
    runs = [each.on_seeds(seeds) for each in results.cell_runs.values()]
    return StoredResults(
        results.path, results.manifest.model_copy(update={"seeds": seeds}), runs, missing=results.missing
    )


def _without_repeats(parts: Sequence[StoredResults]) -> list[StoredResults]:
    """Each part less the algorithms that an earlier one has with the same label and the same runs."""

    def regrets(results: StoredResults, cell: tuple[str, str, int]) -> np.ndarray:
        return results.cell_runs[cell].read(["regret"])["regret"]

    def same_runs(a: StoredResults, b: StoredResults, label: str) -> bool:
        cells = [cell for cell in a.cell_runs if cell[1] == label]
        return bool(cells) and all(
            cell in b.cell_runs and np.array_equal(regrets(a, cell), regrets(b, cell), equal_nan=True) for cell in cells
        )

    kept = []
    for index, part in enumerate(parts):
        new = [
            record
            for record in part.manifest.algorithms
            if not any(same_runs(earlier, part, record.label) for earlier in parts[:index])
        ]
        kept.append(_relabelled(part, part.manifest.model_copy(update={"algorithms": new}), {}))
    return kept


def _joined(parts: Sequence[StoredResults], titles: Sequence[str]) -> StoredResults:
    manifests = [part.manifest for part in parts]
    versions = {
        name: listing(dict.fromkeys(each.versions[name] for each in manifests if name in each.versions))
        for name in manifests[0].versions
    }
    update = {
        "name": " + ".join(titles),
        **{
            key: [item for each in manifests for item in getattr(each, key)]
            for key in ("algorithms", "cells", "tunings")
        },
        "finished": all(each.finished for each in manifests),
        "log_steps": all(each.log_steps for each in manifests),
        "diagnostics": any(each.diagnostics for each in manifests),
        "reference": next(filter(None, (each.reference for each in manifests)), None),
        "config": {title: each.config for title, each in zip(titles, manifests, strict=True)},
        "versions": versions,
    }
    runs = [each for part in parts for each in part.cell_runs.values()]
    missing = [line for part in parts for line in part.missing]
    joined = StoredResults(parts[0].path, manifests[0].model_copy(update=update), runs, missing=missing)
    return select(joined, None, None)  # which puts the cells in order
