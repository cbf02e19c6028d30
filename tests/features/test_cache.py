import numpy as np
import pytest

from handful.features.cache import FeatureCache

KEYS = np.array([7, -3, 2**62, 0])
VECTORS = np.arange(20, dtype=np.float16).reshape(4, 5)


@pytest.fixture
def cache(tmp_path):
    cache = FeatureCache(tmp_path / "new" / "x.features")
    cache.add(KEYS[:1], VECTORS[:1])
    cache.add(KEYS[1:], VECTORS[1:])
    return cache


def test_vectors_come_back_by_key(cache):
    positions = cache.find(np.array([0, 99, 7]))
    assert positions[1] == -1
    np.testing.assert_array_equal(cache.read(positions[[0, 2]]), VECTORS[[3, 0]])


def test_no_damage_to_any_byte_gives_a_wrong_vector_or_stops_new_ones(cache):
    sound = cache.path.read_bytes()
    flipped = (sound[:i] + bytes([sound[i] ^ 0x41]) + sound[i + 1 :] for i in range(len(sound)))
    for damaged in (*flipped, *(sound[:end] for end in range(len(sound))), sound + bytes(100)):
        cache.path.write_bytes(damaged)
        if (lost := cache.find(KEYS) < 0).any():
            cache.add(KEYS[lost], VECTORS[lost])
        np.testing.assert_array_equal(cache.read(cache.find(KEYS)), VECTORS)
