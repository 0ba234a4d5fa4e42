"""Figures of runs, sweeps and graphs. None goes through pyplot or changes Matplotlib's settings."""

from dtsa_mpi.results.figures.networks import save_graph
from dtsa_mpi.results.figures.run import overview

__all__ = ["overview", "save_graph"]
