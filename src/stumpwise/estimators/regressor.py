"""AdaBoostRegressor."""

from dataclasses import dataclass

from sklearn.utils import Tags

from stumpwise.estimators.fitted import FittedRegressor
from stumpwise.estimators.fitting import Trainable
from stumpwise.training.variants import VARIANTS


@dataclass(eq=False, repr=False, kw_only=True)
class AdaBoostRegressor(Trainable, FittedRegressor):
    """Boosting for quantities, in place of scikit-learn's class of the same name.

    It takes arrays, lists, sparse matrices, and pandas, polars and Arrow tables, with missing
    values, text, booleans and dates as they are.

    Parameters
    ----------
    estimator : estimator, default=None
        The weak learner. None, or a scikit-learn decision tree, runs on the built-in trees, and
        such a tree's settings win over those below. Any other learner is boosted as it is.
    n_estimators : int, default=50
        The most rounds to run.
    learning_rate : float, default=1.0
        Multiplies each round's weight. Under an additive loss, a tree that splits on a column
        of `monotonic_cst` may get less of a rate above 0.3, as its steps cannot be taken back.
    random_state : int, RandomState or None, default=None
        Seeds every random draw.
    loss : str, default="linear"
        "linear", "square", "exponential" and "robust" are AdaBoost.R2, which predicts a median of
        its trees: they say how a row's miss raises its weight. Outliers in the target cannot
        capture "robust". "least_squares", "huber" (for outliers), "quantile" and "poisson" (for
        counts) add their trees up, and do best at a `learning_rate` of about 0.1.
    quantile : float, default=0.5
        The one that `loss="quantile"` predicts.
    resample : bool, default=True
        AdaBoost.R2 fits each tree on a weighted draw of the rows; if False, on the weights.
    criterion : "squared_error", default="squared_error"
        What a split lowers.
    max_depth : int or None, default=3
        The depth of the trees; None for no limit.
    max_leaf_nodes : int or None, default=None
        Grow the best leaf first, up to this many. `max_depth` still holds, so raise it too.
        With `monotonic_cst`, None is eight times the root of the rows, and at least 512.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf, or that as a share of all rows.
    min_samples_split : int or float, default=2
        The fewest rows in a node that is split, or that as a share of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of a round's weight in a leaf.
    max_features : int, float, "sqrt", "log2" or None, default=None
        How many columns, drawn at random, each split chooses from.
    l2_regularization : float or None, default=None
        Added to a leaf's weight or curvature, in units of a mean row's weight, which draws small
        leaves towards zero. None is 0.
    splitter : "best" or "random", default="best"
        "random" draws one threshold for each column of a node, and takes the best of those.
    monotonic_cst : dict, list or None, default=None
        1 for a column with which the prediction may only rise, -1 for one with which it
        may only fall, and 0 for a free one: by column name, or one for each column.
    interaction_cst : "no_interactions", "pairwise", list of lists or None, default=None
        The sets of columns, by name or position, that a path down a tree may mix. The columns
        that no set lists make one more set.
    max_bins : int, None or "auto", default="auto"
        The most bins in a numeric column. None tries every threshold, as scikit-learn does.
        "auto" is None up to 1,000 rows, or 10,000 for AdaBoost.R2; 255 above, or with random
        splits or `monotonic_cst`.
    binning : "quantile" or "uniform", default="quantile"
        Bins of equal count, or thresholds in equal steps from the column's minimum. Of 64 or more
        quantile bins, a sixteenth at each end shrink towards it, to follow a long tail.
    categorical_features : "from_dtype", None, names, positions or mask, default="from_dtype"
        The columns to split by subset. Text is categorical in any case, unless it is all numbers.
    derived : list, default=None
        Columns to make from the given ones, each as `[kind, column, ...]`: "mean" (of the target)
        or "count" by one or two categories; "sum", "difference" or "ratio" of two numbers;
        "weekday", "month" or "hour" of a date.
    subsample : float, default=1.0
        The share of the rows that each tree sees.
    early_stopping : "auto" or bool, default="auto"
        True stops on held-out rows, and keeps the best round. "auto" holds nothing out, but cuts
        a run that clearly diverged back to its best round, and warns. False does neither.
    scoring : str, callable or None, default="loss"
        What early stopping watches. "loss" is the squared error, pinball loss or Poisson deviance
        that `loss` lowers, and otherwise the absolute error.
        Or any scikit-learn scorer, which gets the rows as numbers; None is `score`.
    validation_fraction : float, default=0.1
        The share of the rows to hold out, unless `fit` is given `X_val`.
    n_iter_no_change : int, default=50
        How many rounds without gain on the held-out rows end the run.
    warm_start : bool, default=False
        Add rounds to the fitted model, up to `n_estimators`.
    n_jobs : int or None, default=None
        Threads. None is every core that the process may use. The model does not depend on it.
    verbose : bool, default=False
        Show a progress bar, with the running error.

    Examples
    --------
    >>> from stumpwise import AdaBoostRegressor
    >>> AdaBoostRegressor(resample=False).fit([[1], [2], [8], [9]], [0, 0, 5, 5]).predict([[7]])
    array([5.])
    """

    loss: str = "linear"
    quantile: float = 0.5
    resample: bool = True
    criterion: str = "squared_error"
    max_depth: int | None = 3

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        variant = VARIANTS.get(str(self.loss).lower())
        tags.target_tags.positive_only = variant is not None and variant.positive_only
        return tags
