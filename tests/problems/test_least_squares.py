import json

import numpy as np
import pandas as pd
import pytest
from cases import EXAMPLES
from helpers import DATA, needs_data

from dtsa_mpi import Experiment, InputError, run

SENSORS = {"kind": "least-squares", "table": EXAMPLES / "sensors.csv", "target": "power"}
COLUMNS = ["wind", "temperature", "humidity"]


@pytest.mark.parametrize(
    ("keys", "agents"), [({"split_by": "site"}, 4), ({"columns": COLUMNS, "batch": 1}, 8)]
)
def test_coefficients_come_back_in_the_tables_units(keys, agents):
    table = pd.read_csv(SENSORS["table"])
    design = np.column_stack([np.ones(len(table)), table[COLUMNS]])
    best, squares, *_ = np.linalg.lstsq(design, table["power"])
    summary = run(Experiment(iterations=3e5, problem=SENSORS | keys)).summary
    assert summary["agents"] == agents
    assert summary["coefficients"] == pytest.approx(
        dict(zip(["intercept", *COLUMNS], best, strict=True)), rel=0.02
    )
    assert summary["fit_mse"] == pytest.approx(squares[0] / len(table), rel=1e-3)
    assert summary["checks"]["average"]["state"] == "passed"


@needs_data
def test_wine_on_abilene_with_four_bits():
    direct = json.loads((DATA / "expected.json").read_text())["tables"]["winequality-red.csv"][
        "mse"
    ]
    problem = {"table": DATA / "tables" / "winequality-red.csv", "target": "quality"}
    W = {"graph": DATA / "graphs" / "Abilene.graphml"}
    summary = run(Experiment(problem=problem, W=W, links={"compress": "quantize:4"})).summary
    assert summary["fit_mse"] == pytest.approx(direct, rel=1e-3)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a,b,y\n1,2,0\n2,4,1\n3,6,1\n4,8,3\n", "'a', 'b' are constant or depend"),
        ("a,b,y\n1,7,0\n2,7,1\n3,7,1\n4,7,3\n", "'b' are constant"),
        ("a,b,y\n1,2,0\n2,,1\n3,6,1\n", "line 3"),
        ("a,b,y\n1,2,0\n", "too few"),
        ("id,b,y\n" + "".join(f"{i},{i % 3},{i % 4}\n" for i in range(12)), "only counts the rows"),
    ],
)
def test_a_table_without_one_fit_is_refused(tmp_path, text, reason):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=reason):
        run(Experiment(agents=2, problem={"table": tmp_path / "t.csv", "target": "y"}))
