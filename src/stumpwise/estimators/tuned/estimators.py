"""AdaBoostClassifierCV and AdaBoostRegressorCV."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from stumpwise.errors import InputError
from stumpwise.estimators.classifier import AdaBoostClassifier
from stumpwise.estimators.fitted import FittedClassifier, FittedRegressor
from stumpwise.estimators.intake import read_training_rows
from stumpwise.estimators.parameters import as_settings, checked_parameters
from stumpwise.estimators.regressor import AdaBoostRegressor
from stumpwise.estimators.tuned.candidates import Parameters, candidates
from stumpwise.estimators.tuned.folds import make_splits
from stumpwise.estimators.tuned.judges import ClassJudge, NumberJudge, ScorerJudge
from stumpwise.estimators.tuned.results import results_table
from stumpwise.training.local.coding import code_rows
from stumpwise.training.tuning import Judge, Race


class SelfTuning:
    """The parameters and the `fit` that the two estimators share."""

    _plain_type: ClassVar[Any]

    def __init__(
        self,
        *,
        cv: Any = None,
        scoring: Any = None,
        fixed: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.cv = cv
        self.scoring = scoring
        self.fixed = fixed
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose settings on held-out rows, then fit them on all the rows.

        `sample_weight` weighs the scores as well as the fits. Rows with the same label in
        `groups`, such as one patient's, are held out together.
        """
        fixed = self._checked_fixed()
        plain = self._plain_type(**{"n_jobs": self.n_jobs, "verbose": self.verbose, **fixed})
        table = self._search(plain, fixed, X, y, sample_weight, groups)
        best = int(table["rank_test_score"].argmin())
        self.best_estimator_ = plain.set_params(**table["params"][best])
        plain.fit(X, y, sample_weight, groups=groups)
        self.model_ = self.best_estimator_.model_
        self.cv_results_, self.best_index_ = table, best
        self.best_params_ = dict(table["params"][best])
        self.best_score_ = float(table["mean_test_score"][best])
        self.n_splits_ = sum(name.startswith("split") for name in table)
        return self

    def truncate(self, n: int) -> Any:
        """A plain fitted estimator with the winner's first `n` rounds."""
        check_is_fitted(self)
        return self.best_estimator_.truncate(n)

    def _search(
        self, plain: Any, fixed: Parameters, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> dict[str, Any]:
        common = checked_parameters(plain)
        intake = read_training_rows(X, y, sample_weight, common)
        data, seed = intake.data, int(fixed["random_state"])
        splits = make_splits(self.cv, X, y, groups, intake, np.random.default_rng(seed))
        tried = candidates(data, fixed)
        shape = len(splits[0].training), data.matrix.shape[1]
        settings = [as_settings(common | each, *shape) for each in tried]

        judge: Judge
        if self.scoring is None:
            judge = (ClassJudge if data.n_classes else NumberJudge)(data, splits)
        else:
            judge = ScorerJudge(self.scoring, plain, X, intake, splits)
        folds = [code_rows(data.take(split.training), settings[0]) for split in splits]
        choose_rounds = "n_estimators" not in fixed
        race = Race(folds, judge, seed, choose_rounds, settings[0].n_threads, settings[0].verbose)
        results = race.run(settings)
        if isinstance(judge, ScorerJudge):
            judge.report_failures()
        return results_table(tried, results)

    def _checked_fixed(self) -> Parameters:
        """What every candidate has in common."""
        fixed = {} if self.fixed is None else self.fixed
        known = self._plain_type().get_params().keys() - {"estimator"}
        if not isinstance(fixed, Mapping) or not known.issuperset(fixed):
            raise InputError(
                f"fixed must be None or a dict with keys among {sorted(known)}; got {fixed!r}."
            )
        seed = fixed.get("random_state", self.random_state)
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        return {"max_bins": 255, "early_stopping": False, **fixed, "random_state": seed}


class AdaBoostClassifierCV(SelfTuning, FittedClassifier):
    """AdaBoost for labels that chooses its own algorithm, trees, learning rate and rounds.

    Candidates race on held-out rows, the poor ones drop out early, and the winner is fitted on
    all the rows. It takes every kind of X that `AdaBoostClassifier` does.

    Parameters
    ----------
    cv : int, splitter, iterable of splits or None, default=None
        None deals the rows into five stratified folds, and uses fewer of them on a large table.
        A number gives that many folds. Both keep repeated rows, or each of `groups`, on one
        side. A scikit-learn splitter is followed. A very large side of a split is sampled.
    scoring : str, callable or None, default=None
        A scikit-learn scorer, which then decides. None reports accuracy but decides by
        the Brier score, which luck sways less.
    fixed : dict or None, default=None
        Parameters of `AdaBoostClassifier` to hold as given, such as `{"max_depth": 3}`.
    n_jobs : int or None, default=None
        Threads. None is every core that the process may use. The result does not depend on it.
    random_state : int, RandomState or None, default=None
        Seeds the folds and every fit.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    best_params_ : dict
        `AdaBoostClassifier(**best_params_)` fits the same model again.
    best_score_ : float
        The winner's mean held-out score. It is a little optimistic, as those rows chose it.
    best_estimator_ : AdaBoostClassifier
        The winner, fitted on all the rows. This estimator has its methods and attributes too.
    cv_results_ : dict of arrays
        A row for each candidate, at its best number of rounds, for `pandas.DataFrame`. `iter` is
        the last heat that it reached, and `best_index_` is the winner's row.

    Examples
    --------
    >>> from stumpwise import AdaBoostClassifierCV
    >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
    >>> AdaBoostClassifierCV(random_state=0).fit(X, y).predict([[2], [17]]).tolist()
    ['low', 'high']
    """

    _plain_type = AdaBoostClassifier


class AdaBoostRegressorCV(SelfTuning, FittedRegressor):
    """AdaBoost.R2 for quantities that chooses its own loss, trees, learning rate and rounds.

    Candidates race on held-out rows, the poor ones drop out early, and the winner is fitted on
    all the rows. It takes every kind of X that `AdaBoostRegressor` does.

    Parameters
    ----------
    cv : int, splitter, iterable of splits or None, default=None
        None deals the rows into five stratified folds, and uses fewer of them on a large table.
        A number gives that many folds. Both keep repeated rows, or each of `groups`, on one
        side. A scikit-learn splitter is followed. A very large side of a split is sampled.
    scoring : str, callable or None, default=None
        A scikit-learn scorer, which then decides. None reports R² and decides by
        squared error, in which a wild miss counts less.
    fixed : dict or None, default=None
        Parameters of `AdaBoostRegressor` to hold as given, such as `{"max_depth": 3}`.
    n_jobs : int or None, default=None
        Threads. None is every core that the process may use. The result does not depend on it.
    random_state : int, RandomState or None, default=None
        Seeds the folds and every fit.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    best_params_ : dict
        `AdaBoostRegressor(**best_params_)` fits the same model again.
    best_score_ : float
        The winner's mean held-out score. It is a little optimistic, as those rows chose it.
    best_estimator_ : AdaBoostRegressor
        The winner, fitted on all the rows. This estimator has its methods and attributes too.
    cv_results_ : dict of arrays
        A row for each candidate, at its best number of rounds, for `pandas.DataFrame`. `iter` is
        the last heat that it reached, and `best_index_` is the winner's row.

    Examples
    --------
    >>> from stumpwise import AdaBoostRegressorCV
    >>> X, y = [[x] for x in range(20)], [0.0] * 10 + [5.0] * 10
    >>> AdaBoostRegressorCV(random_state=0).fit(X, y).predict([[2], [17]]).tolist()
    [0.0, 5.0]
    """

    _plain_type = AdaBoostRegressor
