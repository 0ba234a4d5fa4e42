import io

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.by_agent import read_pairs
from dtsa_mpi.inputs.matrices import read_array, read_arrays

M = np.array([[1.5, -2, 0], [0.25, 4, 1000]])


@pytest.mark.parametrize(
    "text",
    [
        "1.5 -2 0\n.25 4 1e3",
        "   1.5000000e+00  -2.0000000e+00   0\n   2.5000000e-01   4   1.0000000e+03\n",
        "\t1.5\t-2\t0\t\n\t0.25\t4\t1000\t\n",
        "1.5, −2, 0,\r0.25, 4, 1000,\r",
        "1.5,\t-2,\t0\n0.25,\t4,\t1000\n",
        "% by MATLAB\n1.5 -2 0 # first\n\n0.25 4 1000\n",
        "\ufeffMatrix A, 2024;;\r\n;;\r\n1,5;-2;0\r\n;;\r\n0,25;4;1000\r\n",
        "sep=;\n;1,5;-2;0\n;0,25;4;1000\n",
        "1,5 -2 0\n0,25 4 1000\n",
        '"1,5","-2","0"\n"0,25","4","1000"\n',
        "My little matrix of numbers\n1.5 -2 0\n0.25 4 1000\n",
        '"V1" "V2" "V3"\n"1" 1.5 -2 0\n"2" 0.25 4 1000\n',
        "agent,p,q,r\n0,1.5,-2,0\n1,0.25,4,1000\n",
        "step,0,1,2\n7,1.5,-2,0\n9,0.25,4,1000\n",
        "first,1.5,-2,0\nsecond,0.25,4,1000\n",
    ],
)
def test_spellings_of_one_matrix(write, text):
    assert_array_equal(read_array(write(text)), M)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7", [[7]]),
        ("1\n2\n", [[1], [2]]),
        ("0,1\n-1,1\n", [[0, 1], [-1, 1]]),
        ("0.0,1,2\n3,4,5\n", [[0, 1, 2], [3, 4, 5]]),
        ("0,1,2\n0.5,1.5,2.5\n", [[0.5, 1.5, 2.5]]),
    ],
)
def test_small_shapes(write, text, expected):
    assert read_array(write(text)).tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3,\n5,6", "line 2, column 2: the cell is empty"),
        (",2\n3,4\n", "line 1, column 1: the cell is empty"),
        ("nan,nan\n3,4\n", "line 1, column 1: 'nan'"),
        ("1.5x\n2\n3\n", "line 1, column 1: '1.5x'"),
        ("1 2\n3 1e999\n", "line 2, column 2: '1e999'"),
        ("1,2\n#N/A,4\n", "line 2, column 1: '#N/A'"),
        ("1,2\n1_0,4\n", "'1_0'"),
        ("1,2,3\n4,5\n6,7,8\n", "line 2: this row has 2 cells and others have 3"),
        ("1,5;2\n1.234;4\n", "line 2, column 1: '1.234' has a point"),
        ("1,234\t2\n5\t4\n", "decimals or thousands"),
        ("1,25\n3,05\n", "line 2: '3,05' may be one number or two"),
        ("0,1,2\n3,4,5\n", "line 1: .* data or a pandas header"),
        ("0,1.5\n1,2.5\n2,0.5\n", "data or an index"),
        ('1,2\n"3,4\n5,6\n', "line 2: .*quotes"),
        ("# nothing\n", "holds no data"),
        ("a,b\n", "no rows of data"),
        ("b\n1,5\n2,5\n", "line 2: '1,5' may be one number or two"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 1\n", "end its name in .mtx"),
        ("1,2\né,4\n".encode("latin-1"), "line 2: the encoding is not UTF-8"),
        ("1,2\n".encode("utf-16-le"), "UTF-16"),
    ],
)
def test_refusals_name_the_place(write, text, message):
    with pytest.raises(InputError, match=rf"input\.csv.*{message}"):
        read_array(write(text))


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(
    values=arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=5),
        elements=st.floats(allow_nan=False, allow_infinity=False),
    ),
    separator=st.sampled_from(",;\t "),
    writer=st.sampled_from(["savetxt", "pandas", "named", "european"]),
)
def test_what_libraries_write_is_read_back_exactly(tmp_path_factory, values, separator, writer):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    named = pd.DataFrame(values).add_prefix("c")
    if writer == "savetxt":
        np.savetxt(path, values, delimiter=separator, header="a remark")
    elif writer == "pandas":
        pd.DataFrame(values).to_csv(path, sep=separator)
    elif writer == "named":
        named.to_csv(path, sep=separator, index=False)
    else:
        named.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
    assert_array_equal(read_array(path), values)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("m.npy", np.save),
        ("m.npz", np.savez),
        ("m.npz", lambda path, m: scipy.sparse.save_npz(path, scipy.sparse.csc_array(m))),
        ("m.mat", lambda path, m: scipy.io.savemat(path, {"A": m})),
        ("m.mat", lambda path, m: scipy.io.savemat(path, {"A": scipy.sparse.csc_array(m)})),
        ("m.mtx", scipy.io.mmwrite),
        ("m.mtx", lambda path, m: scipy.io.mmwrite(path, scipy.sparse.coo_array(m))),
    ],
)
def test_other_formats(tmp_path, name, save):
    save(tmp_path / name, M)
    assert_array_equal(read_array(tmp_path / name), M)
    assert_array_equal(read_pairs(tmp_path / name, None).toarray(), M)


def test_npy_keeps_its_shape(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(8).reshape(2, 2, 2))
    assert read_array(tmp_path / "a.npy")[1, 0].tolist() == [4, 5]


def test_archives_of_several_arrays(tmp_path):
    np.savez(tmp_path / "a.npz", P=M, gamma=0.9)
    assert read_arrays(tmp_path / "a.npz")["gamma"].tolist() == 0.9
    with pytest.raises(InputError, match="2 arrays \\('P', 'gamma'\\)"):
        read_array(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{}, 1]), "cannot be read"),
        (np.array([1j]), "complex128"),
        (np.array([[1, np.inf]]), r"\[0, 1\] \(from 0\) is inf"),
    ],
)
@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez)])
def test_only_finite_real_arrays(tmp_path, array, message, name, save):
    save(tmp_path / name, array)
    with pytest.raises(InputError, match=message):
        read_array(tmp_path / name)


def test_declared_sizes_are_checked_before_allocating(write):
    banner = "%%MatrixMarket matrix coordinate real general\n"
    huge = write(banner + "3000000 3000000 1\n5 7 2.5\n", "a.mtx")
    assert read_pairs(huge, None)[4, 6] == 2.5
    with pytest.raises(InputError, match="GB of memory"):
        read_array(huge)
    with pytest.raises(InputError, match="GB of memory"):
        read_pairs(write(banner + "9 9 9000000000000\n", "b.mtx"), None)
    header = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(header, fields)
    with pytest.raises(InputError, match="cannot be read"):
        read_array(write(header.getvalue(), "c.npy"))


def test_missing_file_gets_its_neighbour(write):
    with pytest.raises(InputError, match=r"did you mean 'matrix\.csv'"):
        read_array(write("1", "matrix.csv").with_name("matrx.csv"))


@pytest.mark.parametrize("value", ["1,5", "1.5D+02", "nan"])
def test_matrix_market_values_are_never_cut_short(write, value):
    text = f"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 {value}\n"
    with pytest.raises(InputError, match="line 3"):
        read_array(write(text, "a.mtx"))
