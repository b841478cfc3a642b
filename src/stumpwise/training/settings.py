"""What a training run is asked to do. The estimators check these values and document them.

A field takes the estimator's parameter of the same name, unless `as_settings` works it out.
"""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class TreeSettings:
    criterion: str = "gini"
    max_depth: int | None = 1
    max_leaf_nodes: int | None = None
    min_samples_leaf: int = 1
    min_samples_split: int = 2
    min_weight_fraction_leaf: float = 0.0
    max_features: int | None = None
    l2_regularization: float | None = None  # in mean rows' weights; None for the variant's own
    splitter: str = "best"
    monotonic_cst: Any = None  # both as given: see `constraints.py`
    interaction_cst: Any = None

    @property
    def most_leaves(self) -> int:
        return min(2 ** min(self.max_depth or 31, 31), self.max_leaf_nodes or 2**31)


@dataclass(frozen=True)
class Settings:
    variant: str = "samme"  # a name in the table of variants
    n_rounds: int = 50
    learning_rate: float = 1.0
    tree: TreeSettings = TreeSettings()
    max_bins: int | None = 255  # None for exact splits
    binning: str = "quantile"
    codes_by_column: bool = True  # as the variant declares
    even_weights: bool = False  # whether all rows are known to weigh the same
    subsample: float = 1.0
    sampling: str = "uniform"
    undersample: bool = False
    resample: bool = True
    quantile: float = 0.5
    target_error: float | None = None
    patience: int = 50  # rounds without gain on the held-out rows, if there are any
    cut_divergence: bool = False
    calibrate: bool = False
    n_threads: int = 1
    verbose: bool = False
