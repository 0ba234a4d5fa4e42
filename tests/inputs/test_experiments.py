"""Inputs as a whole experiment meets them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from dtsa_mpi import Experiment, InputError
from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.experiment.archive import archive
from dtsa_mpi.experiment.continuation import continued
from dtsa_mpi.experiment.network import Links
from dtsa_mpi.inputs.by_agent import agent_order, read_rows
from dtsa_mpi.planning.plan import make_plan

PER_LINK = [key for key, field in Links.model_fields.items() if "PlainValidator" in repr(field)]


def effects(side="W", **keys):
    return getattr(make_plan(Experiment(**keys), Crew()), side).turns[0].effects


def stored(experiment, folder):
    folder.mkdir()
    (folder / "experiment.toml").write_text(archive(experiment, folder))
    return Experiment.from_file(folder / "experiment.toml")


@pytest.mark.parametrize("labels", [["Oslo", "Bern", "Rome"], [0, 1, 2]])
def test_a_family_takes_the_names_of_the_other_graph(write, labels):
    loss = pd.DataFrame(np.arange(9).reshape(3, 3) / 10, labels, labels).iloc[::-1, ::-1]
    V, links = (
        {"graph": write("Oslo Bern\nBern Rome\n", "net.edges")},
        {"loss": write(loss.to_csv())},
    )
    found = effects(W={"graph": "ring"}, V=V, links=links)
    assert found.loss.tolist() == [0.1, 0.2, 0.3, 0.5, 0.6, 0.7]


def test_every_per_link_column_is_checked_in_any_case(write):
    assert len(PER_LINK) == 8
    for key in PER_LINK:
        with pytest.raises(InputError, match="'5%' is not a finite number"):
            effects(W={"graph": write(f"source,target,{key.title()}\na,b,5%\n")})


@pytest.mark.parametrize("keys", [{}, {"jitter": "attribute:Jitter"}])
def test_a_capitalised_column_takes_effect(write, keys):
    graph = write("source,target,Jitter\na,b,3\n")
    assert effects(W={"graph": graph, **keys}).jitter.tolist() == [3, 3]


def test_a_sparse_matrix_of_links_stays_sparse():
    loss = scipy.sparse.coo_array(([0.25], ([0], [1])), shape=(10**6, 10**6))
    assert Experiment(links={"loss": loss}).links.loss.nnz == 1
    small = loss.tocsr()[:3, :3]
    assert effects(W={"graph": "path:3", "loss": small}).loss.tolist() == [0.25, 0, 0, 0]


def test_booleans_make_a_graph_but_not_a_number():
    assert len(effects(W={"graph": nx.to_numpy_array(nx.path_graph(4)) > 0}).edges) == 6
    with pytest.raises(InputError, match=r"links\.loss = True"):
        Experiment(links={"loss": True})


@pytest.mark.parametrize(
    ("ids", "names"),
    [("201", None), ("312", None), ("312", "123"), ("947", "479"), ("947", None)],
)
def test_rows_under_a_column_of_ids_go_to_their_agents(write, ids, names):
    text = "agent,p,q\n{},5,6\n{},1,2\n{},3,4\n".format(*ids)
    values, labels, _ = read_rows(write(text))
    assert values[agent_order(labels, names and list(names), "b")].tolist() == [
        [1, 2],
        [3, 4],
        [5, 6],
    ]


def test_a_repeated_id_is_refused(write):
    with pytest.raises(InputError, match=r"line 4: .*'7' has two rows"):
        read_rows(write("agent,p,q\n7,5,6\n1,1,2\n7,3,4\n"))


def test_decimal_commas_in_a_put_a_column_b_in_doubt(write):
    b = write("0,5\n1,25\n", "b.csv")
    assert read_rows(b, beside=write("1.5,0\n0,1\n")).values.tolist() == [[0, 5], [1, 25]]
    with pytest.raises(InputError, match="'0,5' may be one number or two"):
        read_rows(b, beside=write("1,5;0\n0;1\n"))


@pytest.mark.parametrize("separator", ",;\t")
def test_an_agent_whose_row_is_all_missing_does_not_vanish(write, separator):
    frame = pd.DataFrame([[1.5, 2], [np.nan, np.nan], [3, 4], [5, 6]], columns=["x", "y"])
    rows = write(frame.to_csv(index=False, sep=separator), "rows.csv")
    problem = {"A": np.eye(2), "b": rows}
    for keys in ({"problem": problem}, {"W": {"graph": rows, "radius": 9}}):
        with pytest.raises(InputError, match=r"line 3: .* may be an agent"):
            effects(**keys)
    for keys in ({"agents": 3}, {"W": {"graph": "ring:3"}}):
        assert make_plan(Experiment(problem=problem, **keys), Crew()).problem.agents == 3


def test_blank_lines_and_empty_rows_at_the_end_are_no_agents(write):
    problem = {"A": np.eye(2), "b": write("1.5,2\n\n3,4\n# more\n5,6\n,\n,\n")}
    assert make_plan(Experiment(problem=problem), Crew()).problem.agents == 3


def test_a_masked_array_is_refused():
    with pytest.raises(InputError, match="masked entries"):
        Experiment(problem={"A": np.eye(2), "b": np.ma.masked_less([[1, -9], [2, 3]], 0)})


def test_an_experiment_keeps_its_graphs_as_they_were():
    graph, matrix = nx.path_graph(3), scipy.sparse.csr_array(np.full((3, 3), 1 / 3))
    experiment = Experiment(W={"graph": graph}, V={"weights": matrix})
    graph.add_edge(0, 2)
    matrix.data[:] = 0
    assert experiment.with_settings({"seed": 1}).W.graph is experiment.W.graph
    plan = make_plan(experiment, Crew())
    assert [len(side.turns[0].links) for side in plan.sides] == [4, 6]


def test_nodes_that_are_whole_floats_go_in_numeric_order():
    edges = effects(W={"graph": nx.Graph([(2.0, 0.0), (0.0, 1.0)])}).edges
    assert sorted(zip(edges.sender, edges.receiver, strict=True)) == [
        (0, 1),
        (0, 2),
        (1, 0),
        (2, 0),
    ]


@pytest.mark.parametrize("key", ["self", "cls", "W.self", "problem.self"])
def test_pythons_own_words_are_unknown_keys(key):
    with pytest.raises(InputError, match="unknown key"):
        Experiment().with_settings({key: 1})


def test_resuming_compares_files_by_content(write, tmp_path):
    first = Experiment(problem={"A": np.eye(2), "b": write("1 2\n3 4\n", "b.csv")})
    folder = stored(first, tmp_path / "run")
    moved = first.with_settings({"problem.b": write("1 2\n3 4\n", "new/c.csv")})
    assert continued(moved, folder, tmp_path).problem.b == folder.problem.b
    for b in (write("1 2\n3 5\n", "new/b.csv"), write("1 2\n3 5\n", "b.csv"), "none/b.csv"):
        with pytest.raises(InputError, match=r"another value of problem\.b"):
            continued(first.with_settings({"problem.b": b}), folder, tmp_path)


def test_resuming_compares_a_folder_of_robots(write, tmp_path):
    edge = "EDGE_SE2 0 1 {} 0 0 1 0 0 1 0 1\n".format
    first = Experiment(problem={"g2o": write(edge(1), "robots/a.g2o").parent})
    folder = stored(first, tmp_path / "run")
    write("remarks", "robots/notes.txt")
    assert continued(first, folder, tmp_path).problem.g2o == folder.problem.g2o
    write(edge(2), "robots/a.g2o")
    with pytest.raises(InputError, match=r"another value of problem\.g2o"):
        continued(first, folder, tmp_path)


@pytest.mark.parametrize("agents", [3, 9])
@pytest.mark.parametrize("form", [np.asfortranarray, scipy.sparse.csr_array])
def test_resuming_compares_matrices_by_value(tmp_path, agents, form):
    loss = np.eye(agents, k=1) / 2
    folder = stored(Experiment(links={"loss": loss}), tmp_path / "run")
    asked = Experiment(iterations=7, links={"loss": form(loss)})
    assert continued(asked, folder, tmp_path).iterations == 7
    with pytest.raises(InputError, match=r"another value of links\.loss"):
        continued(Experiment(links={"loss": form(loss.T)}), folder, tmp_path)


def test_rebalancing_is_announced_once(write, caplog):
    effects(W={"weights": write("0,333;0,333;0,333\n" * 3)})
    assert caplog.text.count("rebalanced") == 1
