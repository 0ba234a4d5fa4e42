"""Arrays from text, NumPy, MATLAB and Matrix Market files."""

from __future__ import annotations

import math
import re
import zipfile
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dtsa_mpi.arrays import Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.labelled import Labelled, labelled_matrix
from dtsa_mpi.inputs.sheets import read_sheet
from dtsa_mpi.inputs.text import listed, quoted, read_text, refusing, require_file
from dtsa_mpi.limits import require_memory

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def read_labelled(path: Path, *, square: bool = False) -> Labelled:
    """The file's one array, unchecked and perhaps sparse. Only delimited text has labels."""
    if reader := FORMATS.get(path.suffix.lower()):
        require_file(path)
        return Labelled(reader(path), None, None)
    return labelled_matrix(read_sheet(path), square=square)


def read_array(path: Path) -> Floats:
    """The file's one array, dense and finite. Text always gives two dimensions."""
    return as_dense(read_labelled(path).values, str(path))


def read_arrays(path: Path) -> dict[str, Floats]:
    """Every array of an .npz or .mat file, by name."""
    if path.suffix.lower() not in _ARCHIVES:
        raise InputError(f"{path} must be an .npz or .mat file of named arrays")
    require_file(path)
    arrays = _ARCHIVES[path.suffix.lower()](path).items()
    return {name: as_dense(array, f"{path}, array {quoted(name)}") for name, array in arrays}


def as_dense(array: Any, source: str) -> Floats:
    if hasattr(array, "toarray"):
        require_memory(8 * math.prod(array.shape), f"{source} as a dense array", "make it smaller")
        array = array.toarray()
    if np.ma.is_masked(array):
        raise InputError(f"{source} has masked entries; fill them")
    array = np.asarray(array)
    _require_real(array, source)
    values = np.array(array, dtype=np.float64, order="C")
    if not np.isfinite(values).all():
        place = tuple(np.argwhere(~np.isfinite(values))[0].tolist())
        raise _not_finite(source, place, values[place])
    return values


def as_sparse(matrix: Any, source: str) -> csr_array:
    """A float copy with sorted indices and no stored zeros."""
    from scipy.sparse import csr_array, issparse

    if not issparse(matrix):
        matrix = as_dense(matrix, source)
    _require_real(matrix, source)
    if matrix.ndim != 2:
        raise InputError(f"{source} has shape {matrix.shape}; give a matrix of rows and columns")
    require_memory(200 * max(matrix.shape), f"{source}, of shape {matrix.shape},", "check its size")
    result: csr_array = csr_array(matrix, dtype=np.float64, copy=True)
    result.sum_duplicates()
    result.eliminate_zeros()
    if not np.isfinite(result.data).all():
        entries, k = result.tocoo(), np.argmin(np.isfinite(result.data))
        raise _not_finite(source, (int(entries.row[k]), int(entries.col[k])), entries.data[k])
    return result


def _not_finite(source: str, place: tuple[int, ...], value: float) -> InputError:
    return InputError(f"{source}: entry {list(place)} (from 0) is {value}; give a finite number")


def _require_real(array: Any, source: str) -> None:
    if array.dtype.kind not in "biuf":
        raise InputError(f"{source} holds values of type {array.dtype}; give real numbers")
    if 0 in array.shape:
        raise InputError(f"{source} is empty: its shape is {array.shape}")


def _read_npy(path: Path) -> Any:
    with refusing(path, "a NumPy array of numbers"):
        # Mapping checks the declared shape against the file's size, and cannot unpickle.
        return np.lib.format.open_memmap(path, mode="r")


def _read_only_member(path: Path) -> Any:
    arrays = _ARCHIVES[path.suffix.lower()](path)
    if len(arrays) != 1:
        raise InputError(
            f"{path} holds {len(arrays)} arrays ({listed(arrays)}); "
            "save the one that is meant in a file of its own"
        )
    return next(iter(arrays.values()))


def _read_market(path: Path) -> Any:
    from scipy.io import mminfo, mmread

    text = read_text(path)
    # SciPy stops at a character that it does not know, and would read 1,5 and 1D+02 as 1.
    if stray := re.search(r"^(?!%)[-+.eE0-9 \t]*+.", text, re.MULTILINE):
        line = text.count("\n", 0, stray.start()) + 1
        raise InputError(
            f"{path}, line {line}: {quoted(stray[0][-1])} is not part of a plain finite number; "
            "write numbers as 1234.5, after a first line %%MatrixMarket"
        )
    content = text.encode() + b"\n"
    with refusing(path, "Matrix Market"):
        entries = mminfo(BytesIO(content))[2]
        require_memory(40 * entries, f"reading {path}", "check its line of sizes")
        return mmread(BytesIO(content), spmatrix=False)


def _read_mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    with refusing(path, "a MATLAB file saved with -v7 or older"):
        variables = loadmat(path, spmatrix=False)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _read_npz(path: Path) -> dict[str, Any]:
    with refusing(path, "a NumPy archive of numbers"):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        require_memory(2 * unpacked, f"unpacking {path}", "make it smaller")
        with np.load(path, allow_pickle=False) as arrays:
            if not {"format", "shape", "data"} <= set(arrays):
                return dict(arrays)
        from scipy.sparse import load_npz

        matrix = load_npz(path)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        return {"matrix": matrix}


_ARCHIVES = {".npz": _read_npz, ".mat": _read_mat}
# Each reader returns a dense or sparse array. Any other suffix is delimited text.
FORMATS: dict[str, Callable[[Path], Any]] = {
    ".npy": _read_npy,
    ".mtx": _read_market,
    ".mm": _read_market,
    **dict.fromkeys(_ARCHIVES, _read_only_member),
}
