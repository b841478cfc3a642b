"""The table of boosting algorithms. docs/design.md has the recipe for adding one."""

from pkgutil import resolve_name

from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.training.settings import Settings
from stumpwise.training.variants.base import Variant

# A classifier's `algorithm` or a regressor's `loss` is a name here, beside its "file:Class".
_TABLE = {
    "samme": "samme:Samme",
    "real": "confidence:Real",
    "gentle": "confidence:Gentle",
    "logit": "logit:LogitBoost",
    "linear": "r2:R2",
    "square": "r2:SquareR2",
    "exponential": "r2:ExponentialR2",
    "robust": "robust:RobustR2",
    "least_squares": "additive:LeastSquares",
    "huber": "quantile:Huber",
    "quantile": "quantile:Quantile",
    "poisson": "poisson:Poisson",
}
VARIANTS: dict[str, type[Variant]] = {
    name: resolve_name(f"{__name__}.{place}") for name, place in _TABLE.items()
}


def variant_names(task: Task) -> list[str]:
    return [name for name, variant in VARIANTS.items() if variant.task is task]


def choose_variant(settings: Settings, n_classes: int) -> Variant:
    """With one class there is nothing to learn, which SAMME's first round shows."""
    variant = VARIANTS["samme" if n_classes == 1 else settings.variant]
    if variant.two_classes_only and n_classes > 2:
        raise InputError(
            f'algorithm="{settings.variant}" is for two classes, but there are {n_classes}. '
            'Use another, such as algorithm="real".'
        )
    return variant.create(settings, n_classes)
