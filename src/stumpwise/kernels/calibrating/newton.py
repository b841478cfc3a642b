"""A Newton step for the logistic regression that calibrates votes.

A point is the slope, then a score for each class. The step is found by conjugate gradients, as the
hessian of many classes is too large to form.
"""

from stumpwise.array_types import Floats
from stumpwise.kernels.runtime.compiler import brief_kernel, subroutine
from stumpwise.kernels.runtime.intrinsics import add_in_any_order

# The rows of the scratch space that has a number for each of a point's.
STEP, _DESCENT, _RESIDUAL, _DIRECTION, _BENT, _INVERSE, _SLOPE_ROW, _COUNTS, N_VECTORS = range(9)
_MAX_ITERATIONS = 60
_SETTLED = 1e-3  # of the first residual's size


@subroutine
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total = add_in_any_order(total, left[i] * right[i])
    return total


@subroutine
def _note_derivatives(
    votes: Floats, chances: Floats, weights: Floats, wanted: Floats, work: Floats, means: Floats
) -> None:
    """The descent; and the hessian's row for the slope, and its diagonal, which goes in `_BENT`."""
    for row in range(len(means)):
        means[row] = 0.0
    for k in range(len(votes)):
        for row in range(len(means)):
            means[row] += chances[k, row] * votes[k, row]
    variance = 0.0
    for k in range(len(votes)):
        count = moment = overlap = 0.0
        for row in range(len(means)):
            weight, deviation = chances[k, row] * weights[row], votes[k, row] - means[row]
            count = add_in_any_order(count, weight)
            moment = add_in_any_order(moment, weight * deviation)
            variance = add_in_any_order(variance, weight * deviation * deviation)
            overlap = add_in_any_order(overlap, weight * chances[k, row])
        work[_COUNTS, k + 1], work[_SLOPE_ROW, k + 1] = count, moment
        work[_DESCENT, k + 1], work[_BENT, k + 1] = wanted[k + 1] - count, count - overlap
    work[_SLOPE_ROW, 0] = work[_BENT, 0] = variance
    work[_DESCENT, 0] = wanted[0] - _dot(means, weights)


@subroutine
def _bend(chances: Floats, weights: Floats, damping: float, work: Floats, means: Floats) -> None:
    """Multiply the direction by the hessian."""
    along, bent = work[_DIRECTION], work[_BENT]
    for row in range(len(means)):
        means[row] = 0.0
    for k in range(len(chances)):
        score = along[k + 1]
        for row in range(len(means)):
            means[row] += chances[k, row] * weights[row] * score
    bent[0] = _dot(work[_SLOPE_ROW], along) + damping * along[0]
    for k in range(1, len(along)):
        own = work[_SLOPE_ROW, k] * along[0] + (work[_COUNTS, k] + damping) * along[k]
        bent[k] = own - _dot(chances[k - 1], means)


@brief_kernel
def newton_step(
    votes: Floats,
    chances: Floats,
    weights: Floats,
    wanted: Floats,
    damping: float,
    free_slope: bool,
    work: Floats,
    means: Floats,
) -> float:
    """Leave the step in `work[STEP]`, and give its gain. Votes and chances are [class, row].

    `wanted` is what the rows' expected votes and classes should sum to. `means` is [row] scratch.
    """
    _note_derivatives(votes, chances, weights, wanted, work, means)
    step, residual, direction, inverse = (
        work[STEP],
        work[_RESIDUAL],
        work[_DIRECTION],
        work[_INVERSE],
    )
    for k in range(len(step)):
        inverse[k] = (free_slope or k > 0) / (max(work[_BENT, k], 0.0) + damping)
        step[k], residual[k], direction[k] = 0.0, work[_DESCENT, k], inverse[k] * work[_DESCENT, k]
    size = first_size = _dot(residual, direction)
    for _ in range(min(len(step), _MAX_ITERATIONS)):
        if not size > _SETTLED * first_size:
            break
        _bend(chances, weights, damping, work, means)
        curvature, before, size = _dot(direction, work[_BENT]), size, 0.0
        if not curvature > 0:
            break
        for k in range(len(step)):
            step[k] += before / curvature * direction[k]
            residual[k] -= before / curvature * work[_BENT, k]
            size += inverse[k] * residual[k] * residual[k]
        for k in range(len(step)):
            direction[k] = inverse[k] * residual[k] + size / before * direction[k]
    return _dot(step, work[_DESCENT])
