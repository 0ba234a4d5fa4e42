"""All agents in one process: `python -m benchmarks.baselines.vectorised KIND GRAPH D TRIALS`."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from benchmarks.baselines.common import report, system
from dtsa_mpi.graphs import build_network

Advance = Callable[[int], object]


def with_numpy(W: csr_array, d: int, trials: int) -> Advance:
    agents, rng = W.shape[0], np.random.default_rng(0)
    A, b = system(agents, d)
    fast = np.arange(2 * d) < d

    def advance(steps: int) -> None:
        z = np.zeros((agents, trials, 2 * d))
        for k in range(steps):
            g = (z.reshape(-1, 2 * d) @ A.T).reshape(z.shape)
            g -= b[:, None]
            g += rng.uniform(-0.17, 0.17, z.shape)
            g *= np.where(fast, 0.5 / (k + 1) ** (2 / 3), 0.5 / (k + 1))
            z = (W @ z.reshape(agents, -1)).reshape(z.shape)
            z -= g

    return advance


def with_jax(W: csr_array, d: int, trials: int) -> Advance:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    agents, degrees = W.shape[0], np.diff(W.indptr)
    A, b = map(jnp.asarray, system(agents, d))
    fast = jnp.arange(2 * d) < d

    def mix(z: Any) -> Any:
        if degrees.min() == degrees.max():
            sources, weights = (part.reshape(agents, -1).T for part in (W.indices, W.data))
            return sum(w[:, None, None] * z[j] for j, w in zip(sources, weights, strict=True))
        rows = np.repeat(np.arange(agents), degrees)
        return jax.ops.segment_sum(
            W.data[:, None, None] * z[W.indices], rows, agents, indices_are_sorted=True
        )

    def step(k: Any, z: Any) -> Any:
        noise = jax.random.uniform(
            jax.random.fold_in(jax.random.key(0), k), z.shape, jnp.float64, -0.17, 0.17
        )
        gains = jnp.where(fast, 0.5 / (k + 1) ** (2 / 3), 0.5 / (k + 1))
        return mix(z) - gains * (z @ A.T - b[:, None] + noise)

    loop = jax.jit(
        lambda steps: jax.lax.fori_loop(0, steps, step, jnp.zeros((agents, trials, 2 * d)))
    )
    return lambda steps: loop(steps).block_until_ready()


def with_tvopt(W: csr_array, d: int, trials: int) -> Advance:
    """Its lossy network, which has no delay, at 10 % loss."""
    from tvopt.networks import LossyNetwork

    agents, rng = W.shape[0], np.random.default_rng(0)
    A, b = system(agents, d)
    network = LossyNetwork((W.toarray() > 0) - np.eye(agents), 0.1)

    def advance(steps: int) -> None:
        x, y = np.zeros((2, d, agents))
        for k in range(steps):
            g = A @ np.vstack([x, y]) - b.T + rng.uniform(-0.17, 0.17, (2 * d, agents))
            x = network.consensus(x) - 0.5 / (k + 1) ** (2 / 3) * g[:d]
            y = network.consensus(y) - 0.5 / (k + 1) * g[d:]

    return advance


if __name__ == "__main__":
    kind, graph, d, trials = sys.argv[1:]
    build = {"numpy": with_numpy, "jax": with_jax, "tvopt": with_tvopt}[kind]
    report(build(build_network(graph).weights, int(d), int(trials)))
