"""The base of every table in an experiment file, and the kinds of value that they hold."""

import os
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator

from dtsa_mpi.arrays import Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.matrices import as_dense, read_array

# How to find a file that a setting names; set while an experiment file is being read.
locate: ContextVar[Callable[[str], Path]] = ContextVar("locate", default=Path)
S = TypeVar("S", bound="Section")
T = TypeVar("T")


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        use_attribute_docstrings=False,
    )

    def given(self) -> dict[str, Any]:
        """The keys that the user set."""
        return {
            name: value.given() if isinstance(value, Section) else value
            for name, value in self
            if name in self.model_fields_set
        }

    def changed(self: S, **values: Any) -> S:
        return self.model_copy(update=values)


def to_path(value: Any) -> Path:
    if not isinstance(value, str | Path) or "\0" in str(value):
        raise ValueError("must be the name of a file")
    return locate.get()(os.path.expanduser(value)).absolute()


def to_data(value: Any) -> Path | Floats:
    if isinstance(value, str | Path):
        return to_path(value)
    if hasattr(value, "iloc") and list(value.index) != list(range(len(value))):
        raise ValueError(
            "has row labels, which would be ignored; put it in order and pass .to_numpy()"
        )
    if isinstance(value, float) and not np.isfinite(value):
        raise ValueError("must be finite")
    return to_array(_to_number(value), as_dense)


def to_array(value: Any, convert: Callable[[Any, str], T]) -> T:
    try:
        return convert(value, "the value")
    except InputError as error:  # Raised as such, it would not name the key.
        raise ValueError(f"must be a file's name or an array; {error}") from None


def _to_count(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a whole number")
    return float(value) if isinstance(value, str) and "e" in value.lower() else value


def _to_number(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        raise ValueError("must be a number")
    return value


File = Annotated[Path, PlainValidator(to_path)]
Data = Annotated[Any, PlainValidator(lambda value: None if value is None else to_data(value))]
Count = Annotated[int, BeforeValidator(_to_count)]
Number = Annotated[float, BeforeValidator(_to_number)]


def read(data: Path | Floats) -> Floats:
    return read_array(data) if isinstance(data, Path) else data
