"""The experiment file: its keys, their checks, and writing it back."""

from dtsa_mpi.experiment.model import Experiment

__all__ = ["Experiment"]
