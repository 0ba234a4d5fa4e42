"""Parts that let a test call one kernel."""

from typing import NamedTuple

import numpy as np

from dtsa_mpi.engine.native.language import at, kernel
from dtsa_mpi.engine.parts import Part, Table, attach_code
from dtsa_mpi.problems.pose_graph.descent import _project_space


class Nobody(NamedTuple):
    rows: int = 0


class RoundTrip(NamedTuple):
    codec: object
    length: int
    level: int
    v: np.ndarray
    dice: np.ndarray
    data: np.ndarray
    decoded: np.ndarray

    @kernel
    def probe(self):
        self.codec.encode(at(self.v), self.length, self.level, at(self.dice), at(self.data))
        self.codec.decode(at(self.data), self.length, self.level, at(self.decoded))
        return 0


class Projection(NamedTuple):
    columns: np.ndarray
    rotation: np.ndarray
    scratch: np.ndarray

    @kernel
    def probe(self):
        for i in range(len(self.columns)):
            _project_space(at(self.columns, i), at(self.rotation, i), at(self.scratch))
        return 0


def probe(fields):
    part = Part.of(fields, Nobody(), ["probe"])
    attach_code([part])
    table = Table(part)
    table.run("probe", Table(Part.of(Nobody())), 0)
    return table
