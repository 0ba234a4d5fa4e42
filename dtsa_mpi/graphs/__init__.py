"""Communication graphs: families, files, mixing weights, spectra and placement on ranks."""

from dtsa_mpi.graphs import families, random_families  # Importing them registers their graphs.
from dtsa_mpi.graphs.build import (
    DEFAULT_AGENTS,
    DEFAULT_FAMILY,
    DEFAULT_RULE,
    build_network,
    has_size,
    is_named,
)
from dtsa_mpi.graphs.description import describe, layout
from dtsa_mpi.graphs.links import from_links
from dtsa_mpi.graphs.network import Network, align, require_connected
from dtsa_mpi.graphs.placement import partition
from dtsa_mpi.graphs.registry import family
from dtsa_mpi.graphs.rules import is_rule
from dtsa_mpi.graphs.spectra import Spectrum, spectrum

__all__ = [
    "DEFAULT_AGENTS",
    "DEFAULT_FAMILY",
    "DEFAULT_RULE",
    "Network",
    "Spectrum",
    "align",
    "build_network",
    "describe",
    "families",
    "family",
    "from_links",
    "has_size",
    "is_named",
    "is_rule",
    "layout",
    "partition",
    "random_families",
    "require_connected",
    "spectrum",
]
