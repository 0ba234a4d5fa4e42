"""One small experiment for each part of the engine that has state or sends messages."""

import numpy as np
from helpers import ROOT, A, linear

EXAMPLES = ROOT / "launch" / "experiments"
PATH = {"graph": "path:4"}
DIRECTED = 0.6 * np.eye(4) + 0.4 * np.roll(np.eye(4), 1, axis=1)
ROUGH = {"loss": 0.3, "burst": 3, "failure": 0.1, "delay": [1, 4]}
PER_LINK = np.arange(16).reshape(4, 4) % 5
OWN_A = A + 0.1 * np.random.default_rng(0).normal(size=(4, 5, 5))
POSES = {"kind": "pose-graph", "g2o": EXAMPLES / "loops.g2o", "robots": 4}


def noisy_pull(agent, trial, rng):
    return lambda k, x, y: (x - y + rng.normal(size=2), np.tanh(y - agent) + rng.random())


CASES = {
    "perfect": {"V": {"graph": "star", "every": 3}},
    "wide": {"problem": {"dimension": 19, "noise": "gaussian"}},
    "own matrices": {"problem": linear(4, covariance=A @ A.T, start=np.ones(5)) | {"A": OWN_A}},
    "accelerated": {"method": "accelerated", "V": PATH | {"every": 2}},
    "lossy": {"links": ROUGH, "V": PATH | {"every": 3}},
    "per link": {
        "links": {"delay": PER_LINK, "compress": "quantize:4", "compress_level": PER_LINK * 3 + 2}
    },
    "outages": {"links": {"delay": 2, "outages": [{"start": 20, "stop": 150, "agent": 1}]}},
    "in turn": {
        "W": {"graph": ["star", "path", "complete"], "every": 2, **ROUGH},
        "V": {"every": 3},
    },
    "stochastic": {"method": "accelerated", "links": ROUGH | {"compress": "stochastic-quantize:4"}},
    "sparse": {
        "problem": linear(4),
        "W": ROUGH | {"compress": "rand-k:2"},
        "V": {"compress": "top-k:1"},
    },
    "float32": {"links": {"compress": "float32", "loss": 0.1}},
    "naive": {"W": {"weights": DIRECTED}, "links": ROUGH | {"protocol": "naive"}},
    "damped": {"links": {"protocol": "damped", "compress": "stochastic-quantize:6"}},
    "gtd": {"problem": {"kind": "gtd", "mdp": "boyan", "algorithm": "tdc"}},
    "independent gtd": {"problem": {"kind": "gtd", "sampling": "independent"}, "links": ROUGH},
    "least squares": {
        "problem": {
            "table": EXAMPLES / "sensors.csv",
            "target": "power",
            "split_by": "site",
            "batch": 3,
        }
    },
    "poses": {"problem": POSES, "tolerance": 1e-300},
    "lossy poses": {
        "problem": POSES,
        "tolerance": 1e-300,
        "links": ROUGH | {"compress": "quantize:6"},
    },
    "custom": {
        "problem": {"factory": noisy_pull, "fast": 2, "slow": 2, "resumable": True},
        "steps": {"alpha0": 0.3, "beta0": 0.5},
    },
}
COMMON = {"agents": 4, "iterations": 300, "trials": 2, "seed": 5}
