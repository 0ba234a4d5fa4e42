from typing import NamedTuple

import numpy as np
import pytest
from probes import Nobody, Projection, probe

from dtsa_mpi import InputError
from dtsa_mpi.engine.parts import Part, Table, attach_code, blank


def test_code_for_another_processor_is_replaced_and_never_run():
    part = Part.of(Projection(blank(0, 3, 4), blank(0, 3, 4), blank(16)), Nobody(), ["probe"])
    part.code, part.processor = b"instructions that would crash here", ("another", "processor", "")
    attach_code([part])
    assert Table(part).run("probe", Table(Part.of(Nobody())), 0) == 0


def test_a_kernel_in_a_script_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(Nobody, "__module__", "__main__")
    with pytest.raises(InputError, match="cannot import Nobody from a script"):
        probe(Nobody())


def test_blank_and_real_arrays_arrive_whole_and_aligned():
    class Fields(NamedTuple):
        lazy: np.ndarray
        real: np.ndarray

    table = Table(Part.of(Fields(blank(3, 2, value=-1, dtype=np.int64), np.arange(6.0)[::2])))
    assert table["lazy"].tolist() == [[-1, -1]] * 3
    assert table["real"].tolist() == [0, 2, 4]
    assert table["real"].ctypes.data % 64 == 0


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_projection_on_rotations_agrees_with_the_svd(scale):
    matrices = np.random.default_rng(0).normal(size=(500, 3, 3)) * scale
    columns = np.pad(matrices.swapaxes(1, 2), ((0, 0), (0, 0), (0, 1)))
    found = probe(Projection(columns, np.zeros_like(columns), np.zeros(16)))["rotation"]
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[:, None]
    np.testing.assert_allclose(found[..., :3].swapaxes(1, 2), left @ right, atol=1e-9)
