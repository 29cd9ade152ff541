"""The error that is the user's to mend, and the words that help to mend it."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the cure; the command line prints it and exits 2."""


def fold(name: str) -> str:
    """Case, - and _ do not matter in names."""
    return re.sub(r"[-_\s]", "", unicodedata.normalize("NFKC", name)).casefold()


def suggest(name: str, known: Collection[str]) -> str:
    """The cure for an unknown name: the nearest known one, or else all of them."""
    folded = {fold(each): each for each in known}
    if close := get_close_matches(fold(name)[:100], folded, n=1):
        return f"did you mean {folded[close[0]]}?"
    return f"choose from {', '.join(known)}" if known else "none is taken here, so remove it"


def lookup(what: str, name: Any, known: Collection[str]) -> str:
    """The known name that `name` spells."""
    if not isinstance(name, str):
        raise InputError(f"{shown(name)} is not the name of a {what}: choose from {', '.join(known)}")
    if name in known:
        return name
    if match := [each for each in known if fold(each) == fold(name)]:
        return match[0]
    raise InputError(f"unknown {what} {shown(name)}: {suggest(name, known)}")


def refuse_equal_names(names: Mapping[str, str]) -> None:
    """`names` maps labels to what they are to be called."""
    owners: dict[str, str] = {}
    for label, name in names.items():
        if owners.setdefault(name, label) != label:
            raise InputError(f"{owners[name]} and {label} would both be called {name}: give each its own name")


def shown(value: Any) -> str:
    """A value for a message, short and as YAML spells it."""
    if value is None or isinstance(value, bool):
        return {None: "an empty value", True: "true", False: "false"}[value]
    text = repr(value).replace("\n", " ")
    return text if len(text) <= 60 else f"{text[:57]}..."
