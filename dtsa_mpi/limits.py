"""Limits on a request's size, checked before anything large is allocated."""

import psutil

from dtsa_mpi.errors import InputError

MAX_AGENTS = 100_000_000
MAX_TRIALS = 1_000_000
MAX_DIMENSION = 16_384
MAX_DELAY = 30_000
MAX_ITERATIONS = 10**12


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse `what`, which needs `size` bytes, unless this machine has them."""
    total = psutil.virtual_memory().total
    if size > total:
        raise InputError(
            f"{what} needs about {size / 1e9:,.0f} GB of memory and this machine has "
            f"{total / 1e9:,.0f} GB; {remedy}"
        )
