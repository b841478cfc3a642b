import numpy as np
import pytest

from stumpwise.report.verdict import judge


@pytest.mark.parametrize(
    ("held_out", "training", "n_rows", "headline"),
    [
        ([0.3, 0.1, 0.15, 0.2], 0.0, 1000, "It overfits."),
        ([0.3, 0.1, 0.12, 0.14], 0.13, 100, "There is no sign of overfitting."),
        ([0.5, 0.49, 0.5, 0.5], 0.0, 1000, "It overfits, and does not clearly beat"),
        ([0.5, 0.49, 0.5, 0.5], 0.49, 1000, "It does not clearly beat"),
        ([0.4, 0.3, 0.25, 0.2], 0.19, 1000, "It underfits"),
        ([0.4, 0.3, 0.25, 0.2], 0.0, 1000, "It was still improving"),
        ([0.4, 0.2, 0.2, 0.2], 0.0, 1000, "It fits its training rows more closely"),
        ([0.4, 0.2, 0.2, 0.201], 0.2, 10**7, "There is no sign of overfitting."),
        ([0.1, 0.02, 0.01, 0.0], 0.0, 113, "There is no sign of overfitting."),
        ([0.1, 0.03, 0.02, 0.01], 0.0, 500, "It was still improving"),
        ([0.0], 0.0, 50, "There is no sign of overfitting."),
        ([0.0, 0.0], 0.0, 5, "There are too few rows"),
    ],
)
def test_verdicts(held_out, training, n_rows, headline):
    standing = "too few" if n_rows < 10 else "unclear" if held_out[-1] == 0.5 else "beats"
    verdict = judge(np.array(held_out), np.array([training]), 0.5, standing, n_rows, "error")
    assert verdict.headline.startswith(headline)
