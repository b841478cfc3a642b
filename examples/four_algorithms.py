"""Discrete, Real and Gentle AdaBoost and LogitBoost, each with 400 stumps.

The problem is that of figure 10.2 in The Elements of Statistical Learning: ten Gaussian columns,
and the class says whether a point lies outside a sphere.

Run: python examples/four_algorithms.py
"""

from matplotlib import pyplot, ticker
from sklearn.datasets import make_hastie_10_2
from sklearn.tree import DecisionTreeClassifier

from stumpwise import AdaBoostClassifier

X, y = make_hastie_10_2(12_000, random_state=1)
X_train, y_train, X_test, y_test = X[:2000], y[:2000], X[2000:], y[2000:]

figure, ax = pyplot.subplots(figsize=(6.4, 4.2), layout="constrained")
names = {"SAMME": "Discrete", "real": "Real", "gentle": "Gentle", "logit": "LogitBoost"}
errors = {}
for (algorithm, name), dashes in zip(names.items(), ["-", "--", "-.", ":"], strict=True):
    model = AdaBoostClassifier(n_estimators=400, algorithm=algorithm).fit(X_train, y_train)
    curve = [(predicted != y_test).mean() for predicted in model.staged_predict(X_test)]
    ax.plot(range(1, len(curve) + 1), curve, dashes, label=f"{name}: {curve[-1]:.1%}")
    errors[name] = curve[-1]

for name, depth in {"one stump": 1, "one full tree": None}.items():
    tree = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X_train, y_train)
    errors[name] = 1 - tree.score(X_test, y_test)
    ax.axhline(errors[name], color="grey", linewidth=0.8)
    ax.text(120, errors[name] + 0.006, f"{name}: {errors[name]:.1%}", color="dimgrey")

for name, error in errors.items():
    print(f"{name:>13}: {error:5.1%} of the test rows wrong")
ax.set(xlabel="Round", ylabel="Test error", ylim=(0, 0.5))
ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))
ax.legend(loc=(0.66, 0.58))
figure.savefig("four_algorithms.png", dpi=80)
print("Wrote four_algorithms.png")
