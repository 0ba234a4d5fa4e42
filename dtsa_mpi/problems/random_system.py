"""`random`: a stable linear system of a chosen size and condition, with ‖z*‖ = 1."""

from typing import Annotated

import numpy as np
from pydantic import Field

from dtsa_mpi.arrays import Floats
from dtsa_mpi.limits import MAX_DIMENSION, require_memory
from dtsa_mpi.problems.additive import AdditiveProblem, NoiseSettings
from dtsa_mpi.problems.base import Context, Draft
from dtsa_mpi.section import Count, Number

COUPLING = 0.5


def _rotation(rng: np.random.Generator, d: int) -> Floats:
    q, r = np.linalg.qr(rng.standard_normal((d, d)))
    return np.asarray(q * np.sign(np.diag(r)))


class RandomSettings(NoiseSettings):
    dimension: Annotated[Count, Field(ge=1, le=MAX_DIMENSION)] = 4
    condition: Annotated[Number, Field(ge=1, le=1e12)] = 2.0
    heterogeneity: Annotated[Number, Field(ge=0)] = 1.0
    seed: Annotated[Count, Field(ge=0, lt=2**63)] = 0

    def load(self) -> Draft:
        return Draft(None, self._build)

    def _build(self, context: Context) -> AdditiveProblem:
        d, n = self.dimension, 2 * self.dimension
        size = 8 * n * (8 * n + 3 * context.agents)
        require_memory(size, f"a problem of dimension {d:,}", "use fewer agents or dimensions")
        rng = np.random.default_rng(self.seed)
        # A11 = F Fᵀ and Δ = S Sᵀ, and the scale keeps every block's norm within 1.
        spectrum = np.sqrt(np.geomspace(1, 1 / self.condition, d) / (1 + COUPLING**2))
        F, S = _rotation(rng, d) * spectrum, _rotation(rng, d) * spectrum
        up, down = COUPLING * _rotation(rng, d), COUPLING * _rotation(rng, d)
        A = np.block([[F @ F.T, F @ up @ S.T], [S @ down @ F.T, S @ (np.eye(d) + down @ up) @ S.T]])
        solution = rng.standard_normal(n)
        apart = rng.standard_normal((context.agents, n))
        apart = (apart - apart.mean(0)) * (self.heterogeneity / np.sqrt(n))
        b = A @ (solution / np.linalg.norm(solution)) + apart
        return AdditiveProblem(A, b, d, self.noise == "gaussian", self.deviations(n))
