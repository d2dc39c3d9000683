import gc
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or every full collection would walk all the tests and libraries again


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data_folder():
    folder = os.environ.get("FASTML_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("FASTML_TEST_DATA does not name a folder of public data")
    return Path(folder)
