import numpy as np
import pandas as pd
import pytest
from helpers import A, assert_same_bits, linear
from hypothesis import given, settings
from hypothesis import strategies as st

from dtsa_mpi import Experiment, InputError, run
from dtsa_mpi.cli.arguments import build_parser
from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.experiment.network import Graph
from dtsa_mpi.planning.plan import make_plan
from dtsa_mpi.problems import KINDS

UNSTABLE = A - np.diag([0, 0, 0, 0, 3])
REFUSALS = [
    ({"iteratons": 5}, 'unknown key "iteratons"; did you mean .iterations'),
    ({"w.graph": "ring:4"}, "did you mean .W"),
    ({"W.Every": 2}, 'unknown key "W.Every"; did you mean .every'),
    ({"problem.dimention": 2}, "did you mean .dimension"),
    ({"loss": 0.1}, "did you mean .links.loss"),
    ({"problem.iterations": 5}, "at the top"),
    ({"problem.kind": "linaer"}, "did you mean .linear"),
    ({"problem.kind": "linear"}, "problem.A is missing"),
    ({"links.protocol": "ledgr"}, "did you mean .ledger"),
    ({"trials": 0}, "trials = 0 must be at least 1 and at most 1,000,000"),
    ({"trials": 1e9}, "at most 1,000,000"),
    ({"trials": 1e6, "W.graph": "ring:10000"}, "GB of memory"),
    ({"W.graph": "complete:1000000"}, "GB of memory"),
    ({"iterations": 1.5}, "iterations = 1.5 must be"),
    ({"iterations": True}, "whole number"),
    ({"tolerance": float("nan")}, "finite"),
    ({"tolerance": -1}, "above 0"),
    ({"steps.alpha0": 1}, "both alpha0 and beta0"),
    ({"W": 3}, "must be a table"),
    ({"W.graph": "rnig:4"}, "did you mean .ring"),
    ({"W.graph": "ring:4", "V.graph": "ring:5"}, "W has 4, V has 5"),
    ({"W.weights": [[0.5, 0.5], [0.9, 0.1]]}, "sum"),
    ({"W.weights": np.eye(3)}, "3 pieces"),
    ({"problem": linear(3), "W.graph": "ring:4"}, "W has 4, the problem's data is for 3"),
    ({"problem": linear(3) | {"A": np.ones((5, 5))}}, "singular"),
    ({"problem": linear(3) | {"A": UNSTABLE}}, "unstable"),
    ({"problem": linear(3) | {"A": np.eye(4)}}, "A is 4 × 4"),
    ({"problem": linear(3) | {"A": [[1, 2], [3]]}}, "problem.A"),
    ({"problem": linear(3) | {"A": "nowhere.csv"}}, "nowhere.csv does not exist"),
    ({"problem": linear(3, fast=None)}, "set problem.fast"),
    ({"problem": linear(3, fast=5)}, "1 to 4"),
    ({"problem": linear(3, covariance=-np.eye(5))}, "negative eigenvalue"),
    ({"problem": linear(3, start=[1, 2])}, "give 5 numbers"),
    ({"method": "accelerated", "links.protocol": "damped"}, "ledger"),
]


@pytest.mark.parametrize(("changes", "message"), REFUSALS)
def test_bad_settings_are_refused_with_cause_and_remedy(changes, message):
    with pytest.raises(InputError, match=message) as refusal:
        run(Experiment().with_settings(changes))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("changes", "agents"),
    [
        ({}, 8),
        ({"V.graph": "star:5"}, 5),
        ({"problem": linear(3)}, 3),
        ({"agents": 6, "W.graph": "path"}, 6),
    ],
)
def test_a_family_without_a_size_takes_it_from_what_has_one(changes, agents):
    assert run(Experiment(iterations=1).with_settings(changes)).summary["agents"] == agents


def test_v_follows_w_and_a_graphs_own_link_keys_win():
    plan = make_plan(
        Experiment(
            W={"graph": "star:5", "weights": "lazy", "every": 3, "loss": 0}, links={"loss": 0.5}
        ),
        Crew(),
    )
    assert plan.V.topology.networks[0].weights[1, 1] == pytest.approx(1 - 1 / 10)
    assert (plan.V.every, plan.W.perfect, plan.V.perfect) == (1, True, False)


def test_two_files_are_matched_by_name(tmp_path):
    (tmp_path / "one.edges").write_text("a b\nb c\nc d\n")
    (tmp_path / "two.edges").write_text("c b\nd c\nb a\n")
    alone = Experiment(iterations=20, W={"graph": tmp_path / "one.edges"})
    assert_same_bits(run(alone), run(alone.with_settings({"V.graph": tmp_path / "two.edges"})))


@pytest.mark.parametrize(
    "text", ["trials = 3\r\n", "\ufefftrials = 3.0", 'trials = "3"', "trials = 0.3e1"]
)
def test_files_as_editors_save_them(tmp_path, text):
    (tmp_path / "e.toml").write_bytes(text.encode())
    assert Experiment.from_file(tmp_path / "e.toml").trials == 3


@pytest.mark.parametrize(
    ("content", "message"), [(b"a = \n", "line 1"), ("trials = 3".encode("utf-16"), "UTF-8")]
)
def test_a_file_that_is_not_toml_is_refused(tmp_path, content, message):
    (tmp_path / "e.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Experiment.from_file(tmp_path / "e.toml")


KEYS = [
    *Experiment.model_fields,
    *(f"{table}.{key}" for table in ("W", "links") for key in Graph.model_fields),
    *sorted({f"problem.{key}" for kind in KINDS.values() for key in kind.model_fields}),
    *("steps.alpha0", "stragglers.agents", "W.graph.x", "", "sweep.seed"),
]
VALUES = [
    "0",
    "1",
    "3",
    "-1",
    "0.5",
    "1e400",
    "nan",
    "1e30",
    "true",
    "",
    "ring",
    "star:3",
    "[]",
    "[1, 2]",
    "[[1]]",
    '["ring", "path"]',
    '[["a"]]',
    "{}",
    "{agent = 1}",
    "[{agent = 1, stop = 3}]",
    "2020-01-01",
    "top-k:1",
    "gtd",
    "attribute:",
    "~nobody/x",
    "x" * 300,
]


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(KEYS), st.sampled_from(VALUES) | st.text(max_size=6)),
        min_size=1,
        max_size=2,
    )
)
def test_any_override_is_planned_or_cleanly_refused(pairs):
    overrides = (
        build_parser().parse_args(["run", *(f"--set={key}={value}" for key, value in pairs)]).set
    )
    try:
        outcome = make_plan(Experiment().with_settings(dict(overrides)), Crew()).steps.alpha0
    except InputError as refusal:
        outcome = len(str(refusal))
    assert outcome > 0


def test_labelled_rows_and_links_are_matched_by_name(tmp_path):
    names, b, loss = ["Oslo", "Bern", "Rome"], linear(3)["b"], np.arange(9).reshape(3, 3) / 10
    (tmp_path / "net.edges").write_text("Oslo Bern\nBern Rome\n")
    pd.DataFrame(b, names).sort_index().to_csv(tmp_path / "b.csv")
    pd.DataFrame(loss, names, names).sort_index().to_csv(tmp_path / "loss.csv")
    plain = Experiment(
        iterations=50, problem=linear(3), W={"graph": tmp_path / "net.edges", "loss": loss}
    )
    labelled = plain.with_settings(
        {"problem.b": tmp_path / "b.csv", "W.loss": tmp_path / "loss.csv"}
    )
    assert_same_bits(run(plain), run(labelled))
    pd.DataFrame(b, ["Oslo", "Berne", "Rome"]).to_csv(tmp_path / "b.csv")
    with pytest.raises(InputError, match="lacks 'Bern'"):
        run(labelled)


def test_numbered_rows_go_to_the_agents_of_those_numbers(tmp_path):
    shuffled = pd.DataFrame(linear(3)["b"]).iloc[[2, 0, 1]]
    shuffled.to_csv(tmp_path / "b.csv")
    plain = Experiment(iterations=20, problem=linear(3), W={"graph": "path"})
    assert_same_bits(run(plain), run(plain.with_settings({"problem.b": tmp_path / "b.csv"})))
    with pytest.raises(InputError, match="row labels"):
        plain.with_settings({"problem.b": shuffled})


def test_keys_without_effect_are_pointed_out(caplog):
    make_plan(Experiment(links={"delay": 1, "burst": 3}, W={"delay": 0}, V={"delay": 0}), Crew())
    assert "links.delay has no effect" in caplog.text
    assert "W.burst has no effect" in caplog.text
