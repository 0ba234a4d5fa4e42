"""One test body over several communicators."""

import builtins
import io

import numpy as np
import pytest
from cases import CASES, COMMON
from helpers import A, assert_same_bits, linear

import dtsa_mpi
from dtsa_mpi import Experiment, InputError, run

pytestmark = pytest.mark.mpi
ROUND_OFF = {"seconds", "average_gap", "ledger_error"}


def assert_same_run(first, second):
    assert_same_bits(first, second)
    assert list(first.history) == list(second.history)
    for name in first.history.keys() - ROUND_OFF:
        np.testing.assert_allclose(
            first.history[name], second.history[name], rtol=1e-7, atol=1e-15, err_msg=name
        )
    assert first.summary["links"] == second.summary["links"]
    assert (
        first.summary["checks"]["average"]["state"]
        == second.summary["checks"]["average"]["state"]
        != "failed"
    )


@pytest.mark.parametrize("case", CASES)
def test_the_same_bits_on_any_communicator_and_after_resuming_on_another(
    world, shared_folder, case
):
    experiment = Experiment(**COMMON, **CASES[case])
    whole = run(experiment, comm=world)
    # Rank 0 alone beside three others in reverse, and then two pairs, all at once.
    for name, colour in (("uneven", int(world.rank > 0)), ("pairs", world.rank % 2)):
        part = world.Split(colour, -world.rank)
        assert_same_run(whole, run(experiment, comm=part))
        folder = shared_folder / f"{name}-{colour}"
        run(experiment.with_settings({"iterations": 97}), comm=part, out=folder)
        part.Free()
    for folder in ("uneven-0", "uneven-1"):
        assert_same_run(whole, run(experiment, comm=world, out=shared_folder / folder, resume=True))


def test_bad_input_is_raised_on_every_rank(world):
    with pytest.raises(InputError, match="4 ranks but only 3 agents"):
        run(Experiment(W={"graph": "ring:3"}), comm=world)
    assert run(Experiment(iterations=10), comm=world).summary["agents"] == 4


@pytest.mark.parametrize("when", ["factory", "drift"])
def test_one_ranks_exception_is_raised_on_all(world, when):
    def factory(agent, trial, rng):
        def drift(k, x, y):
            if agent == 2 and k == 33:
                raise ZeroDivisionError("in the drift")
            return x, y

        if agent == 2 and when == "factory":
            raise ZeroDivisionError("in the factory")
        return drift

    experiment = Experiment(
        problem={"factory": factory, "fast": 1, "slow": 1}, steps={"alpha0": 1, "beta0": 1}
    )
    with pytest.raises(ZeroDivisionError, match=f"in the {when}"):
        run(experiment, comm=world)


def test_private_files_are_opened_only_by_their_own_rank(world, shared_folder, monkeypatch):
    b, own = linear(4)["b"], A + 0.05 * np.random.default_rng(3).normal(size=(4, 5, 5))
    for name, data in (("b", b), ("A", own)):
        np.savetxt(
            shared_folder / f"private-{name}{world.rank}.csv", data[world.rank], delimiter=","
        )
    world.barrier()
    files = {name: shared_folder / f"private-{name}{{agent}}.csv" for name in "Ab"}
    experiment = Experiment(iterations=2000, problem=linear(4) | files)
    opened, real_open = [], io.open

    def spy(file, *arguments, **keys):
        opened.append(str(file))
        return real_open(file, *arguments, **keys)

    with monkeypatch.context() as patch:
        patch.setattr(io, "open", spy)
        patch.setattr(builtins, "open", spy)
        result = run(experiment, comm=world, out=shared_folder / "run")
    assert {name[-6:] for name in opened if "/private-" in name} == {
        f"{n}{world.rank}.csv" for n in "Ab"
    }
    assert not (shared_folder / "run" / "inputs").exists()
    assert len(result.summary["private_files"]) == 8

    public = Experiment(
        iterations=2000, problem=linear(4) | {"A": own}, steps=result.summary["steps"]
    )
    assert_same_bits(result, run(public, comm=world))
    pair = world.Split(world.rank % 2)
    with pytest.raises(InputError, match="belongs to no agent"):
        run(experiment, comm=pair)
    assert_same_bits(result, run(experiment.with_settings({"agents": 4}), comm=pair))
    pair.Free()

    world.barrier()
    if world.rank == 3:
        np.savetxt(shared_folder / "private-b3.csv", b[3] + 1, delimiter=",")
    world.barrier()
    with pytest.raises(InputError, match=r"private-b3\.csv has changed"):
        dtsa_mpi.resume(shared_folder / "run", iterations=3000, comm=world)
