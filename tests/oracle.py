"""The method written out from its definitions, sharing nothing with the package."""

import hashlib

import numpy as np


def philox4x32(counter, key):
    (c0, c1, c2, c3), (k0, k1) = counter, key
    for _ in range(10):
        high0, low0 = divmod(0xD2511F53 * c0, 2**32)
        high1, low1 = divmod(0xCD9E8D57 * c2, 2**32)
        c0, c1, c2, c3 = high1 ^ c1 ^ k0, low1, high0 ^ c3 ^ k1, low0
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return [c0, c1, c2, c3]


def noise_words(seed, trial, agent, k, fast, slow):
    """One signed word a coordinate; y's begin on a new block of four."""
    digest = hashlib.sha256(f"{seed} noise".encode()).digest()
    key = int.from_bytes(digest[:4], "little"), int.from_bytes(digest[4:8], "little")
    first = -(-fast // 4) * 4
    blocks = range(-(-(first + slow) // 4))
    words = [word for block in blocks for word in philox4x32((k, block, trial, agent), key)]
    return np.array(words[:fast] + words[first : first + slow], np.uint32).view(np.int32)


def uniform_noise(seed, trial, agents, k, fast, slow):
    words = np.array([noise_words(seed, trial, agent, k, fast, slow) for agent in range(agents)])
    return (words + 0.5) / 2**31 * np.sqrt(3)


def gains(k, fast, n, alpha0, beta0, offset=0):
    age = k + 1 + offset
    return np.array([alpha0 / age ** (2 / 3)] * fast + [beta0 / age] * (n - fast))


def drift(A, b, z):
    return np.einsum("...ij,...j->...i", A, z) - b


def matrix_form(A, b, fast, W, V, steps, iterations, noise=lambda k: 0, start=0):
    """Equations (2, 3). W and V give each step's matrix."""
    z = np.zeros_like(b) + start
    for k in range(iterations):
        mixed = np.hstack([W(k) @ z[:, :fast], V(k) @ z[:, fast:]])
        z = mixed - gains(k, fast, b.shape[1], **steps) * (drift(A, b, z) + noise(k))
    return z


def every(period, *matrices):
    def at_step(k):
        return (
            matrices[k // period % len(matrices)] if k % period == 0 else np.eye(len(matrices[0]))
        )

    return at_step


def ledger(
    A, b, fast, W, steps, iterations, delay=0, up=lambda k: True, kappa=0.0, start=0, pace=1.0
):
    """The edge ledger on one graph, or on a stack of them in turn.

    `up(k)[i, j]` says whether j's message of step k reaches i; if not, the link is cut.
    """
    z = np.zeros_like(b) + start
    w = (np.reshape(W, (-1, len(b), len(b))) * (1 - np.eye(len(b))))[..., None]
    F, r, sent = np.zeros((len(w), len(b), *b.shape)), w * z[:, None], []
    average = z
    for k in range(iterations):
        t, then = k % len(w), k - delay * len(w)
        sent.append(w[t] * z[:, None] - F[t] / 2)
        if then >= 0:
            arrives = np.broadcast_to(up(then), (len(b), len(b)))[..., None]
            r[t] = np.where(arrives, sent[then].swapaxes(0, 1), r[t])
        f = pace * (r[t] - w[t] * z[:, None] - F[t] / 2)
        pull = gains(k, fast, b.shape[1], **steps) * drift(A, b, z)
        z = z + f.sum(1) + kappa * (F * np.atleast_3d(up(k))).sum((0, 2)) - pull
        F[t] += f
        average = average + 4 / (k + 4) * (z - average)
    return average if kappa else z
