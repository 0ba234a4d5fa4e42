import networkx as nx
import numpy as np
import pytest
from helpers import assert_same_bits, linear, metropolis
from scipy.sparse import csr_array

from dtsa_mpi import Experiment, InputError, run


def measured(**links):
    return run(Experiment(iterations=30_000, trials=2, W=links)).summary["links"]["W"]


@pytest.mark.parametrize(
    ("links", "rate", "burst"),
    [
        ({"loss": 0.2}, 0.2, 1 / 0.8),
        ({"loss": 0.2, "burst": 8}, 0.2, 8),
        ({"failure": 0.1, "loss": 0.5}, 0.55, 1 / 0.45),
        ({"gilbert_elliott": [0.05, 0.2, 0, 1]}, 0.2, 5),
        ({"outages": [{"start": 1000, "stop": 4000, "agent": 2}]}, 0.1 * 4 / 16, 3000),
    ],
)
def test_loss_rates_and_burst_lengths_match_their_settings(links, rate, burst):
    seen = measured(**links)
    assert (seen["loss_rate"], seen["mean_burst"]) == pytest.approx((rate, burst), rel=0.03)


def test_delays_match_their_settings_and_late_messages_are_overtaken():
    constant, varying = measured(delay=7), measured(delay=[2, 10])
    assert (constant["mean_delay"], constant["max_staleness"]) == (7, 7)
    assert varying["mean_delay"] == pytest.approx(6, rel=0.01)
    # The newest message is older than a only if each of the last a + 1 is still under way.
    under_way = np.clip((10 - np.arange(10)) / 9, 0, 1)
    assert varying["mean_staleness"] == pytest.approx(np.cumprod(under_way).sum(), rel=0.01)


def test_a_failing_link_fails_both_ways():
    """Only then does `naive` keep the mean."""
    gaps = [
        run(Experiment(iterations=500, links={key: 0.3, "protocol": "naive"})).summary[
            "average_gap"
        ]
        for key in ("failure", "loss")
    ]
    assert gaps[0] < 1e-13 < 1e-4 < gaps[1]


def test_a_matrix_file_and_edge_attributes_say_the_same(tmp_path):
    graph, loss = nx.path_graph(4), np.zeros((4, 4))
    graph.edges[1, 2]["loss"] = loss[1, 2] = loss[2, 1] = 0.6
    np.savetxt(tmp_path / "loss.csv", loss, delimiter=",")
    by_attribute = run(Experiment(iterations=5000, W={"graph": graph}))
    by_file = run(
        Experiment(iterations=5000, W={"graph": "path:4"}, links={"loss": tmp_path / "loss.csv"})
    )
    assert_same_bits(by_attribute, by_file)
    assert by_file.summary["links"]["V"]["loss_rate"] == pytest.approx(0.6 / 3, rel=0.05)


def test_entry_i_j_is_for_messages_from_j_to_i():
    problem = {"A": np.eye(2), "b": np.zeros((2, 2)), "noise_sd": 0, "start": [[0, 0], [1, 1]]}
    steps = {"alpha0": 1e-12, "beta0": 1e-12}
    result = run(
        Experiment(iterations=1, problem=problem, steps=steps, links={"delay": [[0, 5], [0, 0]]})
    )
    np.testing.assert_allclose(result.x.ravel(), [0, 0.5], atol=1e-9)


@pytest.mark.parametrize(
    ("links", "size"),
    [
        ({}, 32),
        ({"latency": 0.1}, 32),
        ({"loss": 0.1}, 4 + 32),
        ({"compress": "quantize:4"}, 12 + 4 + 2),
        ({"compress": "quantize:4", "protocol": "naive"}, 4 + 4 + 2),
        ({"compress": "top-k:2"}, 12 + 20),
        ({"compress": "float32"}, 12 + 16),
    ],
)
def test_bytes_are_those_of_the_encoded_message(links, size):
    summary = run(Experiment(iterations=10, trials=3, links=links, V={"every": 4})).summary
    assert (summary["messages_W"], summary["bytes_W"], summary["bytes_V"]) == (
        160,
        160 * size,
        48 * size,
    )


def test_modelled_time_is_that_of_each_steps_slowest_link():
    latency = np.full((8, 8), 0.01)
    latency[0, 1] = 0.02
    W, V = (
        {"latency": latency, "bandwidth": 3200, "every": 2},
        {"latency": 0.5, "delay": 4, "every": 3},
    )
    history = run(Experiment(iterations=100, W=W, V=V)).history
    each = [max(0.03 * (k % 2 == 0), 0.5 / 5 * (k % 3 == 0)) for k in range(100)]
    np.testing.assert_allclose(history["modelled_seconds"], np.cumsum([0, *each])[history["k"]])


@pytest.mark.multirank
def test_lag_lets_a_rank_run_ahead_of_a_straggler_and_says_so():
    slow = {"agents": [0], "seconds": 2e-4}
    result = run(
        Experiment(iterations=3000, problem=linear(2), links={"lag": 5}, stragglers=slow), ranks=2
    )
    assert result.summary["reproducible"] is False
    assert result.summary["links"]["W"]["max_staleness"] == 5
    assert result.summary["checks"]["average"]["state"] == "passed"
    assert result.summary["mse_y"] < 1e-3
    assert "not reproducible" in repr(result)


def test_a_zero_stored_in_one_direction_is_no_link():
    dense = metropolis(nx.cycle_graph(5))
    rows, columns = np.append(dense.nonzero(), [[0], [2]], axis=1)
    stored = csr_array((dense[rows, columns], (rows, columns)))
    assert stored.nnz == 16
    assert_same_bits(
        *(run(Experiment(iterations=50, W={"weights": w, "loss": 0.2})) for w in (dense, stored))
    )


@pytest.mark.parametrize(("longest", "delay"), [(24, 0), (12, 3)])
def test_two_unbiased_bits_work_as_far_as_they_are_allowed(longest, delay):
    links = {"compress": "stochastic-quantize:2", "delay": delay}
    experiment = Experiment(iterations=1e4, agents=4, problem={"dimension": longest}, links=links)
    assert run(experiment).summary["mse_x"] < 0.01
    with pytest.raises(InputError, match="than the ledger can repay"):
        run(experiment.with_settings({"problem.dimension": longest + 1}))


DIRECTED = 0.5 * np.eye(4) + 0.5 * np.roll(np.eye(4), 1, axis=1)


@pytest.mark.parametrize(
    ("W", "reason"),
    [
        ({"weights": DIRECTED, "loss": 0.1}, "symmetric weights"),
        ({"graph": "ring:4", "loss": np.eye(4, k=1)}, "from 1 to 0 loses every message"),
        ({"loss": 1}, "cut for ever"),
        ({"outages": [{"start": 5, "cut": [0, 1]}]}, "cut for ever"),
        ({"outages": [{"start": 5, "stop": 9, "link": [0, 4]}]}, "cuts no link"),
        ({"outages": [{"start": 5, "stop": 9, "agent": 8}]}, "from 0 to 7"),
        ({"loss": 10}, "from 0 to 1"),
        ({"loss": "20%"}, "W.loss is '20%', which is neither a plain number"),
        ({"loss": 0.9, "burst": 2}, "at least 9"),
        ({"delay": 0.5}, "whole number"),
        ({"delay": [5, 1]}, "least, most"),
        ({"delay": np.ones((3, 3))}, "8 × 8"),
        ({"graph": "ring:4", "failure": np.eye(4, k=1) / 2}, "symmetric"),
        ({"compress": "quantize:1"}, "from 2 to 32"),
        ({"compress": "top-k:5"}, "from 1 to 4"),
        ({"compress": "quantise:4"}, "did you mean"),
        ({"loss": "attribute:drop"}, "attributes are: none"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(W, reason):
    with pytest.raises(InputError, match=reason):
        run(Experiment(W=W))
