"""`networks.npz`: W and V as they were built, so that a folder needs no generator or solver."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Array
from dtsa_mpi.graphs import Network, Spectrum
from dtsa_mpi.results import files


class Topology(NamedTuple):
    networks: list[Network]  # used in turn
    spectrum: Spectrum

    @property
    def agents(self) -> int:
        return self.networks[0].agents


def _pack(key: str, matrix: csr_array) -> dict[str, Array]:
    return {f"{key}.{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")}


def _unpack(key: str, arrays: Mapping[str, Array]) -> csr_array:
    data, indices, indptr = (arrays[f"{key}.{part}"] for part in ("data", "indices", "indptr"))
    matrix = csr_array((data, indices, indptr), shape=(len(indptr) - 1,) * 2)
    matrix.check_format()
    return matrix


def save_networks(path: Path, topologies: Mapping[str, Topology], durable: bool = True) -> None:
    arrays, index = {}, {}
    for label, (networks, (sigma, exact, extremes)) in topologies.items():
        if label == "V" and networks is topologies["W"].networks:
            continue
        arrays[f"{label}.extremes"] = extremes
        members = [{"names": n.names, "attributes": list(n.attributes)} for n in networks]
        index[label] = {"sigma": sigma, "exact": exact, "networks": members}
        for turn, network in enumerate(networks):
            for number, matrix in enumerate([network.weights, *network.attributes.values()]):
                arrays |= _pack(f"{label}{turn}.{number}", matrix)
            if network.positions is not None:
                arrays[f"{label}{turn}.positions"] = network.positions
    text = np.frombuffer(json.dumps(files.plain(index)).encode(), np.uint8)
    files.write_arrays(path, {"index": text, **arrays}, durable)


def load_networks(path: Path) -> dict[str, Topology]:
    arrays, topologies = files.read_arrays(path), {}
    with files.reading(path):
        for label, entry in json.loads(arrays["index"].tobytes()).items():
            networks = [
                Network(
                    _unpack(f"{label}{turn}.0", arrays),
                    tuple(member["names"]) if member["names"] else None,
                    {
                        name: _unpack(f"{label}{turn}.{i}", arrays)
                        for i, name in enumerate(member["attributes"], 1)
                    },
                    arrays.get(f"{label}{turn}.positions"),
                )
                for turn, member in enumerate(entry["networks"])
            ]
            topologies[label] = Topology(
                networks, Spectrum(entry["sigma"], entry["exact"], arrays[f"{label}.extremes"])
            )
        return {"W": topologies["W"], "V": topologies.get("V", topologies["W"])}
