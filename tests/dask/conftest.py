import time

import pytest


@pytest.fixture(scope="session")
def shared_client():
    import dask
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        # Or a worker that one test killed is given up, if it is dead again for a later test.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(n_workers=3, threads_per_worker=2, memory_limit=0, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(shared_client):
    shared_client.wait_for_workers(3, timeout=60)
    with shared_client.as_current():
        yield shared_client


@pytest.fixture
def leftovers(client):
    """Gives the tasks and actors that the cluster has gained, once it has had time to drop them."""

    def held():
        tasks = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))
        own = client.run(lambda dask_worker: [*dask_worker.data, *dask_worker.state.actors])
        return set(tasks).union(*own.values())

    def gained(kept=(), patience=5):
        deadline = time.monotonic() + patience
        while (extra := held() - before - set(kept)) and time.monotonic() < deadline:
            time.sleep(0.02)
        return extra

    before = held()
    return gained
