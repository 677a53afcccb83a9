"""The Numba and the Triton searches, against the same brute force."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cloudattention_core.geometry.search_cpu import CpuSearch

KEY_PRECISION = {"rtol": 2**-13, "atol": 1e-6}  # ten bits of a sort key hold the index


@pytest.fixture(scope="module", params=["numba", "triton"])
def backend(request):
    if request.param == "numba":
        return CpuSearch, "cpu"
    pytest.importorskip("triton")
    from cloudattention_core.geometry.search_triton import TritonSearch

    return TritonSearch, "cuda" if torch.cuda.is_available() else "cpu"


@st.composite
def generate_clouds(draw):
    """Two clouds. Those on a coarse grid are full of ties and repeated points."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    xyz = rng.normal(size=(2, draw(st.sampled_from([1, 2, 15, 17, 64, 300, 700])), 3))
    return torch.from_numpy((xyz.round() if draw(st.booleans()) else xyz).astype(np.float32))


def compute_squared_distances(a, b):
    return ((a[:, :, None] - b[:, None]) ** 2).sum(-1)


@settings(max_examples=15)
@given(generate_clouds())
def test_each_farthest_point_is_the_farthest_from_those_before(backend, xyz):
    search, device = backend
    order = search(xyz.to(device)).farthest(min(xyz.shape[1], 24)).cpu().long()
    assert not order[:, 0].any()
    selected = xyz.gather(1, order[..., None].expand(-1, -1, 3))
    gaps = compute_squared_distances(selected, xyz).cummin(dim=1).values[:, :-1]
    torch.testing.assert_close(gaps.gather(2, order[:, 1:, None])[..., 0], gaps.amax(dim=2))


@settings(max_examples=20)
@given(generate_clouds(), st.sampled_from([1, 3, 16]), st.sampled_from([0.55, math.inf]))
def test_neighbors_are_the_nearest_in_order(backend, xyz, k, radius):
    search, device = backend
    queries = xyz[:, :21] + 0.125
    index, squared = (
        a.cpu() for a in search(xyz.to(device)).nearest(search(queries.to(device)), k, radius)
    )
    all_distances = compute_squared_distances(queries, xyz)
    expected = torch.nn.functional.pad(all_distances, (0, k), value=math.inf).sort().values[..., :k]
    expected[expected >= radius**2] = math.inf
    torch.testing.assert_close(squared, expected, **KEY_PRECISION)
    filled = expected.isfinite()
    torch.testing.assert_close(
        all_distances.gather(2, index.long())[filled], expected[filled], **KEY_PRECISION
    )
    assert (index == index[..., :1])[~filled].all()
    assert all(
        len(set(row[mask].tolist())) == mask.sum()
        for row, mask in zip(index[0], filled[0], strict=True)
    )
