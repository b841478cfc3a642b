"""Everything that a fitted estimator can do, however it was fitted.

These bases ask only for `self.model_` and `self.n_jobs`.
"""

import copy
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from stumpwise.data.table import has_names
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.estimators.parameters import TREE_PARAMETERS, variant_of, with_plain_keys
from stumpwise.estimators.views import TreeViews
from stumpwise.model.forest import Forest
from stumpwise.model.model import Model
from stumpwise.threads import thread_count
from stumpwise.training.constraints import read_directions

if TYPE_CHECKING:
    import onnx

    from stumpwise.explain.scorecard import Scorecard


class FittedBooster(BaseEstimator):
    """What fitted classifiers and regressors share."""

    model_: Model
    n_jobs: int | None

    def predict(self, X: Any) -> NDArray[Any]:
        """For each row, the class with most votes, or the rounds' weighted median or sum."""
        return self._model_for(X).predict(X, self._threads_for(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """Yield `predict(X)` as it stands after each round."""
        return self._model_for(X).staged_predict(X, self._n_threads)

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield `score(X, y)` as it stands after each round: accuracy, or R²."""
        from sklearn.metrics import accuracy_score, r2_score

        metric = r2_score if self._model.task is Task.REGRESSION else accuracy_score
        for predicted in self.staged_predict(X):
            yield metric(y, predicted, sample_weight=sample_weight)

    def truncate(self, n: int) -> Self:
        """A new fitted estimator with the first `n` rounds. This one is left as it is."""
        shorter = self._with_model(self._model.truncate(n))
        if hasattr(shorter, "n_estimators"):
            shorter.n_estimators = shorter.n_estimators_
        return shorter

    def suspects(self, X: Any, y: Any) -> NDArray[np.intp]:
        """Row positions, the most likely mislabelled or outlying first."""
        from stumpwise.explain.suspects import suspects

        return suspects(self._model_for(X), X, y, self._n_threads)

    def explain(self, X: Any, units: str = "decision") -> Any:
        """Shapley values, as `.values` and `.base_values` shaped like `shap.Explanation`'s.

        A classifier's add up to `decision_function(X)` or, with `units="log-odds"`, to the log odds
        behind `predict_proba(X)`. A regressor's add up to `predict(X)`, and are estimated where
        that is a median. `.to_shap()` gives them to shap's plots.
        """
        from stumpwise.explain.shapley import explain

        return explain(self._model_for(X), X, self._n_threads, units)

    def scorecard(self, X: Any = None) -> "Scorecard":
        """The model as an exact table of points, if no path of its trees uses over two columns.

        Each step's share is that of the training rows or, given X, of those rows.
        """
        from stumpwise.explain.scorecard import Scorecard

        return Scorecard(self._model, X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one JSON file, which `stumpwise.load` reads back."""
        from stumpwise.formats.model_file import write_model

        write_model(self._model, path)

    def to_onnx(self, frame: Any = None) -> "onnx.ModelProto":
        """The model as an ONNX graph. Needs the `onnx` extra.

        Given a data `frame`, the graph takes and gives flat columns, as MLflow serves it: the
        frame's, in the types that they have there, and those of `stumpwise predict --proba`.
        """
        from stumpwise.formats.onnx_export import to_onnx

        return to_onnx(self._model, frame)

    def to_c(self) -> str:
        """The model as one C99 file that needs only `math.h`. Its header says how to call it."""
        from stumpwise.formats.source.c_export import to_c

        return to_c(self._model)

    def to_sql(
        self, table: str | Sequence[str], dialect: str = "sqlite", keep: Sequence[str] | None = None
    ) -> str:
        """One SELECT: the columns to `keep` (by default all), `prediction` and the probabilities.

        `table` is one name, or a tuple such as `(schema, name)`. `dialect` is "sqlite", "duckdb"
        or "postgresql".
        """
        from stumpwise.formats.source.sql_export import to_sql

        return to_sql(self._model, table, dialect, keep)

    # scikit-learn's `validate_data` sets and deletes these two, and shap sets the names to None.

    @property
    def n_features_in_(self) -> int:
        """How many columns `fit` saw."""
        return self._set_before_fit("n_features_in_") or len(self._model.schema.columns)

    @n_features_in_.setter
    def n_features_in_(self, n_columns: int) -> None:
        self.__dict__["n_features_in_"] = n_columns

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the columns that `fit` saw, if they had names. Setting it renames them."""
        if (names := self._set_before_fit("feature_names_in_")) is not None:
            return names
        if not self._model.schema.named:
            raise AttributeError("There is no feature_names_in_: the columns had no names in fit.")
        return np.array(self._model.schema.names, dtype=object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: Any) -> None:
        self.__dict__["feature_names_in_"] = names
        if self.__sklearn_is_fitted__() and (names is None or len(names) == self.n_features_in_):
            self.model_ = replace(self.model_, schema=self.model_.schema.renamed(names))

    @feature_names_in_.deleter
    def feature_names_in_(self) -> None:
        self.feature_names_in_ = None

    @property
    def n_estimators_(self) -> int:
        """How many rounds were kept."""
        return self._model.n_rounds

    @property
    def stop_reason_(self) -> str:
        """Why boosting ended, in a sentence."""
        return self._model.history.stop_reason

    @property
    def validation_score_(self) -> NDArray[np.float64]:
        """The held-out score before the first round, and after each that ran. Higher is better.

        So its best entry is at `n_estimators_`. It is empty if no rows were held out.
        """
        scores = self._model.history.validation_scores
        return np.empty(0) if scores is None else scores.copy()

    @property
    def estimator_weights_(self) -> NDArray[np.float64]:
        """Each round's weight (for SAMME, twice the books' alpha), then 0 up to `n_estimators`."""
        doubled = variant_of(self._model).discrete
        return self._padded(self._model.history.weights * (2 if doubled else 1), 0)

    @property
    def estimator_errors_(self) -> NDArray[np.float64]:
        """Each round's weighted error or average loss, then ones up to `n_estimators`.

        With an additive loss, it is the share of the squared gradient that the tree leaves.
        """
        return self._padded(self._model.history.errors, 1)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of a tree's fall in impurity, averaged by the rounds' weights.

        With an additive loss, it is the column's share of the fall over all the trees.
        """
        return self._model.feature_importances()

    @property
    def estimators_(self) -> Sequence[Any]:
        """Each round's tree, as a view that predicts and prints; or each of the other learners."""
        forest = self._model.forest
        return TreeViews(self._model) if isinstance(forest, Forest) else forest.fitted

    @property
    def estimator_(self) -> Any:
        """The unfitted learner that each round starts from, in scikit-learn's terms."""
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        model, given = self._model, getattr(self, "estimator", None)
        if not isinstance(model.forest, Forest):
            return clone(given)
        kind = DecisionTreeRegressor if model.task is Task.REGRESSION else DecisionTreeClassifier
        own = {k: v for k, v in model.parameters.items() if k in (*TREE_PARAMETERS, "splitter")}
        asked = model.parameters.get("monotonic_cst")
        if directions := read_directions(asked, model.schema, model.n_classes):
            own["monotonic_cst"] = [directions.get(j, 0) for j in range(self.n_features_in_)]
        return (kind() if given is None else clone(given)).set_params(**own)

    def __len__(self) -> int:
        return self._model.n_rounds

    def __getitem__(self, index: int | slice) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __getstate__(self) -> dict[str, Any]:
        return with_plain_keys(super().__getstate__())

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    @property
    def _model(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted yet. Call `fit` first.") from None

    def _model_for(self, X: Any) -> Model:
        """Warns in scikit-learn's words, which users' filters match, if only one side has names."""
        model = self._model
        if model.schema.named != has_names(X):
            name = type(self).__name__
            warnings.warn(
                f"X does not have valid feature names, but {name} was fitted with feature names"
                if model.schema.named
                else f"X has feature names, but {name} was fitted without feature names",
                stacklevel=3,
            )
        return model

    def _set_before_fit(self, name: str) -> Any:
        return None if self.__sklearn_is_fitted__() else vars(self).get(name)

    @property
    def _n_threads(self) -> int:
        return thread_count(self.n_jobs)

    def _threads_for(self, X: Any) -> int:
        """Counting the cores takes about as long as predicting one row."""
        return 1 if getattr(X, "shape", ())[:1] == (1,) else self._n_threads

    def _with_model(self, model: Model) -> Self:
        changed = copy.copy(self)
        changed.model_ = model
        return changed

    def _padded(self, values: NDArray[np.float64], filler: float) -> NDArray[np.float64]:
        n_asked = self._model.parameters.get("n_estimators") or 0
        padded = np.pad(values, (0, max(n_asked - len(values), 0)), constant_values=filler)
        padded.flags.writeable = False  # a copy, so a change would not reach the model
        return padded


class FittedRegressor(RegressorMixin, FittedBooster):
    """The methods and attributes of a fitted regressor."""

    def predict_interval(self, X: Any) -> NDArray[np.float64]:
        """Each row's lower and upper bound, as [rows, 2]. The prediction lies between them.

        The model must come from `AdaBoostRegressorCV(interval=...)`, whole.
        """
        model, n_threads = self._model_for(X), self._threads_for(X)
        return model.interval_around(model.predict(X, n_threads), X, n_threads)


class FittedClassifier(ClassifierMixin, FittedBooster):
    """The methods and attributes of a fitted classifier."""

    def votes(self, X: Any) -> NDArray[np.float64]:
        """The raw vote, on the textbooks' scale.

        For two classes it is the sum of alpha times G(x), positive for `classes_[1]`. For more,
        each class has a column.
        """
        return self._model_for(X).votes(X, self._threads_for(X))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The votes, normalised as in scikit-learn: [rows] for two classes, else a column each."""
        return self._model_for(X).decision_function(X, self._threads_for(X))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each of `classes_`. The likeliest is the one with most votes."""
        return self._model_for(X).probabilities(X, self._threads_for(X))

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """The logarithm of `predict_proba(X)`."""
        return np.log(self.predict_proba(X))

    def staged_decision_function(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """Yield `decision_function(X)` as it stands after each round."""
        return self._model_for(X).staged_decision_function(X, self._n_threads)

    def staged_predict_proba(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """Yield `predict_proba(X)` as it stands after each round."""
        return self._model_for(X).staged_probabilities(X, self._n_threads)

    def with_threshold(self, p: float, pos_label: Any = None) -> Self:
        """A new fitted classifier that predicts `pos_label` where its probability is `p` or more.

        There must be two classes, and `pos_label` is by default `classes_[1]`. The rule is saved
        and exported with the model. A new `fit` starts without it.
        """
        labels, positive = self.classes_, 1
        if pos_label is not None:
            found = [position for position, label in enumerate(labels) if label == pos_label]
            if not found:
                raise InputError(f"pos_label must be one of {labels.tolist()}; got {pos_label!r}.")
            positive = found[0]
        return self._with_model(self._model.with_threshold(p, positive))

    def with_costs(self, costs: Any) -> Self:
        """A new fitted classifier that predicts the class of least expected cost.

        `costs[true][predicted]` is in the order of `classes_`. The rule is saved and exported
        with the model. A new `fit` starts without it.
        """
        return self._with_model(self._model.with_costs(costs))

    def margins(self, X: Any, y: Any) -> NDArray[np.float64]:
        """By how much each row's own class leads its best rival in the vote, in [-1, 1]."""
        from stumpwise.explain.margins import margins

        return margins(self._model_for(X), X, y, self._n_threads)

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted."""
        return np.asarray(self._model.classes)

    @property
    def n_classes_(self) -> int:
        """How many labels there are."""
        return self._model.n_classes
