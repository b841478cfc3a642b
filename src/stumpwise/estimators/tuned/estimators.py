"""AdaBoostClassifierCV and AdaBoostRegressorCV."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from stumpwise.errors import InputError
from stumpwise.estimators.classifier import AdaBoostClassifier
from stumpwise.estimators.fitted import FittedClassifier, FittedRegressor
from stumpwise.estimators.inputs import target_name
from stumpwise.estimators.intake import Intake, read_training_rows
from stumpwise.estimators.parameters import as_plain_data, as_settings, checked_parameters
from stumpwise.estimators.regressor import AdaBoostRegressor
from stumpwise.estimators.tuned.conformal import IntervalPlan, check_coverage, cv_for_other_rows
from stumpwise.estimators.tuned.folds import Split, make_splits, train_on_every_row
from stumpwise.estimators.tuned.judges import Judge, ScorerJudge, as_log_odds, choose_loss
from stumpwise.estimators.tuned.plan import Plan
from stumpwise.estimators.tuned.race import Race
from stumpwise.estimators.tuned.recipes import EFFORTS, Cookbook, Parameters, has_outliers
from stumpwise.estimators.tuned.results import results_table
from stumpwise.estimators.tuned.search import pilot_folds, search
from stumpwise.model.model import Model
from stumpwise.model.prediction_interval import PredictionInterval
from stumpwise.progress import progress_bar
from stumpwise.threads import thread_count
from stumpwise.training.column_shares import count_column_shares
from stumpwise.training.dataset import Dataset
from stumpwise.training.tuning.ensemble import Ensemble
from stumpwise.training.tuning.members import Fold
from stumpwise.training.tuning.proposals import always_derived
from stumpwise.training.tuning.side_by_side import SideBySide
from stumpwise.training.variants import choose_variant


@dataclass(eq=False, repr=False, kw_only=True)
class SelfTuning:
    """The parameters and the `fit` that the two estimators share."""

    _plain_type: ClassVar[Any]
    if TYPE_CHECKING:
        model_: Model = field(init=False)

    effort: str = "full"
    cv: Any = None
    scoring: Any = None
    fixed: Mapping[str, Any] | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None
    verbose: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Race recipes on held-out rows, and keep the average of the best, or one plain model.

        `sample_weight` weighs the scores as well as the fits. Rows with the same label in
        `groups`, such as one patient's, are held out together.
        """
        fixed = self._checked_fixed()
        plain = self._plain_type(**{"n_jobs": self.n_jobs, "verbose": self.verbose, **fixed})
        common = checked_parameters(plain)
        intake = read_training_rows(X, y, sample_weight, common, None, groups)
        data, seed = intake.data, int(fixed["random_state"])
        splits = make_splits(self.cv, X, y, groups, intake, seed)
        self._check_splits(splits)
        folds = [Fold(data, *split, (seed + k) % 2**32) for k, split in enumerate(splits)]
        cookbook = Cookbook(
            common["task"],
            EFFORTS[self.effort],
            fixed,
            len(folds[0].training),
            data.n_classes,
            always_derived(data, fixed),
            not data.n_classes and has_outliers(data.targets),
        )
        variant = choose_variant(as_settings(common | cookbook.usual, 1, 1), data.n_classes)
        averaging = self.effort == "full" and variant.output.averaged and not _sets_length(fixed)
        covering = train_on_every_row(splits, len(data))
        judge = Judge(averaging)
        if self.scoring is not None:
            judge = ScorerJudge(averaging, self.scoring, plain, X, intake)

        with progress_bar("Choosing settings", None, " fits", bool(self.verbose)) as bar:
            loss = choose_loss(variant, data, shrinks=averaging and covering)
            race = Race(common, loss, judge, SideBySide(thread_count(common["n_jobs"])), bar.update)
            n_pilots = len(pilot_folds(folds) if self.cv is None else folds)
            findings = search(race, cookbook, folds, n_pilots, covering)
        self._record(results_table(findings, judge))
        judge.report_failures()
        self.best_estimator_ = plain.set_params(**self.best_params_)
        ensemble, self._plan = findings.ensemble, None
        if not (averaging and ensemble):
            self.model_ = plain.fit(X, y, sample_weight, groups=groups).model_
            return self._finished(data, splits, ensemble)
        self._plan, n_kept = Plan.of(findings, ensemble), findings.n_kept
        self._adopt(ensemble.model(n_kept) if n_kept else self._plan.fit(data, common), intake, y)
        return self._finished(data, splits, ensemble)

    def refitted(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """A copy with the chosen recipes, rounds and weights, fitted to these rows."""
        check_is_fitted(self)
        other = copy.copy(self)
        other.best_estimator_ = plain = clone(self.best_estimator_)
        if self._plan is None:
            other.model_ = plain.fit(X, y, sample_weight, groups=groups).model_
            return other
        common = checked_parameters(plain)
        intake = read_training_rows(X, y, sample_weight, common, None, groups)
        other._adopt(self._plan.fit(intake.data, common), intake, y)
        return other

    def truncate(self, n: int) -> Any:
        """A plain fitted estimator with the first `n` rounds."""
        check_is_fitted(self)
        plain = copy.copy(self.best_estimator_)
        plain.model_ = self.model_
        return plain.truncate(n)

    def _check_splits(self, splits: Sequence[Split]) -> None:
        """Refuse, before the search, what `_finished` could not do."""

    def _finished(self, data: Dataset, splits: Sequence[Split], ensemble: Ensemble | None) -> Self:
        return self

    def _record(self, results: tuple[dict[str, Any], float]) -> None:
        table, self.best_score_ = results
        self.cv_results_, self.best_index_ = table, int(table["rank_test_score"].argmin())
        self.best_params_ = dict(table["params"][self.best_index_])
        self.n_splits_ = sum(name.startswith("split") for name in table)

    def _adopt(self, average: Model, intake: Intake, y: Any) -> None:
        """The members' derived columns came from their folds; new rows get those of all rows."""
        parameters = checked_parameters(self.best_estimator_)
        specs = self._plan.derived if self._plan else ()
        derived = intake.data.deriving(specs).schema.derived if specs else ()
        shallow = average.trees("Averaging").depths().max() <= 2
        model = replace(
            as_log_odds(average) if parameters.get("probability") == "calibrated" else average,
            schema=replace(intake.schema, derived=derived),
            column_shares=count_column_shares(average, intake.data) if shallow else {},
            classes=intake.classes,
            target=target_name(y),
            parameters=as_plain_data(parameters | {"n_estimators": average.n_rounds}),
        )
        self.model_ = self.best_estimator_.model_ = intake.recognising(model)

    def _checked_fixed(self) -> Parameters:
        """What every recipe has in common."""
        if self.effort not in list(EFFORTS):
            raise InputError(f'effort must be "full" or "quick"; got {self.effort!r}.')
        fixed = {} if self.fixed is None else self.fixed
        known = self._plain_type().get_params().keys() - {"estimator"}
        if not isinstance(fixed, Mapping) or not known.issuperset(fixed):
            raise InputError(
                f"fixed must be None or a dict with keys among {sorted(known)}; got {fixed!r}."
            )
        seed = fixed.get("random_state", self.random_state)
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        return {"early_stopping": False, **fixed, "random_state": seed}


def _sets_length(fixed: Parameters) -> bool:
    """Whoever says when the run ends wants one run."""
    stops = fixed["early_stopping"] or fixed.get("target_error") is not None
    return "n_estimators" in fixed or bool(stops)


class AdaBoostClassifierCV(SelfTuning, FittedClassifier):
    """AdaBoost for labels that chooses its own algorithm, trees, learning rate and rounds.

    A few recipes race on folds of the rows, with columns derived from the given ones, and the
    best ones' models are averaged.
    It takes every kind of X that `AdaBoostClassifier` does.

    Parameters
    ----------
    effort : "full" or "quick", default="full"
        "full" averages several boosted models. "quick" gives one plain model, in about a third of
        the time. So does fixing `n_estimators`, or an algorithm whose trees cannot be averaged.
    cv : int, splitter, iterable of splits or None, default=None
        None deals the rows into stratified folds, and uses only one of them on a large table.
        A number gives that many folds. Both keep repeated rows, or each of `groups`, on one
        side. A scikit-learn splitter is followed. A very large side of a split is sampled.
    scoring : str, callable or None, default=None
        A scikit-learn scorer, which then decides. None reports accuracy but decides by
        log loss, which luck sways less.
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
        The best recipe. Where the model is a plain one, `AdaBoostClassifier(**best_params_)`
        fits it again.
    best_score_ : float
        The mean out-of-fold score of what was kept: a little optimistic, as those rows chose it.
    best_estimator_ : AdaBoostClassifier
        The fitted model, as a plain estimator. This estimator has its methods and attributes too.
    cv_results_ : dict of arrays
        A row for each recipe, at its best number of rounds, for `pandas.DataFrame`. `iter` is
        1 for those that were kept, `weight` their share, and `best_index_` the best one's row.

    Examples
    --------
    >>> from stumpwise import AdaBoostClassifierCV
    >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
    >>> AdaBoostClassifierCV(random_state=0).fit(X, y).predict([[2], [17]]).tolist()
    ['low', 'high']
    """

    _plain_type = AdaBoostClassifier


@dataclass(eq=False, repr=False, kw_only=True)
class AdaBoostRegressorCV(SelfTuning, FittedRegressor):
    """Boosting for quantities that chooses its own loss, trees, learning rate and rounds.

    A few recipes race on folds of the rows, with columns derived from the given ones, and the
    best ones' models are averaged.
    It takes every kind of X that `AdaBoostRegressor` does.

    Parameters
    ----------
    effort : "full" or "quick", default="full"
        "full" averages several boosted models. "quick" gives one plain model, in about a third of
        the time. So does fixing `n_estimators`, or an algorithm whose trees cannot be averaged.
    cv : int, splitter, iterable of splits or None, default=None
        None deals the rows into stratified folds, and uses only one of them on a large table.
        A number gives that many folds. Both keep repeated rows, or each of `groups`, on one
        side. A scikit-learn splitter is followed. A very large side of a split is sampled.
    scoring : str, callable or None, default=None
        A scikit-learn scorer, which then decides. None reports R² and decides by
        squared error, in which a wild miss counts less, or by the loss that is fixed.
    fixed : dict or None, default=None
        Parameters of `AdaBoostRegressor` to hold as given, such as `{"max_depth": 3}`.
    interval : float or None, default=None
        The share of new rows, such as 0.9, that `predict_interval` should cover.
    n_jobs : int or None, default=None
        Threads. None is every core that the process may use. The result does not depend on it.
    random_state : int, RandomState or None, default=None
        Seeds the folds and every fit.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    best_params_ : dict
        The best recipe. Where the model is a plain one, `AdaBoostRegressor(**best_params_)`
        fits it again.
    best_score_ : float
        The mean out-of-fold score of what was kept: a little optimistic, as those rows chose it.
    best_estimator_ : AdaBoostRegressor
        The fitted model, as a plain estimator. This estimator has its methods and attributes too.
    cv_results_ : dict of arrays
        A row for each recipe, at its best number of rounds, for `pandas.DataFrame`. `iter` is
        1 for those that were kept, `weight` their share, and `best_index_` the best one's row.

    Examples
    --------
    >>> from stumpwise import AdaBoostRegressorCV
    >>> X, y = [[x] for x in range(20)], [0.0] * 10 + [5.0] * 10
    >>> AdaBoostRegressorCV(random_state=0).fit(X, y).predict([[2], [17]]).round().clip(0).tolist()
    [0.0, 5.0]
    """

    _plain_type = AdaBoostRegressor

    interval: float | None = None

    def refitted(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """A copy with the chosen recipes fitted to these rows, and any interval made anew."""
        other = super().refitted(X, y, sample_weight, groups)
        if plan := self._interval_plan:
            intake = read_training_rows(X, y, sample_weight, plan.common, None, groups)
            splits = make_splits(plan.cv, X, y, groups, intake, plan.seed)
            other._keep(plan.fit(intake.data, splits))
        return other

    def _check_splits(self, splits: Sequence[Split]) -> None:
        if self.interval is not None:
            check_coverage(self.interval, splits)

    def _finished(self, data: Dataset, splits: Sequence[Split], ensemble: Ensemble | None) -> Self:
        self._interval_plan: IntervalPlan | None = None
        if self.interval is not None:
            self._interval_plan = IntervalPlan(
                float(self.interval),
                self._plan or Plan([self.best_params_], [1.0], np.zeros(1), len(data), None),
                checked_parameters(self.best_estimator_),
                cv_for_other_rows(self.cv, splits, len(data)),
            )
            self._keep(self._interval_plan.fit(data, splits, ensemble))
        return self

    def _keep(self, interval: PredictionInterval) -> None:
        self.model_ = self.best_estimator_.model_ = replace(self.model_, interval=interval)
