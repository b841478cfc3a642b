"""Additive regression for counts and rates: the trees add up to the mean's logarithm."""

from typing import Any

import numpy as np
from scipy.special import xlogy

from stumpwise.array_types import Floats
from stumpwise.errors import InputError
from stumpwise.kernels.growing.gradients import step_means
from stumpwise.model.model import Model
from stumpwise.model.outputs import LogSum
from stumpwise.training.rows import HeldRows, Leaves, Rows
from stumpwise.training.variants.additive import Additive, Residuals
from stumpwise.training.variants.base import bounded_exp


class Means(Residuals):
    """Counts and their predicted means, in units of the mean count."""

    def begin_means(self, intercept: float, model: Model | None) -> None:
        data = self.held.data
        self._counts = data.targets / np.exp(intercept)
        self._means = np.ones(len(data))
        if model is not None:
            self._means = bounded_exp(model.votes(data.matrix) - intercept)
        del self.residuals

    def step(self, steps: Floats, shape: Any, leaf_of_row: Any, *rest: Any) -> None:
        factors = bounded_exp(steps)
        step_means(self.held.board, self._means, self._counts, leaf_of_row, factors, *rest)


class Poisson(Additive):
    title, output = "Poisson boosting", LogSum()
    hessian_is_weight, positive_only = False, True

    def weighting(self, held: HeldRows) -> Means:
        return Means(held)

    def begin(self, rows: Rows[Means], constant: float, model: Model | None) -> None:
        _refuse_negative(self.low)
        if not constant:
            raise InputError(
                'loss="poisson" needs some targets above 0, but those to train on are all 0. '
                'Give other rows, or use loss="least_squares".'
            )
        self.intercept, self.unit = np.log([constant]) if model is None else model.intercept, 1.0
        rows.tell(Means.begin_means, self.intercept[0], model)

    def leaf_values(self, rows: Rows[Means], leaves: Leaves, newton_steps: Floats) -> Floats:
        """The shorter of Newton's step and the exact one, which is log(1 + Newton's).

        Newton's overshoots a leaf of large counts, and the exact one is infinite for one of zeros.
        """
        return np.log1p(newton_steps, out=newton_steps, where=newton_steps > 0)

    def row_losses(self, predictions: Floats, targets: Floats) -> Floats:
        """The deviance."""
        _refuse_negative(targets.min())
        return 2 * (xlogy(targets, targets / predictions) - targets + predictions)


def _refuse_negative(least: float) -> None:
    if least < 0:
        raise InputError(
            f'loss="poisson" is for counts and rates, but a target is {least:g}. '
            'Mend the negative targets, or use loss="least_squares".'
        )
