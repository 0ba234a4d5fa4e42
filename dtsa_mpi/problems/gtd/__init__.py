"""`gtd`: multi-agent policy evaluation, the first application in the paper's section 2.1."""

from dtsa_mpi.problems.gtd.settings import GtdSettings

__all__ = ["GtdSettings"]
