"""The default probabilities on new rows, beside the best that the same votes allow."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import logsumexp
from sklearn.datasets import make_classification, make_gaussian_quantiles, make_hastie_10_2

from stumpwise import AdaBoostClassifier

NEW_ROWS = 10_000
_RECIPES = {
    "stumps": {},
    "real": {"algorithm": "real"},
    "depth 3": {"max_depth": 3, "n_estimators": 200},
}


class Case(NamedTuple):
    """The first `n_rows` rows are trained on, and the others are new."""

    name: str
    X: Any
    y: np.ndarray
    n_rows: int
    options: dict[str, Any]
    groups: np.ndarray | None = None

    def fit(self) -> AdaBoostClassifier:
        own = slice(self.n_rows)
        groups = None if self.groups is None else self.groups[own]
        return AdaBoostClassifier(**self.options).fit(self.X[own], self.y[own], groups=groups)

    @property
    def new(self) -> tuple[Any, np.ndarray]:
        return self.X[self.n_rows :], self.y[self.n_rows :]

    def loss(self, model: AdaBoostClassifier) -> float:
        X, y = self.new
        return float(-np.log(model.predict_proba(X)[np.arange(len(y)), y]).mean())

    def least_loss(self, model: AdaBoostClassifier, with_offsets: bool) -> float:
        """Chosen on the new rows themselves, by searches that share no code with the library's."""
        X, y = self.new
        votes, rows = model.votes(X), np.arange(len(y))
        votes = votes if votes.ndim == 2 else np.outer(votes, [0, 1])
        votes = (votes - votes.mean(axis=1, keepdims=True)) / votes.std()

        def loss(power: float, offsets: Any = 0, winner_ahead: bool = False) -> float:
            scores = np.exp(power) * votes + offsets
            if winner_ahead:
                scores[rows, votes.argmax(axis=1)] = scores.max(axis=1)
            return float(np.mean(logsumexp(scores, axis=1) - scores[rows, y]))

        plain = minimize_scalar(loss, bounds=(-8, 8), options={"xatol": 0.01})
        if not with_offsets:
            return float(plain.fun)
        start = np.append(plain.x, np.zeros(votes.shape[1]))
        best = minimize(lambda point: loss(point[0], point[1:]), start, method="L-BFGS-B").x
        return min(float(plain.fun), loss(best[0], best[1:], winner_ahead=True))


def even_cases(sizes: list[int], algorithms: list[str]) -> Iterator[Case]:
    for n_rows in sizes:
        n_all, options = n_rows + NEW_ROWS, {"n_informative": 10, "random_state": 7}
        X, y = make_hastie_10_2(n_all, random_state=7)
        problems = {
            "nested spheres": (X, (y > 0).astype(int)),
            "clusters": make_classification(n_all, **options),
            "30% noisy labels": make_classification(n_all, flip_y=0.3, **options),
            "5 classes": make_classification(n_all, n_classes=5, flip_y=0.05, **options),
            "3 nested shells": make_gaussian_quantiles(
                n_samples=n_all, n_features=6, random_state=7
            ),
        }
        for (name, rows), algorithm, depth in product(problems.items(), algorithms, (1, 4)):
            options = {"n_estimators": 200, "algorithm": algorithm, "max_depth": depth}
            yield Case(f"{name}, {algorithm}, depth {depth}", *rows, n_rows, options)


def rare_cases(sizes: list[int]) -> Iterator[Case]:
    """Events from a logistic model of eight Gaussian columns."""
    for n_rows, rate in product(sizes, (0.002, 0.01, 0.02, 0.1)):
        generator = np.random.default_rng(7)
        X = generator.standard_normal((n_rows + 10 * NEW_ROWS, 8))
        risks = X[:, :4] @ [0.8, -0.5, 0.4, 0.3] + generator.logistic(size=len(X))
        parts = np.split(risks, [n_rows])  # each has the rate exactly
        y = np.concatenate([part > np.quantile(part, 1 - rate) for part in parts]).astype(int)
        for recipe, options in _RECIPES.items():
            yield Case(f"{rate:.1%} events, {recipe}", X, y, n_rows, options)


def unequal_cases(sizes: list[int]) -> Iterator[Case]:
    for n_rows, shares in product(sizes, ([0.8, 0.15, 0.05], [0.6, 0.2, 0.1, 0.06, 0.03, 0.01])):
        options = {"n_informative": 8, "class_sep": 0.7, "random_state": 7}
        rows = make_classification(
            n_rows + NEW_ROWS, n_classes=len(shares), weights=shares, **options
        )
        for recipe, options in _RECIPES.items():
            yield Case(f"{len(shares)} unequal classes, {recipe}", *rows, n_rows, options)


def grouped_cases(n_patients: list[int]) -> Iterator[Case]:
    """Each patient has one label, and ten visits that are nearly the same."""
    for count in n_patients:
        generator = np.random.default_rng(7)
        X = generator.standard_normal((count + NEW_ROWS, 8))
        y = (X[:, 0] - X[:, 1] / 2 + generator.logistic(size=len(X)) > 0).astype(int)
        patients = np.append(np.repeat(np.arange(count), 10), np.arange(count, len(X)))
        visits = X[patients] + 0.02 * generator.standard_normal((len(patients), 8))
        for recipe, options in (_RECIPES | {"depth 8": {"max_depth": 8}}).items():
            name = f"{count} patients, {recipe}"
            yield Case(name, visits, y[patients], 10 * count, options, patients)


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def _beside_the_best(cases: Iterator[Case], with_offsets: bool) -> None:
    print(f"{'':36}    rows  rounds  stumpwise    best  target")
    for case in cases:
        fitted = case.fit()
        for model in (fitted.truncate(min(30, fitted.n_estimators_)), fitted):
            ours, best = case.loss(model), case.least_loss(model, with_offsets)
            print(
                f"{case.name:36}  {case.n_rows:6}  {model.n_estimators_:6}  {ours:9.4f}  "
                f"{best:6.4f}  {_verdict(ours <= 1.05 * best + 0.01)}"
            )


def run(quick: bool) -> None:
    print("Log loss on new rows; target: within 5% + 0.01 of the best rescaling")
    even = even_cases(*(([1000], ["SAMME"]) if quick else ([1000, 100_000], ["SAMME", "gentle"])))
    _beside_the_best(even, with_offsets=False)

    print("\nUnequal classes; target: within 5% + 0.01 of the best slope and offsets")
    _beside_the_best(unequal_cases([2000] if quick else [2000, 30_000]), with_offsets=True)

    print("\nRare events; target: at most 1.02 of a constant's log loss and, with stumps and")
    print("300 events or more, a mean probability within 10% of the rate")
    print(f"{'':36}    rows    loss    mean  target")
    for case in rare_cases([3000] if quick else [3000, 20_000, 150_000]):
        model, rate = case.fit(), case.y[: case.n_rows].mean()
        loss = case.loss(model) / -(rate * np.log(rate) + (1 - rate) * np.log(1 - rate))
        mean = model.predict_proba(case.new[0])[:, 1].mean() / rate
        mean_counts = model.max_depth == 1 and round(rate * case.n_rows) >= 300
        met = loss <= 1.02 and (abs(mean - 1) <= 0.1 or not mean_counts)
        print(f"{case.name:36}  {case.n_rows:6}  {loss:6.3f}  {mean:6.3f}  {_verdict(met)}")

    print("\nGroups; target: confidence within 0.05 of the accuracy on new groups")
    print(f"{'':36}  accuracy  confidence  without groups  target")
    for case in grouped_cases([400] if quick else [400, 6000]):
        models = case.fit(), case._replace(groups=None).fit()
        accuracy = models[0].score(*case.new)
        ours, blind = (model.predict_proba(case.new[0]).max(axis=1).mean() for model in models)
        print(
            f"{case.name:36}  {accuracy:8.3f}  {ours:10.3f}  {blind:14.3f}  "
            f"{_verdict(abs(ours - accuracy) <= 0.05)}"
        )
