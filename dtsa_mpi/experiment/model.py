"""`Experiment`: every setting of a run, checked."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, ValidationError, model_validator

from dtsa_mpi import limits
from dtsa_mpi.errors import InputError
from dtsa_mpi.experiment.explain import explain, nearest
from dtsa_mpi.experiment.network import Graph, Links, Stragglers
from dtsa_mpi.problems import KINDS, ProblemSettings
from dtsa_mpi.section import Count, Number, Section, locate

Positive = Annotated[Number, Field(gt=0)]
Decay = Annotated[Number, Field(ge=0, le=1)]
MAX_FILE_BYTES = 64 << 20


class StepSettings(Section):
    alpha0: Positive | None = None
    beta0: Positive | None = None
    offset: Annotated[Number, Field(ge=0)] = 0.0
    alpha_decay: Decay = 2 / 3
    beta_decay: Decay = 1.0

    @model_validator(mode="after")
    def _both_or_none(self) -> Self:
        if self.model_fields_set and (self.alpha0 is None or self.beta0 is None):
            raise ValueError("needs both alpha0 and beta0; leave it out for automatic steps")
        return self


def _homes() -> dict[str, str]:
    tables: dict[str, type[Section]] = {"W.": Graph, "links.": Links, "steps.": StepSettings}
    homes = {
        key: f'it is a key of [problem] with kind = "{kind}"'
        for kind, settings in reversed(KINDS.items())
        for key in settings.model_fields
    }
    for prefix, table in tables.items():
        homes |= {key: f'did you mean "{prefix}{key}"?' for key in table.model_fields}
    return homes | dict.fromkeys(Experiment.model_fields, "it belongs at the top, before any table")


def _problem(value: Any) -> ProblemSettings:
    if isinstance(value, ProblemSettings):
        return value
    if not isinstance(value, Mapping):
        raise ValueError("must be a table, as in [problem]")
    # Without a kind, the keys themselves say which is meant.
    fitting = (name for name, kind in KINDS.items() if set(value) <= set(kind.model_fields))
    name = str(value.get("kind", next(fitting, "random")))
    if name not in KINDS:
        raise InputError(f'problem.kind = "{name}" is unknown; {nearest(name, KINDS)}')
    try:
        return KINDS[name].model_validate({**value, "kind": name})
    except ValidationError as error:
        raise InputError(explain(error, KINDS[name], "problem.", _homes())) from None


def _sweep(value: Any, prefix: str = "") -> dict[str, list[Any]]:
    """Unquoted dotted keys reach us as nested tables."""
    if not isinstance(value, Mapping):
        raise ValueError("must be a table, as in [sweep]")
    axes: dict[str, list[Any]] = {}
    for key, values in value.items():
        if not isinstance(key, str):
            raise ValueError(f'has the key {key!r}; join keys in one text, as "W.every,V.every"')
        if isinstance(values, Mapping):
            axes |= _sweep(values, f"{prefix}{key}.")
        elif isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise ValueError(f'needs a list of values for "{prefix}{key}", such as [1, 10, 100]')
        else:
            axes[prefix + key] = values.tolist() if hasattr(values, "tolist") else list(values)
    return axes


def _still_swept(axes: dict[str, list[Any]], fixed: Mapping[str, Any]) -> dict[str, list[Any]]:
    """A key that is given one value keeps it, even within a table that is swept as a whole."""
    left = {
        joined: values
        for keys, values in axes.items()
        if (joined := ",".join(key for key in keys.split(",") if key.strip() not in fixed))
    }
    tables = tuple(f"{key.strip()}." for keys in left for key in keys.split(","))
    return left | {key: [value] for key, value in fixed.items() if key.startswith(tables)}


def _assign(tables: dict[str, Any], key: str, value: Any) -> None:
    head, dot, rest = key.partition(".")
    if not dot:
        tables[key] = value
        return
    inner = tables.get(head, {})
    if not isinstance(inner, Mapping):
        raise InputError(f'cannot set "{key}": {head} is not a table')
    tables[head] = dict(inner)
    if head == "sweep":
        tables[head][rest.strip('"')] = value
    else:
        _assign(tables[head], rest, value)


def _parse(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MB; keep matrices in files")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the experiment {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, which TOML requires; save it so") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


class Experiment(Section):
    """Takes the keys of an experiment file; tables are dicts, and files may be arrays or graphs."""

    iterations: Annotated[Count, Field(ge=1, le=limits.MAX_ITERATIONS)] = 100_000
    trials: Annotated[Count, Field(ge=1, le=limits.MAX_TRIALS)] = 1
    seed: Annotated[Count, Field(ge=0, lt=2**63)] = 0
    method: Literal["paper", "accelerated"] = "paper"
    agents: Annotated[Count, Field(ge=1, le=limits.MAX_AGENTS)] | None = None
    tolerance: Positive | None = None
    checkpoint_seconds: Positive = 300.0
    time_limit_seconds: Positive | None = None
    stall_seconds: Annotated[Number, Field(gt=0, le=10**9)] = 600.0
    sweep_steps: Literal["shared", "own"] = "shared"
    problem: Annotated[ProblemSettings, PlainValidator(_problem)] = Field(
        default_factory=lambda: _problem({})
    )
    steps: StepSettings = Field(default_factory=StepSettings)
    W: Graph = Field(default_factory=Graph)
    V: Graph = Field(default_factory=Graph)
    links: Links = Field(default_factory=Links)
    stragglers: Stragglers | None = None
    sweep: Annotated[dict[str, list[Any]], PlainValidator(lambda v: _sweep(v))] = Field(
        default_factory=dict
    )
    _folder: Path = Path()

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            cause = error.errors()[0].get("ctx", {}).get("error")
            if isinstance(cause, InputError):
                raise cause from None
            raise InputError(explain(error, Experiment, "", _homes())) from None

    @classmethod
    def from_file(cls, path: str | Path, overrides: Mapping[str, Any] | None = None) -> Self:
        """Read a TOML file. `overrides` maps dotted keys to values, as `--set` does."""
        path = Path(path)
        return cls._build(_parse(path), overrides or {}, path.absolute().parent)

    def with_settings(self, overrides: Mapping[str, Any]) -> Self:
        """A copy with some dotted keys changed, such as {"W.loss": 0.2}."""
        return self._build(self.given(), overrides, self._folder)

    @classmethod
    def _build(cls, tables: dict[str, Any], overrides: Mapping[str, Any], folder: Path) -> Self:
        for key, value in overrides.items():
            _assign(tables, key, value)
        typed = {str(value) for value in overrides.values() if isinstance(value, str | Path)}

        def find(name: str) -> Path:
            beside = folder / name
            # A name typed on the command line may be one that the shell completed.
            here = name in typed and not os.path.exists(beside) and os.path.exists(name)
            return Path(name) if here else beside

        token = locate.set(find)
        try:
            experiment = cls(**tables)
        finally:
            locate.reset(token)
        experiment._folder = folder
        return experiment.changed(sweep=_still_swept(experiment.sweep, overrides))
