import os
from pathlib import Path

import problems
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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A random problem on which boosting cannot start is passed over, but most must be compared."""
    problems.tally.clear()
    result = yield
    tried, compared = problems.tally["tried"], problems.tally["compared"]
    assert compared >= 2 / 3 * tried, f"Only {compared} of {tried} problems reached a comparison."
    return result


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


@pytest.fixture
def mlflow(tmp_path, monkeypatch):
    """Keeps its runs in a temporary folder, and reports to nobody."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("MLFLOW_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "runs").as_uri())
    import mlflow

    # Which would load each model again in a process of its own, for seconds.
    monkeypatch.setattr(mlflow.models, "infer_pip_requirements", lambda *_, **__: [])
    return mlflow
