"""Small problems, weights and the recursion written out plainly, to test the theory against."""

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.theory.prediction import Model
from dtsa_mpi.theory.steps import Mixing


def metropolis(adjacency):
    links = (adjacency + adjacency.T > 0) & ~np.eye(len(adjacency), dtype=bool)
    degrees = links.sum(axis=1)
    weights = links / (1 + np.maximum.outer(degrees, degrees))
    return weights + np.diag(1 - weights.sum(axis=1))


def shift(agents):
    return np.roll(np.eye(agents), 1, axis=1)


def ring(agents):
    return metropolis(shift(agents))


def path(agents):
    return metropolis(np.eye(agents, k=1))


def star(agents):
    return metropolis(np.outer(np.eye(agents)[0], np.ones(agents)))


def complete(agents):
    return np.full((agents, agents), 1 / agents)


def directed_ring(agents):
    return (np.eye(agents) + shift(agents)) / 2


def tangle(agents):
    """Directed and doubly stochastic, and not a normal matrix."""
    return directed_ring(agents) @ star(agents)


def mixing(weights, every=1):
    values = np.linalg.eigvals(weights).astype(complex)
    return Mixing(np.delete(values, np.abs(values - 1).argmin()), every)


def stable_block(rng, size, condition=2.0, turning=0.3):
    rotation = np.linalg.qr(rng.normal(size=(size, size))).Q
    skew = rng.normal(size=(size, size)) * turning / np.sqrt(size)
    return rotation * np.geomspace(1, 1 / condition, size) @ rotation.T + (skew - skew.T) / 2


def stable_matrix(rng, fast, slow, coupling=0.5, **shape):
    """A matrix built from its A11 and Δ, so that it satisfies Assumption 1."""
    A11, schur = stable_block(rng, fast, **shape), stable_block(rng, slow, **shape)
    A12 = rng.normal(size=(fast, slow)) * coupling / np.sqrt(fast)
    A21 = rng.normal(size=(slow, fast)) * coupling / np.sqrt(fast)
    return np.block([[A11, A12], [A21, schur + A21 @ np.linalg.solve(A11, A12)]])


def baird():
    """GTD2's mean matrix on Baird's counterexample."""
    features = np.hstack([2 * np.eye(7), np.ones((7, 1))])
    features[6, 6:] = 1, 2
    temporal = features.T @ (features - 0.99 * features[6]) / 7
    return np.block([[features.T @ features / 7, temporal], [-temporal.T, np.zeros((8, 8))]])


def grid(last, period=1, per_decade=20):
    ks = np.round(10 ** np.arange(0, np.log10(last), 1 / per_decade)).astype(int)
    return np.unique([0, *np.where(ks > period, ks // period * period, ks), last])


def model(A, b, fast, W, V, steps, *, every=(1, 1), covariance=None, start=None):
    n = b.shape[1]
    W, V = (tuple(map(csr_array, np.reshape(M, (-1, len(b), len(b))))) for M in (W, V))
    covariance = 0.01 * np.eye(n) if covariance is None else covariance
    return Model(
        A, b, fast, covariance, np.zeros(n) if start is None else start, W, V, *every, steps
    )


def schedule(model, count):
    """For each step: k, the dense weights of x and of y, and the diagonal of G."""
    agents, n = model.b.shape
    steps, idle = model.steps, np.eye(agents)
    Ws, Vs = ([M.toarray() for M in members] for members in (model.W, model.V))
    for k in range(count):
        W = idle if k % model.every_W else Ws[k // model.every_W % len(Ws)]
        V = idle if k % model.every_V else Vs[k // model.every_V % len(Vs)]
        G = np.full(n, steps.beta0 / (k + 1 + steps.offset) ** steps.beta_decay)
        G[: model.fast] = steps.alpha0 / (k + 1 + steps.offset) ** steps.alpha_decay
        yield k, W, V, G


def each_A(model):
    agents, n = model.b.shape
    return np.broadcast_to(model.A, (agents, n, n))


def solution(model):
    return np.linalg.solve(each_A(model).mean(axis=0), model.b.mean(axis=0))


def simulate(model, count, trials=1, seed=0):
    """Equations (2, 3). Yields k and z − z* as (trials, agents, n) after every step."""
    rng, fast, A, exact = np.random.default_rng(seed), model.fast, each_A(model), solution(model)
    root = np.linalg.cholesky(model.covariance) if model.covariance.any() else model.covariance
    z = np.broadcast_to(model.start, (trials, *model.b.shape))
    for k, W, V, G in schedule(model, count):
        drift = np.einsum("iuv,tiv->tiu", A, z) - model.b + rng.normal(size=z.shape) @ root.T
        z = np.concatenate([W @ z[..., :fast], V @ z[..., fast:]], axis=-1) - G * drift
        yield k + 1, z - exact


def dense_moments(model, ks):
    """The expected errors, from the mean and covariance of all the agents' z, step by step."""
    agents, n = model.b.shape
    is_x = np.arange(n) < model.fast
    A = np.einsum("ij,iuv->iujv", np.eye(agents), each_A(model)).reshape(agents * n, -1)
    noise = np.kron(np.eye(agents), model.covariance)
    average = np.kron(complete(agents), np.eye(n))
    mean = np.broadcast_to(model.start, (agents, n)).ravel()
    covariance = np.zeros_like(A)
    views = {"mse": np.eye(len(A)), "central_mse": average, "consensus": np.eye(len(A)) - average}
    curves = {f"{name}_{z}": [] for name in views for z in "xy"}
    for k, W, V, G in schedule(model, ks[-1] + 1):
        if k in ks:
            error = mean - np.tile(solution(model), agents)
            for name, view in views.items():
                squares = (view @ error) ** 2 + np.diag(view @ covariance @ view.T)
                by_coordinate = squares.reshape(agents, n).mean(axis=0)
                curves[f"{name}_x"].append(by_coordinate[is_x].sum())
                curves[f"{name}_y"].append(by_coordinate[~is_x].sum())
        G = np.tile(G, agents)[:, None]
        M = np.kron(W, np.diag(is_x)) + np.kron(V, np.diag(~is_x)) - G * A
        mean = M @ mean + G[:, 0] * model.b.ravel()
        covariance = M @ covariance @ M.T + G * noise * G.T
    return {name: np.array(values) for name, values in curves.items()}
