"""The registry of graph families, and the syntax `name:size,option=value`."""

import inspect
import math
import re
from collections.abc import Callable
from typing import TypeVar

from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.links import require_room
from dtsa_mpi.graphs.network import Network
from dtsa_mpi.inputs.cells import to_float
from dtsa_mpi.inputs.text import quoted, suggestion

Builder = TypeVar("Builder", bound=Callable[..., Network])

FAMILIES: dict[str, Callable[..., Network]] = {}


def family(name: str) -> Callable[[Builder], Builder]:
    """Register a function of the size and of keyword options, each an int, float or bool.

    The size is the number of agents; a function that takes `*sides` also accepts `4x4`.
    """

    def register(builder: Builder) -> Builder:
        FAMILIES[name] = builder
        return builder

    return register


def split_spec(spec: str) -> tuple[str, str | None, list[str]]:
    """The name, the size if there is one, and the options."""
    name, *parts = (part.strip() for part in re.split("[:,]", spec))
    if parts and "=" not in parts[0]:
        return name, parts[0], parts[1:]
    return name, None, parts


def build_family(spec: str, default_size: int) -> Network:
    name, size, options = split_spec(spec)
    builder = FAMILIES[name]
    parameters = inspect.signature(builder, eval_str=True).parameters
    try:
        words = re.split("[x×]", str(default_size) if size is None else size)
        sides = [_whole("the size", word, least=1) for word in words]
        if len(sides) > 1 and "sides" not in parameters:
            raise InputError(f"the size is one number, as in {name}:16")
        if len(sides) > 30:
            raise InputError("a lattice has at most 30 sides")
        require_room(math.prod(sides), 0)
        kinds = {key: p.annotation for key, p in parameters.items() if p.kind is p.KEYWORD_ONLY}
        return builder(*sides, **_options(options, kinds))
    except InputError as error:
        raise InputError(f"graph {quoted(spec)}: {error}") from None


def _options(options: list[str], kinds: dict[str, object]) -> dict[str, float]:
    values: dict[str, float] = {}
    for option in options:
        key, _, word = (part.strip() for part in option.partition("="))
        if key not in kinds:
            known = f"its options are {', '.join(kinds)}" if kinds else "this family has none"
            raise InputError(f"there is no option {quoted(key)}; {suggestion(key, kinds)}{known}")
        if key in values:
            raise InputError(f"{key} is given twice; give it once")
        if kinds[key] is bool:
            if word.lower() not in ("true", "false"):
                raise InputError(f"{key} must be true or false, not {quoted(word)}")
            values[key] = word.lower() == "true"
        elif kinds[key] in (int, int | None):
            values[key] = _whole(key, word, least=0)
        elif math.isfinite(to_float(word)):
            values[key] = to_float(word)
        else:
            raise InputError(f"{key} must be a number, not {quoted(word)}")
    return values


def _whole(what: str, word: str, least: int) -> int:
    value = to_float(word.replace("_", ""))
    if not (least <= value < 2**53 and value.is_integer()):
        raise InputError(f"{what} must be a whole number from {least} to 2^53, not {quoted(word)}")
    return int(value)
