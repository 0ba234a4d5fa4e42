"""Communication graphs: families, files, mixing weights, spectra and placement on ranks."""

from dtsa_mpi.graphs.build import build_network, has_size, is_named
from dtsa_mpi.graphs.description import describe, layout
from dtsa_mpi.graphs.network import Network, align, require_connected
from dtsa_mpi.graphs.placement import partition
from dtsa_mpi.graphs.rules import is_rule
from dtsa_mpi.graphs.spectra import Spectrum, spectrum

__all__ = [
    "Network",
    "Spectrum",
    "align",
    "build_network",
    "describe",
    "has_size",
    "is_named",
    "is_rule",
    "layout",
    "partition",
    "require_connected",
    "spectrum",
]
