"""An experiment's problem, graphs and links in a few words each, for a report."""

from pathlib import Path
from typing import Any

import numpy as np

from dtsa_mpi.experiment.content import entries
from dtsa_mpi.experiment.model import Experiment
from dtsa_mpi.experiment.network import Graph
from dtsa_mpi.section import Section


def _shown(value: Any) -> Any:
    """Reports are passed around, so they hold no data and no folder's name."""
    if isinstance(value, Section):
        return _shown(value.given())
    if isinstance(value, dict):
        return ", ".join(f"{key} {_shown(member)}" for key, member in value.items())
    if isinstance(value, np.ndarray):
        return "an array" if value.ndim else value.item()
    if isinstance(value, list | tuple):
        return "; ".join(str(_shown(member)) for member in value) or "none"
    return value.name if isinstance(value, Path) else value


def shown_settings(experiment: Experiment) -> dict[str, Any]:
    """By dotted key. Of each graph, what is in force on it and is not the default."""
    shown = {f"problem.{key}": _shown(v) for key, v in entries(experiment.problem) if key != "kind"}
    usual = dict(Graph())
    for label, graph in (("W", experiment.W), ("V", experiment.V)):
        for key, value in entries(graph.over(experiment.links)):
            if key == "delay" and np.shape(value) == (2,):
                value = "{:g} to {:g}".format(*value)
            if key != "every" and _shown(value) != _shown(usual[key]):
                shown[f"{label}.{key}"] = _shown(value)
    return shown
