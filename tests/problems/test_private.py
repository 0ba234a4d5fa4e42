from fractions import Fraction

import numpy as np
import pytest
from helpers import A, assert_same_bits, linear

import dtsa_mpi
from dtsa_mpi import Experiment, InputError, run
from dtsa_mpi.problems.private import _exact_sum, _mean


@pytest.mark.parametrize("ranks", [1, 2, 7])
def test_the_mean_is_correctly_rounded_however_agents_are_grouped(ranks):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(7, 40)) * 10.0 ** rng.integers(-20, 20, (7, 40))
    values[:, 0] = [1.7e308, 1.7e308, 3, -1.7e308, 5e-324, -1.7e308, 0]
    values[:, 1], values[:, 2], values[:, 3] = 0, 1.7e308, 5e-324
    exact = [float(sum(map(Fraction, column)) / 7) for column in values.T]
    sums = [_exact_sum(list(own)) for own in np.array_split(values, ranks)]
    assert _mean(sums, 7).tolist() == exact


def test_private_files_may_move_but_not_change_places(tmp_path):
    def experiment(folder, iterations):
        problem = {"A": A, "b": folder / "{agent}.npy", "fast": 3}
        return Experiment(iterations=iterations, agents=11, problem=problem)

    (first := tmp_path / "first").mkdir()
    for agent, row in enumerate(linear(11)["b"]):
        np.save(first / f"{agent}.npy", row)
    run(experiment(first, 20), out=(out := tmp_path / "run"))
    moved = first.rename(tmp_path / "elsewhere")
    assert_same_bits(run(experiment(moved, 30), out=out, resume=True), run(experiment(moved, 30)))
    settings = out / "experiment.toml"
    settings.write_text(settings.read_text().replace(str(first), str(moved)))
    assert_same_bits(dtsa_mpi.resume(out, iterations=40), run(experiment(moved, 40)))
    for old, new in (("2", "spare"), ("10", "2"), ("spare", "10")):
        (moved / f"{old}.npy").rename(moved / f"{new}.npy")
    with pytest.raises(InputError, match=r"/2\.npy has changed"):
        dtsa_mpi.resume(out, iterations=50)
