"""The config's `report:` block: what a report shows, and how. It has no part in any run."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from lqrbench.config.models import Label, Section
from lqrbench.config.place import Place
from lqrbench.config.validation import validate
from lqrbench.config.values import listed
from lqrbench.errors import InputError, lookup, refuse_equal_names, shown, suggest
from lqrbench.text.maths import as_plain, check_name

FigureName = Literal[
    "leaderboard", "overall", "floors", "regret", "excess", "score", "difference",
    "normalised", "distribution", "fluctuation", "sweep", "horizons", "diagnostics",
]  # fmt: skip

_ONE_OR_MORE = BeforeValidator(listed)
_Figure = Annotated[FigureName, BeforeValidator(lambda name: lookup("figure", name, get_args(FigureName)))]
_DisplayName = Annotated[str, BeforeValidator(lambda value: check_name(value) if isinstance(value, str) else value)]


def _not_empty(items: list[Any]) -> list[Any]:
    if not items:
        raise InputError("the list is empty: name at least one, or remove the key")
    return items


_Labels = Annotated[list[Label], _ONE_OR_MORE, AfterValidator(_not_empty)]


def _read_colour(colour: Any) -> str:
    """A colour that matplotlib knows, as text. Raises InputError for anything else."""
    from matplotlib.colors import CSS4_COLORS, TABLEAU_COLORS, is_color_like, to_hex

    if colour is None:
        raise InputError("the colour is missing. In YAML # starts a comment, so write '#0072b2' in quotes")
    if not is_color_like(colour):
        nearest = suggest(str(colour), [*CSS4_COLORS, *TABLEAU_COLORS])
        cure = nearest if nearest.endswith("?") else "write a name such as teal or tab:blue, or '#0072b2'"
        raise InputError(f"{shown(colour)} is not a colour: {cure}")
    return colour if isinstance(colour, str) else to_hex(colour, keep_alpha=True)


class ReportConfig(Section):
    """What the report shows, and how. Changing it computes nothing."""

    plants: _Labels | None = Field(default=None, description="the plants' labels, in order; default all")
    algorithms: _Labels | None = Field(
        default=None,
        description="the algorithms' labels, in order; default all, and past 8 the best 6 in a print figure",
    )
    figures: Annotated[list[_Figure], _ONE_OR_MORE] | None = Field(
        default=None, description="the figures to write as PDF and PNG; default all that apply"
    )
    stat: Literal["mean", "median"] | None = Field(
        default=None, description="default the mean, or the median in a figure where a mean is infinite or unreliable"
    )
    scale: Literal["linear", "log"] | None = Field(
        default=None, description="of the axes of figures over time; default each figure's own"
    )
    width: Literal["one_column", "two_columns"] | Annotated[float, Field(ge=2, le=20)] | None = Field(
        default=None, description="`one_column` (3.4), `two_columns` (7) or inches; default one column for one panel"
    )
    names: dict[Label, _DisplayName] = Field(
        default={}, description="a display name for a plant's or an algorithm's label; `$...$` is TeX maths"
    )
    colors: dict[Label, Annotated[str, BeforeValidator(_read_colour)]] = Field(
        default={}, description="a colour for an algorithm's label, as matplotlib names it"
    )


def read_report(
    given: Any, place: Place, plants: Mapping[str, str | None], algorithms: Mapping[str, str | None]
) -> dict[str, Any]:
    """The block as plain data, with its labels checked. `plants` and `algorithms` map each label to its sweep's."""
    block = validate(ReportConfig, given, place).model_dump(exclude_defaults=True)
    known = {"plants": _with_sweeps(plants), "algorithms": _with_sweeps(algorithms)}
    known |= {"colors": known["algorithms"], "names": known["plants"] + known["algorithms"]}
    for key in known.keys() & block.keys():
        if isinstance(block[key], list):
            with place / key:
                block[key] = [lookup("label", label, known[key]) for label in block[key]]
        else:
            block[key] = {_label(label, place / key, known[key]): value for label, value in block[key].items()}
    with place / "names":
        _check_names(plants, block.get("names", {}))
        _check_names(algorithms, block.get("names", {}))
    return block


def _with_sweeps(labels: Mapping[str, str | None]) -> list[str]:
    return list(dict.fromkeys([*labels, *filter(None, labels.values())]))


def _label(label: str, place: Place, known: Sequence[str]) -> str:
    with place / label:
        return lookup("label", label, known)


def _check_names(labels: Iterable[str], names: Mapping[str, str]) -> None:
    plain = {label: as_plain(names[label]).strip() if label in names else label for label in labels}
    if empty := [label for label, name in plain.items() if not name]:
        raise InputError(f"the name of {empty[0]} is empty: write one, or remove it")
    refuse_equal_names(plain)
