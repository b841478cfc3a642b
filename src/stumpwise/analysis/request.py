"""What the user asks of a fit, besides its rows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from stumpwise.analysis.directions import find_directions
from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.data.task import Task
from stumpwise.data.typed_labels import label_key
from stumpwise.errors import InputError
from stumpwise.estimators.classifier import AdaBoostClassifier
from stumpwise.estimators.parameters import checked_parameters, variant_name
from stumpwise.estimators.regressor import AdaBoostRegressor
from stumpwise.estimators.tuned.scorecards import FIXABLE
from stumpwise.training.variants import VARIANTS
from stumpwise.wording import listed


class Request(NamedTuple):
    fixed: dict[str, Any]  # the estimator's parameters that the user has set
    seed: int = 0
    n_jobs: int | None = None
    verbose: bool = False
    positive: Any = None  # a label: as it was typed or, once checked, as the target has it
    threshold: float | None = None
    effort: str | None = None  # by default, the most that the rows' place allows
    interval: float | None = None  # the share of new rows that it should cover
    increasing: Sequence[str] = ()  # columns, as they were typed
    decreasing: Sequence[str] = ()
    scorecard: bool = False
    max_steps: int | None = None  # in a scorecard's column
    pairs: int | None = None  # the most in a scorecard
    notes: tuple[str, ...] = ()  # on what the check decided

    def checked(self, task: Task, class_sizes: Counter[Any]) -> "Request":
        estimator = AdaBoostClassifier() if task == Task.CLASSIFICATION else AdaBoostRegressor()
        foreign = sorted(set(self.fixed) - set(estimator.get_params()))
        foreign += ["interval"] * (self.interval is not None and task == Task.CLASSIFICATION)
        if foreign:
            raise InputError(
                f"--{foreign[0].replace('_', '-')} does not apply to {task}. "
                "Leave it out, or name another --target or --task."
            )
        fixed = {"loss": "quantile", **self.fixed} if "quantile" in self.fixed else self.fixed
        checked_parameters(estimator.set_params(**fixed))
        if "quantile" in fixed and not VARIANTS[variant_name(task, fixed)].reads_quantile:
            raise InputError(f"--quantile does not apply to --loss {fixed['loss']}. Leave one out.")
        if len(class_sizes) > 2 and (self.increasing or self.decreasing):
            raise InputError(
                f"--{'increasing' if self.increasing else 'decreasing'} needs a target of numbers "
                f"or of two classes, but this one has {len(class_sizes):,} classes. Leave it out."
            )
        scorecard = self.scorecard or self.max_steps is not None or self.pairs is not None
        if scorecard:
            self._check_for_scorecard()
        positive = self._positive_label(class_sizes)
        why = "" if self.positive else ", the rarer; --positive names the other"
        notes = () if positive is None else (f"The positive class is {positive!r}{why}.",)
        return self._replace(fixed=fixed, positive=positive, scorecard=scorecard, notes=notes)

    def directed(self, rows: LabelledRows) -> "Request":
        """Follows `checked`. The user speaks of the positive class, an estimator of the second."""
        directions = find_directions(self.increasing, self.decreasing, rows)
        if not directions:
            return self
        sign = 1 if self.positive in (None, max(rows.class_sizes(), default=None)) else -1
        output = "prediction" if self.positive is None else f"probability of {self.positive!r}"
        notes = [
            f"The {output} never {'falls' if direction > 0 else 'rises'} as {name!r} rises."
            for name, direction in directions.items()
        ]
        signed = {name: sign * direction for name, direction in directions.items()}
        fixed = self.fixed | {"monotonic_cst": signed}
        return self._replace(fixed=fixed, notes=(*self.notes, *notes))

    def _check_for_scorecard(self) -> None:
        idle = sorted(self.fixed.keys() - FIXABLE)
        idle += [name for name in ("effort", "interval") if getattr(self, name) is not None]
        if idle:
            option = idle[0].replace("n_estimators", "rounds").replace("_", "-")
            raise InputError(f"--{option} does not apply to --scorecard. Leave one out.")

    def _positive_label(self, class_sizes: Counter[Any]) -> Any:
        """Of two classes, the one that the user named, or else the rarer. Otherwise None."""
        labels = sorted(class_sizes)
        if len(labels) != 2:
            for option in ("positive", "threshold"):
                if getattr(self, option) is None:
                    continue
                has = f"{len(labels):,} classes" if labels else "numbers"
                raise InputError(
                    f"--{option} needs a target of two classes, but this one has {has}. "
                    "Leave it out."
                )
            return None
        if self.positive is None:
            return min(reversed(labels), key=class_sizes.__getitem__)
        for spell in (str, lambda label: label_key(str(label)).casefold()):
            if named := [label for label in labels if spell(label) == spell(self.positive)]:
                return named[0]
        raise InputError(
            f"--positive {self.positive!r}: there is no such class. Choose from {listed(labels)}."
        )
