import numpy as np
import pytest

from fastml._core.data.summation import scale_down


@pytest.mark.parametrize("exponent", [-1074, -1023, -1022, -3, 0, 60, 1022, 1023, 1500])
def test_scaling_down_rounds_as_ldexp_does(rng, exponent):
    values, exponents = rng.normal(size=(2, 999)) * np.logspace(-320, 307, 999), np.array([[exponent], [1]])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(scale_down(values.copy(), exponents), np.ldexp(values, -exponents))
