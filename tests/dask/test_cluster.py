"""Losing workers, and leaving nothing behind."""

import time

import psutil
import pytest
from distributed import Client, futures_of, wait
from numpy.testing import assert_array_equal
from spreading import UNEVEN, assert_same_model, coarse_rows, pinned, spread

from stumpwise.dask import AdaBoostClassifier, AdaBoostRegressor, ClusterError
from stumpwise.dask.cluster import Cluster
from stumpwise.errors import InputError
from stumpwise.training.boosting import Booster


@pytest.fixture
def before_round(monkeypatch):
    """Arranges for `action()` to be called once, before a round."""

    def arrange(number, action):
        step, pending = Booster.step, [action]

        def interrupted(booster):
            if booster.n_rounds == number - 1 and pending:
                pending.pop()()
            return step(booster)

        monkeypatch.setattr(Booster, "step", interrupted)

    return arrange


def kill_busiest_worker(client):
    """As a crash would: the process gets no chance to say goodbye. Its nanny starts another."""
    held = client.run(lambda dask_worker: len(dask_worker.data) * len(dask_worker.state.actors))
    address = max(held, key=held.get)
    (nanny,) = (n for n in client.cluster.workers.values() if n.worker_address == address)
    psutil.Process(nanny.pid).kill()
    return address


@pytest.mark.parametrize(
    ("estimator", "n_classes"),
    [
        (AdaBoostClassifier(max_depth=2, early_stopping=True, n_iter_no_change=4), 3),
        (AdaBoostRegressor(), 0),
        (AdaBoostRegressor(loss="huber", subsample=0.8, early_stopping=True), 0),
    ],
)
def test_a_killed_worker_changes_nothing(
    client, before_round, leftovers, caplog, estimator, n_classes
):
    X, y = coarse_rows(n_classes)
    settings = estimator.get_params() | {"n_estimators": 12, "random_state": 0}
    expected = type(estimator)(**settings).fit(spread(X), spread(y))
    killed = []
    before_round(6, lambda: killed.append(kill_busiest_worker(client)))
    recovered = type(estimator)(**settings).fit(spread(X), spread(y))
    assert f"Lost {killed[0]}" in caplog.text
    assert_same_model(recovered, expected, tolerance=0)
    assert_array_equal(recovered.model_.history.scales, expected.model_.history.scales)
    assert not leftovers()


def test_rows_that_are_gone_for_good_are_named_as_the_cause(client, before_round, leftovers):
    X, y = coarse_rows(2)
    X = pinned(client, X, UNEVEN)
    before_round(3, lambda: kill_busiest_worker(client))
    with pytest.raises(ClusterError, match=r"gone for good.*scattered"):
        AdaBoostClassifier().fit(X, y)
    assert not leftovers(kept=[future.key for future in futures_of(X)])


def test_an_interrupted_fit_leaves_only_the_users_data(client, before_round, leftovers):
    def interrupt():
        raise KeyboardInterrupt

    X, y = coarse_rows(2)
    persisted = client.persist(spread(X))
    wait(persisted)
    own = leftovers(patience=0)
    before_round(3, interrupt)
    estimator = AdaBoostClassifier()
    with pytest.raises(KeyboardInterrupt) as caught:  # whose traceback holds the fit's frames
        estimator.fit(persisted, spread(y, 333))
    assert not leftovers(kept=own)
    assert caught.traceback
    assert not hasattr(estimator, "model_")
    assert_array_equal(client.compute(persisted).result(), X)


def test_a_fault_on_a_worker_is_raised_as_it_is(client, leftovers):
    X, y = coarse_rows(0)
    y[701] = float("nan")
    with pytest.raises(InputError, match=r"partition 2: Input y contains NaN.*position 1") as kept:
        AdaBoostRegressor().fit(spread(X), spread(y))
    with pytest.raises(ZeroDivisionError) as also_kept:
        AdaBoostRegressor().fit(spread(X).map_blocks(lambda _: 1 / 0, meta=X[:0]), y)
    assert not leftovers()
    assert kept.traceback != also_kept.traceback


def test_calls_can_go_through_the_scheduler(client):
    X, y = map(spread, coarse_rows(2))
    settings = {"n_estimators": 3, "max_depth": 2, "probability": "sklearn"}
    direct = AdaBoostClassifier(**settings).fit(X, y)
    distant = Client(client.cluster, set_as_default=False, direct_to_workers=False)
    with distant, distant.as_current():
        assert_same_model(AdaBoostClassifier(**settings).fit(X, y), direct, tolerance=0)


def test_a_round_takes_one_round_trip_for_each_level_and_one_more(client, monkeypatch):
    calls, exchange = [], Cluster.exchange
    monkeypatch.setattr(
        Cluster, "exchange", lambda *given, **named: calls.append(1) or exchange(*given, **named)
    )
    X, y = map(spread, coarse_rows(2))
    counts = []
    for n_rounds in (1, 6):
        calls.clear()
        AdaBoostClassifier(n_estimators=n_rounds, max_depth=3, probability="sklearn").fit(X, y)
        counts.append(len(calls))
    assert counts[1] - counts[0] == 5 * (3 + 1)


def test_an_adaptive_cluster_is_told_to_keep_the_workers_of_a_fit(client, before_round, leftovers):
    def retirable():
        """What `adapt()` asks the scheduler, when it would have no workers at all."""
        time.sleep(0.3)  # for word from the workers to reach it
        return set(client.sync(client.scheduler.workers_to_close, target=0))

    X, y = coarse_rows(2)
    during, workers = [], sorted(client.nthreads())
    before_round(3, lambda: during.append(retirable()))
    AdaBoostClassifier(n_estimators=4).fit(pinned(client, X, UNEVEN, n_workers=2), y)
    assert during == [{workers[2]}]
    assert not leftovers()
    assert retirable() == set(workers)
