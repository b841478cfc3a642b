"""One tree of depth 5 underfits sin x + sin 6x. Boosted ones follow it.

Run: python examples/boosted_regression.py
"""

import numpy as np

from stumpwise import AdaBoostRegressor, plot


def curve(x):
    return np.sin(x) + np.sin(6 * x)


x = np.linspace(0, 6, 100)
X, y = x[:, None], curve(x) + np.random.RandomState(1).normal(0, 0.1, 100)

model = AdaBoostRegressor(n_estimators=1000, max_depth=5, random_state=1).fit(X, y)
single_tree = model.estimator_.fit(X, y)

fits = {"one tree": single_tree} | {f"{n} trees": model.truncate(n) for n in (50, 300, 1000)}
errors = {name: np.sqrt(np.mean((fit.predict(X) - curve(x)) ** 2)) for name, fit in fits.items()}
for name, error in errors.items():
    print(f"{name:>10}: {error:.3f} from the true curve (root mean square)")

plot.against_one_tree(model.truncate(300), X, y).savefig("boosted_regression.png", dpi=120)
print("Wrote boosted_regression.png")
