import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.tables import read_table


@pytest.mark.parametrize(
    "text",
    [
        "site,pH\nnorth,3.5\nsüd,4\n",
        ",site,pH\n0,north,3.5\n1,süd,4\n",
        ",Unnamed: 0,site,pH\n0,0,north,3.5\n1,1,süd,4\n",
        '\ufeffWines;\r\n;\r\n"site";"pH"\r\nnorth;3,5\r\nsüd;4\r\n;\r\n',
        "# site pH\nnorth 3.5\nsu\u0308d 4\n",
    ],
)
def test_spellings_of_one_table(write, text):
    table = read_table(write(text))
    assert table.names == ["site", "pH"]
    assert table.numbers("pH").tolist() == [3.5, 4]
    assert table.labels("site").tolist() == ["north", "süd"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('site,pH\n"two\nlines",1\n\nb,\n', "line 5, column 'pH': the cell is empty"),
        ("site,pH\na,1\nb,NaN\n", "line 3, column 'pH': 'NaN'"),
        ("site,pH\na,high\n", "line 2, column 'pH': 'high'"),
        ("site,PH\na,1\n", "no column 'pH'; did you mean 'PH'"),
        ("pH,pH\n1,2\n", "two columns are named 'pH'"),
        ("1.5,2\n3,4\n", "names no columns"),
        ("5.1,setosa\n4.9,setosa\n", "names no columns"),
        ("site,pH\na,1\nb,2\nTotal,3\n", "line 4: the row 'Total'"),
        ("site,pH\nnorth,1\nNorth,2\n", "line 3: 'North' may be a misspelling of 'north'"),
    ],
)
def test_refusals_name_the_place(write, text, message):
    def use(table):
        return table.numbers("pH"), table.labels("site")

    with pytest.raises(InputError, match=message):
        use(read_table(write(text)))


def test_truth_values_are_numbers_where_they_fill_a_column(write):
    table = read_table(write("pandas,excel,mixed\nTrue,FALSE,True\nFalse,TRUE,2\n"))
    assert [table.numbers(name).tolist() for name in ("pandas", "excel")] == [[1, 0], [0, 1]]
    with pytest.raises(InputError, match="line 2, column 'mixed'"):
        table.numbers("mixed")


def test_a_row_taken_for_a_comment_is_announced(write, caplog):
    assert len(read_table(write("site,pH\na,1\n#2,5\n"))) == 1
    assert "line 3: skipped 1 rows" in caplog.text


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(
    rows=st.lists(
        st.tuples(st.text('abé ,;"', max_size=6).map("x{}y".format), st.floats(-1e9, 1e9)),
        min_size=1,
        max_size=6,
    ),
    separator=st.sampled_from(",;\t"),
    index=st.booleans(),
)
def test_what_pandas_writes_is_read_back(tmp_path_factory, rows, separator, index):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    pd.DataFrame(rows, columns=["site", "pH"]).to_csv(path, sep=separator, index=index)
    table = read_table(path)
    assert list(zip(table.labels("site"), table.numbers("pH"), strict=True)) == rows


def test_wine_quality(public_data):
    path = public_data / "tables" / "winequality-red.csv"
    table = read_table(path)
    assert {n: table.numbers(n).tolist() for n in table.names} == pd.read_csv(
        path, sep=";"
    ).to_dict("list")
