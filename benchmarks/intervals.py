"""90% prediction intervals on new rows, beside LightGBM's conformalised quantile models."""

import numpy as np

from benchmarks.suite import Trial, geometric_mean, tables, trial
from stumpwise import AdaBoostRegressorCV

COVERAGE = 0.9
_TAIL = (1 - COVERAGE) / 2


def peer_bounds(rows: Trial) -> np.ndarray:
    """Romano and others (2019). A fifth of the rows stop both models early, and then widen them."""
    import lightgbm

    n_fitted = round(0.8 * len(rows.y))
    fitted, held = ((rows.X[s], rows.y[s]) for s in np.s_[:n_fitted, n_fitted:])
    settings = {"objective": "quantile", "early_stopping_round": 30, "verbose": -1}
    models = [
        lightgbm.train(
            settings | {"alpha": level},
            lightgbm.Dataset(*fitted),
            1000,
            [lightgbm.Dataset(*held)],
        )
        for level in (_TAIL, 1 - _TAIL)
    ]
    lower, upper = (model.predict(held[0]) for model in models)
    excess = np.maximum(lower - held[1], held[1] - upper)
    margin = np.quantile(excess, COVERAGE * (1 + 1 / len(excess)), method="inverted_cdf")
    bounds = np.column_stack([model.predict(rows.X_test) for model in models])
    return np.sort(bounds + np.array([-margin, margin]))


def measures(bounds: np.ndarray, predicted: np.ndarray, y: np.ndarray) -> tuple[float, ...]:
    """The interval score (Gneiting and Raftery, 2007), the coverage, and that in each quarter."""
    lower, upper = bounds.T
    misses = np.maximum(lower - y, y - upper).clip(0)
    quarters = np.array_split(misses[np.argsort(predicted, kind="stable")], 4)
    covered = (np.mean(each == 0) for each in (misses, *quarters))
    return np.mean(upper - lower + misses / _TAIL), *covered


def run(quick: bool) -> None:
    index, found = tables().query("task == 'regression'"), {}
    print(f"{'':<22} covered  in each quarter of the predictions  LightGBM's  score / LightGBM's")
    for name, half in index["half"][: 2 if quick else None].items():
        rows = trial(name)
        model = AdaBoostRegressorCV(interval=COVERAGE, random_state=0).fit(rows.X, rows.y)
        score, peer_score, covered = _compared(model, rows)
        found[name] = (half, covered[0], min(covered[1:5]), score / peer_score)
        shares = "".join(f"{share:9.1%}" for share in covered)
        print(f"{name:<14}{half:<7}{shares}{score / peer_score:14.3f}", flush=True)
    for half in ("tune", "report", ""):
        if own := [each[1:] for each in found.values() if half in each[0]]:
            coverages, worst, ratios = zip(*own, strict=True)
            print(
                f"{half or 'all'}: covered {np.mean(coverages):.1%} (target 88% to 92%), worst "
                f"quarter {min(worst):.1%} (82%), score {geometric_mean(ratios):.3f} (1)"
            )


def _compared(model: AdaBoostRegressorCV, rows: Trial) -> tuple[float, float, list[float]]:
    predicted = model.predict(rows.X_test)
    score, *covered = measures(model.predict_interval(rows.X_test), predicted, rows.y_test)
    peer_score, peer_covered, *_ = measures(peer_bounds(rows), predicted, rows.y_test)
    return score, peer_score, [*covered, peer_covered]
