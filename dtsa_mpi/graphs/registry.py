"""The registry of graph families, and the syntax `name:size,option=value`."""

import inspect
import math
import re
from collections.abc import Callable
from typing import Any, TypeVar, get_args

from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.links import require_room
from dtsa_mpi.graphs.network import Network
from dtsa_mpi.inputs.cells import to_float
from dtsa_mpi.inputs.text import quoted, suggestion

Builder = TypeVar("Builder", bound=Callable[..., Network])

FAMILIES: dict[str, Callable[..., Network]] = {}


def family(name: str) -> Callable[[Builder], Builder]:
    """Register a function of the size and of options, each an int, float, bool or str.

    The size is the number of agents or, for a function of `*sides`, also a shape such as `4x4`.
    Every later parameter is an option, of the type of its annotation or else of its default.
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
    first, *others = inspect.signature(builder, eval_str=True).parameters.values()
    try:
        words = re.split("[x×]", str(default_size) if size is None else size)
        sides = [_whole("the size", word, least=1) for word in words]
        if len(sides) > 1 and first.kind is not first.VAR_POSITIONAL:
            raise InputError(f"the size is one number, as in {name}:16")
        if len(sides) > 30:
            raise InputError("a lattice has at most 30 sides")
        require_room(math.prod(sides), 0)
        return builder(*sides, **_options(options, {p.name: p for p in others}))
    except InputError as error:
        raise InputError(f"graph {quoted(spec)}: {error}") from None


def _options(options: list[str], known: dict[str, inspect.Parameter]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for option in options:
        key, _, word = (part.strip() for part in option.partition("="))
        if key not in known:
            choices = f"its options are {', '.join(known)}" if known else "this family has none"
            raise InputError(f"there is no option {quoted(key)}; {suggestion(key, known)}{choices}")
        if key in values:
            raise InputError(f"{key} is given twice; give it once")
        values[key] = _value(known[key], word)
    for key, parameter in known.items():
        if parameter.default is parameter.empty and key not in values:
            raise InputError(f"the option {key} is needed; add ,{key}=VALUE")
    return values


def _value(option: inspect.Parameter, word: str) -> bool | int | float | str:
    hint = type(option.default) if option.annotation is option.empty else option.annotation
    kinds = get_args(hint) or (hint,)  # As in `int | None`.
    if bool in kinds:
        if word.lower() not in ("true", "false"):
            raise InputError(f"{option.name} must be true or false, not {quoted(word)}")
        return word.lower() == "true"
    if float in kinds:
        if not math.isfinite(to_float(word)):
            raise InputError(f"{option.name} must be a number, not {quoted(word)}")
        return to_float(word)
    if int in kinds:
        return _whole(option.name, word, least=0)
    if str in kinds:
        return word
    raise TypeError(f"annotate the option {option.name} as int, float, bool or str")


def _whole(what: str, word: str, least: int) -> int:
    value = to_float(word.replace("_", ""))
    if not (least <= value < 2**53 and value.is_integer()):
        raise InputError(f"{what} must be a whole number from {least} to 2^53, not {quoted(word)}")
    return int(value)
