import pytest
from inputs.fuzz import TARGETS, attempt


@pytest.mark.parametrize("target", TARGETS)
def test_damaged_input_is_read_soundly_or_refused(tmp_path, target):
    outcomes = {outcome for seed in range(150) for outcome in attempt(target, tmp_path, seed)}
    assert outcomes == {"read", "refused"}
