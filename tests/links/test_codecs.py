import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from probes import RoundTrip, probe

from dtsa_mpi.engine.links.codecs import COMPRESSORS

GUARD = 0xA5
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
numbers = st.one_of(st.just(0.0), st.floats(1e-12, 1e12), st.floats(-1e12, -1e-12))
vectors = st.lists(numbers, min_size=1, max_size=40).map(np.array)


def round_trip(name, v, level, size, seed=0):
    """Also checks that the encoding takes `size` bytes and writes no others."""
    compressor = COMPRESSORS[name]
    assert compressor.size(len(v), np.array([level])) == size
    padded, decoded = (np.pad(x, (0, -len(v) % 4)) for x in (v, np.full(len(v), np.nan)))
    dice = np.random.default_rng(seed).integers(2**32, size=len(padded), dtype=np.uint32)
    dice[len(v) :] = 2**32 - 1  # The worst case for the padding.
    data = np.full(size + 16, GUARD, np.uint8)
    table = probe(RoundTrip(compressor.build(len(v)), len(v), level, padded, dice, data, decoded))
    assert (table["data"][size:] == GUARD).all()
    assert table["v"].tobytes() == table["decoded"].tobytes()
    assert not table["v"][len(v) :].any()
    return table["decoded"][: len(v)]


@seeded
@given(vectors)
def test_floats(v):
    assert round_trip("none", v, 0, 8 * len(v)).tolist() == v.tolist()
    assert round_trip("float32", v, 0, 4 * len(v)).tolist() == v.astype(np.float32).tolist()


@seeded
@given(vectors, st.integers(2, 32), st.booleans())
def test_quantization_lands_on_a_near_level(v, bits, stochastic):
    name = "stochastic-quantize" if stochastic else "quantize"
    decoded = round_trip(name, v, bits, 4 + int(np.ceil(len(v) * bits / 8)))
    scale = float(np.float32(np.abs(v).max()))
    step = scale / (2 ** (bits - 1) - 1)
    assert np.abs(decoded - v).max() <= step * (1 if stochastic else 0.5) + 1e-7 * scale
    if step:
        np.testing.assert_allclose(decoded / step, np.round(decoded / step), atol=1e-5)


def test_stochastic_rounding_is_unbiased():
    v = np.append(np.full(19_999, 0.3), 1.0)
    assert round_trip("stochastic-quantize", v, 2, 5004)[:-1].mean() == pytest.approx(
        0.3, abs=0.013
    )


@seeded
@given(vectors, st.data())
def test_top_k_keeps_the_largest(v, data):
    k = data.draw(st.integers(1, len(v)))
    decoded = round_trip("top-k", v, k, 10 * k)
    assert ((decoded == v) | (decoded == 0)).all()
    assert (
        np.sort(np.abs(decoded)).tolist() == [0] * (len(v) - k) + np.sort(np.abs(v))[-k:].tolist()
    )


def test_rand_k_keeps_any_k_unscaled():
    v = np.arange(1.0, 7)
    decoded = np.array([round_trip("rand-k", v, 2, 20, seed) for seed in range(900)])
    assert ((decoded == v).sum(1) == 2).all()
    assert ((decoded == 0).sum(1) == 4).all()
    np.testing.assert_allclose((decoded == v).mean(0), 1 / 3, atol=0.06)
