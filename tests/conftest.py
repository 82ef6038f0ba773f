import pytest
from sklearn import config_context
from threadpoolctl import threadpool_limits

from .oracle import Recorder


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    # The data are tiny, and test processes that share cores slow each other's threads.
    with threadpool_limits(1):
        yield


@pytest.fixture(params=[False, True], ids=["no-routing", "routing"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.fixture
def fits():
    """The X of each fit of a `Recorder` during the test."""
    Recorder.fits.clear()
    yield Recorder.fits
    Recorder.fits.clear()
