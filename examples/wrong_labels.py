"""Wrong labels draw AdaBoost's weight and spoil its later rounds. `suspects` finds them.

Run: python examples/wrong_labels.py
"""

import numpy as np
from matplotlib import pyplot

from stumpwise import AdaBoostClassifier, plot, trace

generator = np.random.default_rng(0)
X, X_test = generator.normal(size=(400, 2)), generator.normal(size=(5000, 2))
right, y_test = X.sum(axis=1) > 0, X_test.sum(axis=1) > 0
flipped = generator.permutation(400) < 40
y = right ^ flipped

booster = AdaBoostClassifier(n_estimators=200, max_depth=4)
record = trace(booster, X, y)
model, held = record.estimator, [each.weights[flipped].sum() for each in record.rounds]
suspected = model.suspects(X, y)[:40]
kept = np.delete(np.arange(400), suspected)

fits = {
    "the right labels": (X, right),
    "40 flipped": (X, y),
    "less 40 suspects": (X[kept], y[kept]),
}
errors = {name: 1 - booster.fit(*rows).score(X_test, y_test) for name, rows in fits.items()}
print(f"The 40 flipped rows start with 10% of the weight, and reach {max(held):.0%}.")
print(f"Of the first 40 suspects, {flipped[suspected].sum()} are flipped rows.")
for name, error in errors.items():
    print(f"Test error with {name}: {error:.1%}")

figure, (left, middle, last) = pyplot.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
plot.error_by_round(model, X, y, X_test, y_test, ax=left)
left.set_title("Later rounds fit the wrong labels")
middle.plot(100 * np.array([0.1, *held]))
middle.set(xlabel="Round", ylabel="Their share of the weight (%)", ylim=(0, None))
middle.set_title("The flipped tenth of the rows")
last.scatter(*X[y].T, s=12, marker="^", color="#E69F00", label="labelled True")
last.scatter(*X[~y].T, s=12, color="#0072B2", label="labelled False")
last.scatter(*X[suspected].T, s=80, facecolors="none", edgecolors="black", label="suspected")
last.set(title="The first 40 suspects", xlabel="x0", ylabel="x1")
last.legend(loc="lower left", fontsize="small")
figure.savefig("wrong_labels.png", dpi=75)
print("Wrote wrong_labels.png")
