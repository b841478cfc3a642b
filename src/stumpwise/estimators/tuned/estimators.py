"""AdaBoostClassifierCV and AdaBoostRegressorCV."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.utils import check_random_state

from stumpwise.errors import InputError
from stumpwise.estimators.classifier import AdaBoostClassifier
from stumpwise.estimators.fitted import FittedClassifier, FittedRegressor
from stumpwise.estimators.intake import read_training_rows
from stumpwise.estimators.parameters import as_settings, checked_parameters
from stumpwise.estimators.regressor import AdaBoostRegressor
from stumpwise.estimators.tuned.candidates import Parameters, candidates
from stumpwise.estimators.tuned.folds import Split, make_splits
from stumpwise.estimators.tuned.judges import DefaultJudge, ScorerJudge
from stumpwise.estimators.tuned.results import results_table
from stumpwise.training.coding import code_rows
from stumpwise.training.search import Judge, Race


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
        """Choose settings on held-out rows, then fit them on all the rows."""
        fixed = self._checked_fixed()
        plain = self._plain_type(**{"n_jobs": self.n_jobs, "verbose": self.verbose, **fixed})
        common = checked_parameters(plain)
        intake = read_training_rows(X, y, sample_weight, common)
        data, seed = intake.data, fixed["random_state"]
        splits = make_splits(self.cv, X, y, groups, intake, np.random.default_rng(seed))
        splits = splits or [Split(np.arange(1), np.arange(1))]

        tried = candidates(data.n_classes, fixed)
        shape = len(splits[0].training), data.matrix.shape[1]
        settings = [as_settings(common | each, *shape) for each in tried]
        judge: Judge = DefaultJudge([data.take(split.held_out) for split in splits])
        if self.scoring is not None:
            judge = ScorerJudge(check_scoring(plain, self.scoring), plain, X, intake, splits)
        folds = [code_rows(data.take(split.training), settings[0]) for split in splits]
        choose_rounds = "n_estimators" not in fixed
        race = Race(folds, judge, seed, choose_rounds, settings[0].n_threads, settings[0].verbose)
        table = results_table(tried, race.run(settings))

        best = int(table["rank_test_score"].argmin())
        self.best_estimator_ = plain.set_params(**table["params"][best]).fit(X, y, sample_weight)
        self.model_ = self.best_estimator_.model_
        self.cv_results_, self.best_index_, self.n_splits_ = table, best, len(splits)
        self.best_params_ = table["params"][best]
        self.best_score_ = float(table["mean_test_score"][best])
        return self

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
    """AdaBoost for labels that chooses its own settings by cross-validation."""

    _plain_type = AdaBoostClassifier


class AdaBoostRegressorCV(SelfTuning, FittedRegressor):
    """AdaBoost.R2 for quantities that chooses its own settings by cross-validation."""

    _plain_type = AdaBoostRegressor
