"""Under- and overfitting on noisy points of a cosine: polynomials, and then AdaBoost.

Run: python examples/polynomial_degrees.py
"""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures

from stumpwise import AdaBoostRegressor, plot


def curve(x):
    return np.cos(1.5 * np.pi * x)


generator = np.random.RandomState(0)
x = np.sort(generator.rand(30))
y = curve(x) + 0.1 * generator.randn(30)

least_squares = LinearRegression()
if "tol" in least_squares.get_params():  # its default would quietly regularise degree 15
    least_squares.set_params(tol=1e-16)
polynomial = Pipeline([("powers", PolynomialFeatures(include_bias=False)), ("fit", least_squares)])


# Trees never swing beyond their points, so it takes more noise to show them overfitting.
more_x = generator.rand(150)
more_y = curve(more_x) + 0.3 * generator.randn(150)
boosted = AdaBoostRegressor(random_state=0)

figures = {
    "polynomial_degrees": plot.under_and_overfitting(
        polynomial, x[:, None], y, "powers__degree", [1, 4, 15], curve
    ),
    "boosted_depths": plot.under_and_overfitting(
        boosted, more_x[:, None], more_y, "max_depth", [1, 3, 10], curve
    ),
}
for name, figure in figures.items():
    for panel in figure.axes:
        print(panel.get_title().replace("\n", ": "))
    figure.savefig(f"{name}.png", dpi=70)
    print(f"Wrote {name}.png")
