import dask
import pytest
from distributed import Client, LocalCluster

from tests.large.forms import FORMS


@pytest.fixture(autouse=True)
def local_scheduler():
    with dask.config.set(scheduler="threads"):
        yield


@pytest.fixture(scope="session")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as started:
        yield started


@pytest.fixture
def client(cluster, local_scheduler):
    """Dask's work goes to two worker processes."""
    with Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.fixture(params=FORMS)
def chunked(request):
    """A function from an array to one of the ways in which Dask may hold it."""
    return FORMS[request.param]
