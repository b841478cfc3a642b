"""What each additive loss is for, and the guard on AdaBoost.R2, measured on new rows."""

from itertools import product
from typing import Any

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.metrics import mean_pinball_loss, r2_score

from stumpwise import AdaBoostRegressor

_SHARED = {"n_estimators": 2000, "learning_rate": 0.1, "max_depth": 3}
_SMALLEST_LEAF = 20


def _booster(loss: str, seed: int, **parameters: Any) -> AdaBoostRegressor:
    return AdaBoostRegressor(
        loss=loss, early_stopping=True, random_state=seed, **_SHARED, **parameters
    )


def pinball_ratio(level: float, seed: int) -> float:
    """Friedman #1 with skewed noise of uneven size. Both sides stop on the same 1,000 rows."""
    import lightgbm

    X, y = make_friedman1(26_000, random_state=seed)
    y += (1 + 2 * X[:, 5]) * np.random.default_rng(seed).gamma(2, size=len(y))
    training, watched, new = ((X[s], y[s]) for s in np.s_[:5000, 5000:6000, 6000:])
    ours = _booster("quantile", seed, quantile=level, min_samples_leaf=_SMALLEST_LEAF)
    ours.fit(*training, X_val=watched[0], y_val=watched[1])
    peer = lightgbm.train(
        {"objective": "quantile", "alpha": level, "min_data_in_leaf": _SMALLEST_LEAF}
        | _SHARED
        | {"early_stopping_round": ours.n_iter_no_change, "verbose": -1},
        lightgbm.Dataset(*training),
        valid_sets=[lightgbm.Dataset(*watched)],
    )
    own, other = (mean_pinball_loss(new[1], m.predict(new[0]), alpha=level) for m in (ours, peer))
    return own / other


def share_of_total(seed: int) -> float:
    """Counts with a mean of 0.1: 100,000 rows to train on, and as many new ones."""
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(200_000, 10))
    rates = np.exp(0.6 * X[:, 0] + 0.5 * np.abs(X[:, 1]) + 0.4 * X[:, 2] * (X[:, 3] > 0))
    y = generator.poisson(0.1 * rates / rates.mean())
    model = _booster("poisson", seed).fit(X[::2], y[::2])
    return model.predict(X[1::2]).sum() / y[1::2].sum()


def r2_despite_outliers(seed: int) -> float:
    """Friedman #1, 2,000 rows, with 1% of the targets raised by 200. The new rows have none."""
    X, y = make_friedman1(7000, noise=1, random_state=seed)
    y[:2000:100] += 200
    return r2_score(y[2000:], _booster("huber", seed).fit(X[:2000], y[:2000]).predict(X[2000:]))


def gains_on_first_tree(seed: int) -> list[float]:
    """In R², of the default regressor on targets with a long tail."""
    generator, gains = np.random.default_rng(seed), []
    X = generator.normal(size=(7000, 5))
    signal = 0.8 * X[:, 0] + np.sin(X[:, 1])
    gamma, log_normal = generator.gamma(2, size=len(X)), generator.lognormal(size=len(X))
    targets = [generator.poisson(0.45 * np.exp(0.4 * signal)), signal + gamma, signal + log_normal]
    targets += [np.exp(signal / 2) * gamma, np.exp(signal / 2) * log_normal]
    for y, n_rows in product(targets, [300, 1000, 2000]):
        model = AdaBoostRegressor(random_state=seed).fit(X[:n_rows], y[:n_rows])
        gains.append(model.score(X[2000:], y[2000:]) - model.truncate(1).score(X[2000:], y[2000:]))
    return gains


def run(quick: bool) -> None:
    seeds = range(1 if quick else 5)
    print(f"{'':<44} {'mean':>6} {'least':>6} {'most':>6}  target")
    for name, measure, target in [
        ("0.1 quantile: pinball loss / LightGBM's", lambda s: pinball_ratio(0.1, s), "1.03"),
        ("0.9 quantile: pinball loss / LightGBM's", lambda s: pinball_ratio(0.9, s), "1.03"),
        ("Poisson: predicted total / true total", share_of_total, "0.95 to 1.05"),
        ("Huber: R² with 1% outliers", r2_despite_outliers, "0.85"),
        ("AdaBoost.R2: R² less its first tree's", gains_on_first_tree, "-0.02 at least"),
    ]:
        found = np.array([measure(seed) for seed in seeds])
        print(f"{name:<44} {found.mean():6.3f} {found.min():6.3f} {found.max():6.3f}  {target}")
