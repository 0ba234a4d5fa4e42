"""The tables [W], [V] and [links]."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self
from weakref import WeakSet

import numpy as np
from pydantic import AfterValidator, Field, PlainValidator, model_validator

from dtsa_mpi import graphs
from dtsa_mpi.engine.links.codecs import COMPRESSORS
from dtsa_mpi.experiment.explain import nearest
from dtsa_mpi.inputs.matrices import as_sparse
from dtsa_mpi.limits import MAX_DELAY, MAX_ITERATIONS
from dtsa_mpi.section import Count, Number, Section, to_array, to_data, to_path

ATTRIBUTE = "attribute:"
Probability = Annotated[Number, Field(ge=0, le=1)]
Step = Annotated[Count, Field(ge=0, le=MAX_ITERATIONS)]
AgentName = int | str
_copies: WeakSet[Any] = WeakSet()  # shared by the experiments derived from one, as a sweep's points


def _per_link(value: Any) -> Any:
    if value is None or (isinstance(value, str) and value.startswith(ATTRIBUTE)):
        return value
    if hasattr(value, "tocsr"):
        return to_array(value, as_sparse)
    data = to_data(value)
    return data if isinstance(data, Path) or data.ndim else float(data)


def _is_row(value: Any) -> bool:
    return isinstance(value, list | tuple) and not any(isinstance(v, list | tuple) for v in value)


def _own_copy(graph: Any) -> Any:
    """Its maker may go on changing it. As in a file, the node 1.0 is the node 1."""
    import networkx

    if graph in _copies:
        return graph
    whole = {v: int(v) for v in graph if isinstance(v, float | np.floating) and v.is_integer()}
    copy = networkx.freeze(networkx.relabel_nodes(graph, whole) if whole else graph.copy())
    _copies.add(copy)
    return copy


def _graph(value: Any) -> Any:
    if isinstance(value, list | tuple) and not all(map(_is_row, value)):
        return [_graph(member) for member in value]
    if isinstance(value, str | Path):
        return value if isinstance(value, str) and graphs.is_named(value) else to_path(value)
    if hasattr(value, "adjacency"):
        return _own_copy(value)
    if value is None or hasattr(value, "tocsr"):
        return None if value is None else value.copy()
    if not isinstance(value, list | tuple) and not hasattr(value, "shape"):
        raise ValueError('must be a family such as "ring:16", a file, a networkx graph or a matrix')
    return to_data(value)


def _weights(value: Any) -> Any:
    is_rule = isinstance(value, str) and graphs.is_rule(value)
    if value is None or is_rule:
        return value
    return value.copy() if hasattr(value, "tocsr") else to_data(value)


def split_compress(setting: str) -> tuple[str, int]:
    name, _, level = setting.partition(":")
    if name not in COMPRESSORS:
        raise ValueError(f"is no compressor; {nearest(name, COMPRESSORS)}")
    if COMPRESSORS[name].levels is None and level:
        raise ValueError(f'takes no number: write "{name}"')
    if COMPRESSORS[name].levels and not (level.isdecimal() and len(level) < 10):
        raise ValueError(f'needs a whole number, as in "{name}:4"')
    return name, int(level or 0)


def _compress(setting: str) -> str:
    split_compress(setting)
    return setting


PerLink = Annotated[Any, PlainValidator(_per_link)]


class Outage(Section):
    start: Step = 0
    stop: Step | None = None
    link: tuple[AgentName, AgentName] | None = None
    agent: AgentName | None = None
    cut: list[AgentName] | None = None

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if sum(target is not None for target in (self.link, self.agent, self.cut)) != 1:
            raise ValueError("needs exactly one of link, agent and cut")
        if self.stop is not None and self.stop <= self.start:
            raise ValueError("needs a stop after its start")
        return self


class Links(Section):
    """A per-link key that is left out comes from the graph file's attribute of that name."""

    loss: PerLink = None
    burst: PerLink = None
    gilbert_elliott: tuple[Probability, Probability, Probability, Probability] | None = None
    failure: PerLink = None
    delay: PerLink = None
    jitter: PerLink = None
    outages: list[Outage] = Field(default_factory=list)
    compress: Annotated[str, AfterValidator(_compress)] = "none"
    compress_level: PerLink = None
    latency: PerLink = None
    bandwidth: PerLink = None
    lag: Annotated[Count, Field(ge=0, le=MAX_DELAY)] = 0
    protocol: Literal["ledger", "naive", "damped"] = "ledger"
    damping_decay: Probability = 1 / 3


class Graph(Links):
    graph: Annotated[Any, PlainValidator(_graph)] = None
    weights: Annotated[Any, PlainValidator(_weights)] = None
    every: Annotated[Count, Field(ge=1, le=10**9)] = 1
    largest_component: bool = False
    radius: Annotated[Number, Field(gt=0)] | None = None

    def over(self, links: Links) -> "Graph":
        """This graph's settings, with those of [links] where it has none."""
        inherited = links.model_fields_set - self.model_fields_set
        return self.changed(**{name: getattr(links, name) for name in inherited})


class Stragglers(Section):
    agents: list[AgentName]
    seconds: Annotated[Number, Field(gt=0, le=1000)]
    probability: Probability = 1.0
