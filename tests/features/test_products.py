import pytest
import torch

from handful.features.products import inner_products


@pytest.mark.parametrize(
    "shape", [(0, 5, 3), (4, 0, 3), (7, 5, 3), (400, 300, 96), (1, 9000, 1000)]
)
def test_matches_double_precision_on_either_path(shape):
    m, n, width = shape
    generator = torch.Generator().manual_seed(0)
    a = torch.randn(width, m, generator=generator).T  # neither is contiguous
    b = torch.randn(2 * n, width, generator=generator)[::2]
    expected = (a.double() @ b.double().T).float()
    torch.testing.assert_close(inner_products(a, b), expected, atol=2e-4, rtol=1e-5)
