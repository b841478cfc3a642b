import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No deadline: the first example may wait for Numba.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("STUMPWISE_DATA")
    if not folder:
        pytest.skip("needs the real data sets: set STUMPWISE_DATA to their folder")
    return Path(folder)


@pytest.fixture
def pyplot():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    yield pyplot
    pyplot.close("all")
