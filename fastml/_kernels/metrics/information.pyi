"""The mutual information that two clusterings have by chance."""

import numpy as np

def expected_information(size: float, other_sizes: np.ndarray, n_rows: float, expectations: np.ndarray) -> None: ...
