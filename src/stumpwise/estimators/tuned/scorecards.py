"""ScorecardClassifier and ScorecardRegressor."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from stumpwise.array_types import Floats
from stumpwise.data.derived.specs import column_position
from stumpwise.data.schema import Schema
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.estimators.classifier import AdaBoostClassifier
from stumpwise.estimators.fitted import FittedClassifier, FittedRegressor
from stumpwise.estimators.inputs import target_name
from stumpwise.estimators.intake import Intake, read_training_rows
from stumpwise.estimators.parameters import as_plain_data, as_settings, checked_parameters
from stumpwise.estimators.regressor import AdaBoostRegressor
from stumpwise.estimators.tuned.card_search import CardSearch, Pairs, constant, expectations
from stumpwise.estimators.tuned.folds import (
    N_FOLDS,
    Split,
    dealt_splits,
    make_splits,
    train_on_every_row,
)
from stumpwise.estimators.tuned.judges import Judge, as_log_odds, choose_loss, mean_over_folds
from stumpwise.estimators.tuned.race import Entry, Race
from stumpwise.estimators.tuned.recipes import Parameters
from stumpwise.model.ending import Cause, Event
from stumpwise.model.model import Model
from stumpwise.model.scorecard.terms import Steps
from stumpwise.model.scorecard.to_trees import with_terms
from stumpwise.progress import progress_bar
from stumpwise.threads import thread_count
from stumpwise.training.constraints import read_directions
from stumpwise.training.dataset import Dataset
from stumpwise.training.scorecard.condensing import Condenser
from stumpwise.training.scorecard.levels import MOST_LEVELS, in_levels
from stumpwise.training.tuning.ensemble import Ensemble
from stumpwise.training.tuning.members import Fold
from stumpwise.training.tuning.side_by_side import SideBySide
from stumpwise.training.variants import choose_variant

# The other parameters of the plain estimators would break the card, or are its to choose.
FIXABLE = {"categorical_features", "class_weight", "l2_regularization", "learning_rate", "loss"}
FIXABLE |= {"max_features", "min_samples_leaf", "quantile", "subsample"}
_LEAST_STAKE = 0.1  # of the mean: even a row whose class is sure counts for something


@dataclass(eq=False, repr=False, kw_only=True)
class CardTuning:
    """The parameters and the `fit` that the two scorecard estimators share."""

    _plain_type: ClassVar[Any]
    _variant: ClassVar[Parameters]
    if TYPE_CHECKING:
        model_: Model = field(init=False)

    pairs: Any = "auto"
    max_steps: int | None = None
    monotonic_cst: Any = None
    cv: Any = None
    fixed: Mapping[str, Any] | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None
    verbose: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Boost on folds of the rows, and condense the folds' average into one table of points.

        Rows with the same label in `groups`, such as one patient's, are held out together.
        """
        common = self._checked_common()
        intake = read_training_rows(X, y, sample_weight, common, None, groups)
        (data, levels), seed = in_levels(intake.data), int(common["random_state"])
        pairs, pairable = self._read_pairs(data)
        splits = make_splits(self.cv, X, y, groups, intake, seed)
        covering = train_on_every_row(splits, len(data))
        with progress_bar("Fitting a scorecard", None, " fits", bool(self.verbose)) as bar:
            race = _race(common, data, covering, bar.update)
            search = CardSearch(race, data, _folds(data, splits, seed), dict(self.fixed or {}))
            kept, ensemble = search.run(pairs, pairable)
        # The folds judged single members, but their average overfits later than they do.
        ensemble = replace(ensemble, parts=[part.longer() for part in ensemble.parts])
        self.best_score_ = float(mean_over_folds(race.judge.scores(ensemble)))
        self._common = common
        self._recipes = [
            entry.recipe | {"n_estimators": part.mark}
            for entry, part in zip(kept, ensemble.parts, strict=True)
        ]
        self._shares = [part.share for part in ensemble.parts]
        self._adopt(ensemble if covering else self._refit(data), intake, data, levels, y)
        return self

    def refitted(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """A copy with the chosen pairs, recipes and rounds, fitted to these rows."""
        check_is_fitted(self)
        intake = read_training_rows(X, y, sample_weight, self._common, None, groups)
        other, (data, levels) = copy.copy(self), in_levels(intake.data)
        other._adopt(self._refit(data), intake, data, levels, y)
        return other

    def _refit(self, data: Dataset) -> Ensemble:
        seed = int(self._common["random_state"])
        folds = _folds(data, dealt_splits(data, N_FOLDS, np.random.default_rng(seed)), seed)
        race, entries = _race(self._common, data), [Entry(each, False) for each in self._recipes]
        race.run(entries, folds)
        parts = [
            entry.best.parts[0]._replace(share=share)
            for entry, share in zip(entries, self._shares, strict=True)
            if entry.best
        ]
        return Ensemble(parts, race.loss) if parts else constant(race, folds)[1]

    def _adopt(
        self, ensemble: Ensemble, intake: Intake, data: Dataset, levels: Sequence[Steps], y: Any
    ) -> None:
        models = [ensemble.model_on(fold) for fold in range(len(ensemble.folds))]
        directed = read_directions(self.monotonic_cst, data.schema, data.n_classes)
        stakes, prunes = _stakes(models[0], data), isinstance(self.pairs, str)
        condenser = Condenser(data, levels, stakes, self.max_steps, directed, prunes)
        ending = Event(Cause.CONDENSED, {"members": len(models) * len(ensemble.parts)})
        intercept, terms = condenser.card(models)
        model = with_terms(models[0], intercept, terms, len(data), ending)
        names, pairs = intake.schema.columns, [t.features for t in terms if len(t.steps) == 2]
        self.pairs_ = [(names[a].name, names[b].name) for a, b in pairs]
        asked: Parameters = {
            "pairs": self.pairs if isinstance(self.pairs, str | Integral) else pairs
        }
        asked |= {"max_steps": self.max_steps, "fixed": dict(self.fixed or {})}
        model = replace(
            as_log_odds(model) if data.n_classes else model,
            schema=intake.schema,
            classes=intake.classes,
            target=target_name(y),
            parameters=as_plain_data(
                self._common | self._recipes[0] | asked | {"n_estimators": model.n_rounds}
            ),
        )
        self.model_ = intake.recognising(model)

    def _checked_common(self) -> Parameters:
        """What every recipe has in common."""
        fixed = {} if self.fixed is None else self.fixed
        known = sorted(self._plain_type().get_params().keys() & FIXABLE)
        if not isinstance(fixed, Mapping) or not set(known).issuperset(fixed):
            raise InputError(
                f"fixed must be None or a dict with keys among {known}; got {fixed!r}."
            )
        steps = self.max_steps
        if steps is not None and not (isinstance(steps, Integral) and steps >= 2):
            raise InputError(f"max_steps must be None or a whole number, 2 or more; got {steps!r}.")
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        own = {"random_state": seed, "n_jobs": self.n_jobs, "monotonic_cst": self.monotonic_cst}
        plain = self._plain_type(**self._variant | dict(fixed) | own, early_stopping=False)
        return checked_parameters(plain)

    def _read_pairs(self, data: Dataset) -> tuple[Pairs, set[int]]:
        """What `pairs` asks for, and the columns that may be in one."""
        schema, given = data.schema, self.pairs
        directed = read_directions(self.monotonic_cst, schema, data.n_classes)
        pairable = set(np.flatnonzero(schema.n_codes <= MOST_LEVELS).tolist()) - directed.keys()
        if isinstance(given, str) and given == "auto":
            return "auto" if data.n_classes <= 2 else 0, pairable
        if isinstance(given, Integral) and not isinstance(given, bool) and int(given) >= 0:
            return int(given), pairable
        listed = list | tuple | np.ndarray
        if not isinstance(given, listed) or not all(isinstance(p, listed) for p in given):
            raise InputError(
                f'pairs must be "auto", a count, or a list such as [("a", "b")]; got {given!r}.'
            )
        return [_read_pair(pair, schema, pairable) for pair in given], pairable


def _read_pair(given: Any, schema: Schema, pairable: set[int]) -> tuple[int, int]:
    try:
        columns = sorted({column_position(column, schema) for column in given})
    except InputError as error:
        raise InputError(f"pairs holds {given!r}, but {error}.") from None
    if len(columns) != 2 or not pairable.issuperset(columns):
        raise InputError(
            f"pairs holds {given!r}, but a pair is two columns, neither with a direction in "
            f"monotonic_cst nor with over {MOST_LEVELS} categories. Leave it out."
        )
    return columns[0], columns[1]


def _race(
    common: Parameters, data: Dataset, shrinks: bool = True, after_fit: Callable[[], object] = int
) -> Race:
    variant = choose_variant(as_settings(common, 1, 1), data.n_classes)
    if not variant.output.adds_up:
        raise InputError(
            f"A scorecard adds trees up, but the loss {common['loss']!r} takes their median. "
            "Choose least_squares, huber, quantile or poisson."
        )
    pool = SideBySide(thread_count(common["n_jobs"]))
    return Race(common, choose_loss(variant, data, shrinks), Judge(True), pool, after_fit)


def _folds(data: Dataset, splits: Sequence[Split], seed: int) -> list[Fold]:
    return [Fold(data, *split, (seed + k) % 2**32) for k, split in enumerate(splits)]


def _stakes(model: Model, data: Dataset) -> Floats:
    """Each row's share of the loss's curvature."""
    curvature = np.ones(len(data))
    if model.n_classes > 1 or model.output.summed().link == "log":
        expected = expectations(model, model.votes(data.matrix))
        curvature = (expected * (1 - expected) if model.n_classes else expected).sum(axis=1)
    stakes = (
        data.weights / data.weights.max() * (curvature + (_LEAST_STAKE * curvature.mean() or 1))
    )
    return stakes.clip(1e-12 * stakes.max()) / stakes.sum()


def card_settings(model: Model) -> Parameters | None:
    """The parameters of the scorecard estimator that fitted a model, if one did."""
    if model.step_errors is None:
        return None
    known = ("pairs", "max_steps", "monotonic_cst", "fixed", "random_state")
    given = {name: model.parameters.get(name) for name in known}
    return {name: value for name, value in given.items() if value is not None and value != {}}


class ScorecardClassifier(CardTuning, FittedClassifier):
    """A table of points for labels, which add up to the log odds. It needs no argument.

    Stumps are boosted on folds of the rows, then small trees on the pairs of columns that
    held-out rows support. `scorecard()` gives their average, with an error for each step.

    Parameters
    ----------
    pairs : "auto", int or list of pairs, default="auto"
        The pairs of columns that may have a term: those that held-out rows support, at most so
        many of the likeliest, or these names or positions. "auto" takes none for over two classes.
    max_steps : int or None, default=None
        The most steps that a column has in a term, counting one for missing values.
    monotonic_cst : dict, list or None, default=None
        By column, 1 if the points for `classes_[1]` may only rise, and -1 if they may only fall.
        Such a column joins no pair.
    cv : int, splitter, iterable of splits or None, default=None
        As for `AdaBoostClassifierCV`.
    fixed : dict or None, default=None
        Parameters of `AdaBoostClassifier` to hold as given, such as `class_weight`.
    n_jobs : int or None, default=None
        Threads. None is every core that the process may use.
    random_state : int, RandomState or None, default=None
        Seeds the folds and every fit.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    pairs_ : list of pairs of str
        The pairs of columns that have a term.
    best_score_ : float
        The out-of-fold accuracy before steps were joined. It is a little optimistic.

    Examples
    --------
    >>> from stumpwise import ScorecardClassifier
    >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
    >>> model = ScorecardClassifier(max_steps=2, random_state=0).fit(X, y)
    >>> model.scorecard().terms["x0",]["up_to"].to_pylist()
    [9.0, None]
    """

    _plain_type, _variant = AdaBoostClassifier, {"algorithm": "logit"}


class ScorecardRegressor(CardTuning, FittedRegressor):
    """A table of points for a quantity, which add up to the prediction. It needs no argument.

    Stumps are boosted on folds of the rows, then small trees on the pairs of columns that
    held-out rows support. `scorecard()` gives their average, with an error for each step.

    Parameters
    ----------
    pairs : "auto", int or list of pairs, default="auto"
        The pairs of columns that may have a term: those that held-out rows support, at most so
        many of the likeliest, or these names or positions.
    max_steps : int or None, default=None
        The most steps that a column has in a term, counting one for missing values.
    monotonic_cst : dict, list or None, default=None
        By column, 1 if its points may only rise, and -1 if they may only fall. Such a column
        joins no pair.
    cv : int, splitter, iterable of splits or None, default=None
        As for `AdaBoostRegressorCV`.
    fixed : dict or None, default=None
        Parameters of `AdaBoostRegressor` to hold as given, such as `{"loss": "poisson"}`.
    n_jobs : int or None, default=None
        Threads. None is every core that the process may use.
    random_state : int, RandomState or None, default=None
        Seeds the folds and every fit.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    pairs_ : list of pairs of str
        The pairs of columns that have a term.
    best_score_ : float
        The out-of-fold R² before steps were joined. It is a little optimistic.

    Examples
    --------
    >>> from stumpwise import ScorecardRegressor
    >>> X, y = [[x] for x in range(20)], [0.0] * 10 + [5.0] * 10
    >>> model = ScorecardRegressor(max_steps=2, random_state=0).fit(X, y)
    >>> model.scorecard().terms["x0",]["share"].to_pylist()
    [0.5, 0.5]
    """

    _plain_type, _variant = AdaBoostRegressor, {"loss": "least_squares"}


CARD_ESTIMATORS: dict[Task, Any] = {
    Task.CLASSIFICATION: ScorecardClassifier,
    Task.REGRESSION: ScorecardRegressor,
}
