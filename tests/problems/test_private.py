from fractions import Fraction

import numpy as np
import pytest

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
