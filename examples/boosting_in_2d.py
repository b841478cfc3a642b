"""Stumps, each a straight cut, combine to follow two interleaved half-moons.

Run: python examples/boosting_in_2d.py
"""

from sklearn.datasets import make_moons

from stumpwise import AdaBoostClassifier, plot

X, y = make_moons(80, noise=0.15, random_state=0)
model = AdaBoostClassifier(n_estimators=40).fit(X, y)

print(f"The first stump gets {model.truncate(1).score(X, y):.0%} of the points right.")
print(f"All {model.n_estimators_} together get {model.score(X, y):.0%}.")

plot.boosting_in_2d(model, X, y).savefig("boosting_in_2d.png", dpi=90)
print("Wrote boosting_in_2d.png")
