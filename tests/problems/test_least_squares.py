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


def test_with_a_record_each_it_is_a_linear_problem_with_no_noise(tmp_path):
    # Biased links part the centralized recursion from the mean, so that its matrix matters.
    values = np.random.default_rng(0).normal(size=(12, 5))
    pd.DataFrame(values, columns=list("abcdy")).to_csv(tmp_path / "t.csv", index=False)
    standard = (values - values.mean(0)) / values.std(0)
    rows, identity = np.column_stack([np.ones(12), standard[:, :4]]), np.eye(5)
    A = [np.block([[identity, -np.outer(a, a)], [identity, 0 * identity]]) for a in rows]
    b = np.hstack([-rows * standard[:, 4:], 0 * rows])
    links, steps = {"loss": 0.4, "protocol": "naive"}, {"alpha0": 0.1, "beta0": 0.1}
    fit, linear = (
        run(Experiment(iterations=60, agents=12, trials=2, links=links, steps=steps, problem=keys))
        for keys in (
            {"table": tmp_path / "t.csv", "target": "y"},
            {"A": np.array(A), "b": b, "noise_sd": 0},
        )
    )
    assert fit.summary["average_gap"] > 1e-3
    for name in ("x", "y", "central_x", "central_y"):
        np.testing.assert_allclose(fit.state[name], linear.state[name], atol=1e-12)


@pytest.mark.parametrize("labels", [["Rome", "Oslo", "Bern"], ["30", "10", "20"]])
def test_records_go_to_the_node_of_their_label(tmp_path, labels):
    third, first, second = labels
    (tmp_path / "net.edges").write_text(f"{first} {second}\n{second} {third}\n")
    rows = [(third, 1, 9), (first, 2, 0), (second, 4, 3), (first, 3, 0)]
    pd.DataFrame(rows, columns=["site", "a", "y"]).to_csv(tmp_path / "t.csv", index=False)
    problem = {"table": tmp_path / "t.csv", "target": "y", "split_by": "site"}
    steps, W = {"alpha0": 1, "beta0": 1}, {"graph": tmp_path / "net.edges"}
    result = run(Experiment(iterations=1, problem=problem, steps=steps, W=W))
    # From zero, the intercept's x becomes −(agents / records) × the sum of its standard targets.
    sums = np.array([-6, 0, 6]) / np.std([9, 0, 3, 0])
    np.testing.assert_allclose(result.x[0, :, 0], -0.75 * sums, atol=1e-12)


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
