"""Under- and overfitting: polynomials of degree 1, 4 and 15 through 30 noisy points of a cosine.

Run: python examples/polynomial_degrees.py
"""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures

from stumpwise import plot


def curve(x):
    return np.cos(1.5 * np.pi * x)


generator = np.random.RandomState(0)
x = np.sort(generator.rand(30))
y = curve(x) + 0.1 * generator.randn(30)

least_squares = LinearRegression()
if "tol" in least_squares.get_params():  # its default would quietly regularise degree 15
    least_squares.set_params(tol=1e-16)
polynomial = Pipeline([("powers", PolynomialFeatures(include_bias=False)), ("fit", least_squares)])

figure = plot.under_and_overfitting(polynomial, x[:, None], y, "powers__degree", [1, 4, 15], curve)
for panel in figure.axes:
    print(panel.get_title().replace("\n", ": "))
figure.savefig("polynomial_degrees.png", dpi=90)
print("Wrote polynomial_degrees.png")
