"""Turns pydantic's complaints into one sentence with the remedy."""

import reprlib
import typing
from collections.abc import Collection, Iterator
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from dtsa_mpi.inputs.text import suggestion
from dtsa_mpi.section import Section

BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


def nearest(word: str, choices: Collection[str]) -> str:
    return suggestion(word, choices).strip() or f"choose from {', '.join(choices)}"


def _within(annotation: Any) -> Iterator[Any]:
    """An annotation and everything nested in it."""
    yield annotation
    nested = (
        annotation.metadata if isinstance(annotation, FieldInfo) else typing.get_args(annotation)
    )
    for member in nested:
        yield from _within(member)


def _subsection(field: FieldInfo) -> type[Section] | None:
    kinds = [kind for kind in _within(field.annotation) if isinstance(kind, type)]
    return next((kind for kind in kinds if issubclass(kind, Section)), None)


def _range(field: FieldInfo) -> str:
    limits = {
        words: getattr(rule, name)
        for rule in [*_within(field), *_within(field.annotation)]
        for name, words in BOUNDS.items()
        if hasattr(rule, name)
    }
    return " and ".join(f"{words} {limit:,}" for words, limit in limits.items())


def explain(
    error: ValidationError, model: type[Section], prefix: str, homes: dict[str, str]
) -> str:
    """`homes` gives, for keys that belong to another table, how they are written there."""
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    names, field = [], None
    for name in problem["loc"]:
        inner = _subsection(field) if field else model
        if isinstance(name, str) and inner:
            model, field = inner, inner.model_fields.get(name)
            names.append(name)
    key, kind = prefix + ".".join(names), problem["type"]
    if kind == "extra_forbidden":
        elsewhere = names[-1] in homes and names[-1].lower() not in map(
            str.lower, model.model_fields
        )
        hint = homes[names[-1]] if elsewhere else nearest(names[-1], model.model_fields)
        return f'unknown key "{key}"; {hint}'
    if kind == "missing" and isinstance(problem["loc"][-1], str):
        return f"{key} is missing"
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
    if field and kind.startswith(("greater", "less", "int_parsing_size")):
        reason = f"must be {_range(field)}"
    elif field and kind == "literal_error":
        reason = f"is unknown; {nearest(str(problem['input']), typing.get_args(field.annotation))}"
    elif kind == "model_type":
        reason = f"must be a table, as in [{key}]"
    if isinstance(problem["input"], dict):
        return f"{key.rstrip('.')} {reason}".strip()
    return f"{key} = {reprlib.repr(problem['input'])} {reason}"
