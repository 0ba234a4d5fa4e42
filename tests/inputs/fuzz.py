"""Feed damaged input to the parsers. Anything but a sound result or a refusal is a finding.

python tests/inputs/fuzz.py [--seconds 600] [--seed 0] [TARGET ...]
"""

import argparse
import contextlib
import logging
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs import build_network, describe
from dtsa_mpi.graphs.registry import FAMILIES
from dtsa_mpi.inputs.g2o import read_g2o
from dtsa_mpi.inputs.matrices import read_array
from dtsa_mpi.inputs.tables import read_table

TEXTS = [
    "# a ring\n0 1\n1 2\n2 3\n3 0\n",
    "# directed\na b\nb c\nc a\na c\n",
    'source,target,loss\n"New York",Chicago,0.1\nChicago,Denver,\nDenver,"New York",0\n',
    "0 1 {'weight': 2.5}\n1 2 {}\n",
    ",0,1\n0,0.5,0.5\n1,0.5,0.5\n",
    ",a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\n",
    "\ufeffWeights;;\r\n;;\r\n0,333;0,333;0,333\r\n0,333;0,333;0,333\r\n0,333;0,333;0,333\r\n",
    "0.67 0.33 0\n0 0.67 0.33\n0.33 0 0.67\n",
    "id\tx\ty\nA\t0\t0.5\nB\t1e-1\t-0.2\nC\t1\t1\n",
    "# x,y\n1.0e+00,2.0e+00\n3.0e+00,4.0e+00\n5.0e+00,6.0e+00\n",
    '"V1" "V2"\n"1" 0.5 0.5\n"2" 0.5 0.5\n',
]
SE3 = "1 0 0 0 0 0.6 0.8 1 0 0 0 0 0 1 0 0 0 0 1 0 0 0 4 0 0 4 0 4"
POSE_GRAPHS = [
    "VERTEX_SE2 0 0 0 0\nFIX 0\nEDGE_SE2 0 1 1 0 0.5 4 1 0 4 0 9\nEDGE_SE2 2 1 1 0 0 1 0 0 1 0 1\n",
    f"VERTEX_SE3:QUAT 0 0 0 0 0 0 0 1\nEDGE_SE3:QUAT 0 1 {SE3}\nEDGE_SE3:QUAT 1 2 {SE3}\n",
    f"EDGE_SE3:QUAT {97 << 56} {98 << 56} {SE3}\n",
]
DOCUMENTS = {
    ".mtx": "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 1.5\n3 2 1\n",
    ".gml": 'graph [ node [ id 0 label "a" x 1 y 2 ] node [ id 1 label "a" x 0 y 0 ]\n'
    "edge [ source 0 target 1 loss 0.5 ] edge [ source 1 target 0 ] ]",
    ".json": '{"directed": false, "nodes": [{"id": 0, "name": "a", "pos": [0, 1]}, '
    '{"id": 1, "pos": [1, 1]}], "links": [{"source": 0, "target": 1, "delay": 2}]}',
    ".graphml": '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="d" for="edge" '
    'attr.name="loss" attr.type="double"/><graph edgedefault="undirected"><node id="a"/>'
    '<node id="b"/><edge source="a" target="b"><data key="d">0.1</data></edge></graph></graphml>',
}
OPTIONS = ["degree=3", "seed=1", "p=0.5", "radius=0.4", "bridge=2", "directed=true"]
TOKENS = [
    *" \t\n\r,;|:=\"'#%{}[]-+.ex0123\0\ufeff\u00a0−²٣é",
    *("nan", "inf", "-1", "0", "1", "2", "1e308", "-1e308", "1e-320", "1e999", "0,5", "1,000"),
    *("#N/A", "source", "target", "null", "true"),
    *("", "\n\n", "9" * 20, "9" * 5000, "Unnamed: 0", "Total", " # "),
]


def mutated(text, rng):
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3, 6])):
        parts = rng.choice([list, re.compile(r"([^\w.])").split, re.compile("(?<=\n)").split])(text)
        parts = parts or [""]
        here, there = rng.randrange(len(parts)), rng.randrange(len(parts))
        token = rng.choice(TOKENS)
        parts[here] = rng.choice(["", token, token, token + parts[here], parts[there]])
        text = "".join(parts if rng.random() < 0.95 else parts[: here + 1])
    return text


def damaged_file(path, text, rng):
    junk = rng.randbytes(3) if rng.random() < 0.01 else b""
    path.write_bytes(mutated(text, rng).encode() + junk)
    return path


def check_network(*arguments, **options):
    network = build_network(*arguments, **options)
    weights = network.weights
    assert (weights.data > 0).all()
    assert (weights.diagonal() > 0).all()
    assert max(abs(weights.sum(axis=axis) - 1).max() for axis in (0, 1)) < 1e-12
    assert network.names is None or len(set(network.names)) == network.agents
    assert all(np.isfinite(values.data).all() for values in network.attributes.values())
    assert 0 <= describe(network)["sigma"] <= 1


def check_matrix(path):
    values = read_array(path)
    assert values.ndim == 2
    assert values.size
    assert np.isfinite(values).all()


def check_table(path):
    table = read_table(path)
    for name in table.names:
        with contextlib.suppress(InputError):
            assert len(table.labels(name)) == len(table)
            assert np.isfinite(table.numbers(name)).all()


def check_pose_graph(path):
    graph = read_g2o(path)
    assert np.allclose(np.linalg.det(graph.rotations), 1)
    assert np.isfinite([graph.kappa, graph.tau]).all()
    assert min(graph.kappa.min(), graph.tau.min()) > 0
    assert max(graph.i.max(), graph.j.max()) < len(graph.keys)


def delimited(folder, rng):
    """Every reader of delimited text meets every file."""
    path = damaged_file(folder / "input.csv", rng.choice(TEXTS), rng)
    return path.read_bytes(), [
        lambda: check_matrix(path),
        lambda: check_table(path),
        lambda: check_network(path, rng.choice(["metropolis", "sinkhorn"])),
        lambda: check_network(None, path),
        lambda: check_network(path, radius=1.0),
    ]


def g2o(folder, rng):
    text = rng.choice(POSE_GRAPHS)
    paths = [damaged_file(folder / f"{robot}.g2o", text, rng) for robot in range(3)]
    checks = [lambda: check_pose_graph(paths[0]), lambda: check_pose_graph(folder)]
    return [path.read_bytes() for path in paths], checks


def specs(folder, rng):
    """Names of families and rules, and what we add round networkx's readers."""
    size = rng.choice(["", ":1", ":2", ":6", ":9", ":2x3"])
    options = rng.sample(OPTIONS, rng.choice([0, 0, 1, 1, 2]))
    spec = mutated(",".join([rng.choice(list(FAMILIES)) + size, *options]), rng)
    if re.search(r"\d[\d_]{2,12}(?!\d)|\d\.?e\+?\d(?!\d\d)", spec):
        spec = "ring"  # Valid but large, and so only slow.
    rule = rng.choice(["metropolis", "max-degree", "sinkhorn", mutated("lazy:0.5", rng)])
    suffix = rng.choice(list(DOCUMENTS))
    path = damaged_file(folder / f"input{suffix}", DOCUMENTS[suffix], rng)
    checks = [lambda: check_network(spec, rule), lambda: check_network(path)]
    return (spec, rule, path.read_bytes()), checks


TARGETS = {"delimited": delimited, "g2o": g2o, "specs": specs}


def attempt(target, folder, seed):
    """One damaged input. For each reader: "read", "refused", or a report of the fault."""
    shown, checks = TARGETS[target](folder, random.Random(seed))
    for check in checks:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                check()
            yield "read"
        except InputError:
            yield "refused"
        except Exception:
            yield f"{traceback.format_exc(-2)}{target}, seed {seed}: {shown!r:.600}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(TARGETS))
    parser.add_argument("--seconds", type=float, default=600, help="for each target")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")
    places = set()
    for target in arguments.targets:
        outcomes, seed, end = Counter(), arguments.seed, time.monotonic() + arguments.seconds
        with tempfile.TemporaryDirectory() as folder:
            while time.monotonic() < end:
                for outcome in attempt(target, Path(folder), seed):
                    place = tuple(re.findall(r"File .*", outcome))
                    outcomes["faults" if place else outcome] += 1
                    if place and place not in places:
                        places.add(place)
                        print(outcome, flush=True)
                seed += 1
        print(f"{target}: {seed - arguments.seed} inputs, {dict(outcomes)}", flush=True)
    return bool(places)


if __name__ == "__main__":
    sys.exit(main())
