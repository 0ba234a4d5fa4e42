"""The relaxation's two linear systems, their direct solution, and the cost of a map.

Unknown `pose * d + a` of the first is column a of that pose's rotation; unknown `pose` of the
second is its translation. Pose 0 is fixed at the origin.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.inputs.g2o import PoseGraph
from dtsa_mpi.problems.base import columns_of

if TYPE_CHECKING:
    from scipy.sparse.linalg import SuperLU


def factorise(matrix: csr_array) -> "SuperLU[np.float64]":
    from scipy.sparse.linalg import splu

    return splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})


def _blocks(values: Floats, poses: Ints, total: int) -> csr_array:
    """Block m of the result's rows holds values[m], in the columns of poses[m]."""
    count, height, width = values.shape
    columns = np.repeat(columns_of(poses, width).reshape(count, 1, width), height, axis=1)
    starts = np.arange(count * height + 1) * width
    matrix = csr_array(
        (values.ravel(), columns.ravel(), starts), (count * height, total * width), copy=True
    )
    matrix.eliminate_zeros()
    return matrix


def normal_equations(graph: PoseGraph) -> tuple[csr_array, csr_array, csr_array]:
    """(R, T, B): the rotations u solve R u = 0, and then the translations t solve T t = B u."""
    poses, d = len(graph.keys), graph.dimension
    kappa, tau = np.sqrt(graph.kappa)[:, None, None], np.sqrt(graph.tau)[:, None, None]
    turn = _blocks(kappa * np.eye(d), graph.j, poses) - _blocks(
        kappa * graph.rotations.swapaxes(1, 2), graph.i, poses
    )
    shift = _blocks(tau, graph.j, poses) - _blocks(tau, graph.i, poses)
    lever = _blocks(tau * graph.translations[:, None], graph.i, poses)
    return csr_array(turn.T @ turn), csr_array(shift.T @ shift), csr_array(shift.T @ lever)


def nearest_rotations(matrices: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrices)
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    return np.asarray(left @ right)


def solve(R: csr_array, T: csr_array, B: csr_array, d: int) -> tuple[Floats, Floats]:
    """The relaxed rotations, (poses, d, d), and the translations."""
    columns = np.vstack([np.eye(d), factorise(R[d:, d:]).solve(-R[d:, :d].toarray())])
    relaxed = columns.reshape(-1, d, d).swapaxes(1, 2)
    pull = B @ nearest_rotations(relaxed).swapaxes(1, 2).reshape(-1, d)
    return relaxed, np.vstack([np.zeros(d), factorise(T[1:, 1:]).solve(pull[1:])])


def cost(graph: PoseGraph, rotations: Floats, translations: Floats) -> float:
    turn = rotations[graph.j] - rotations[graph.i] @ graph.rotations
    shift = (
        translations[graph.j]
        - translations[graph.i]
        - np.matvec(rotations[graph.i], graph.translations)
    )
    return float(graph.kappa @ (turn**2).sum((1, 2)) + graph.tau @ (shift**2).sum(1))


def slowest_mode(matrix: csr_array, robot: Array) -> float:
    """The smallest eigenvalue of the matrix, preconditioned by each robot's own block."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    own = matrix.copy()
    own.data *= np.repeat(robot, np.diff(own.indptr)) == robot[own.indices]
    if len(robot) < 20:
        return float(np.linalg.eigvals(np.linalg.solve(own.toarray(), matrix.toarray())).real.min())
    inverse = LinearOperator(matrix.shape, factorise(matrix).solve, dtype=np.float64)
    start = np.random.default_rng(0).standard_normal(len(robot))
    return float(eigsh(matrix, 1, own, 0.0, v0=start, tol=1e-4, OPinv=inverse)[0][0])
