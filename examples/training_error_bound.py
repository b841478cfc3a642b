"""Why boosting works: each round lowers a bound on the training error, by its factor Z.

Run: python examples/training_error_bound.py
"""

from matplotlib import pyplot
from sklearn.datasets import make_moons

from stumpwise import AdaBoostClassifier, plot, trace

X, y = make_moons(80, noise=0.15, random_state=0)
record = trace(AdaBoostClassifier(n_estimators=60, criterion="error"), X, y)

print("Round  Product of Z  Exponential loss  Training error")
for r in record.rounds[::10]:
    print(
        f"{r.number:5}  {r.z_product:12.4f}  {r.exponential_loss:16.4f}  {r.ensemble_error:14.4f}"
    )

figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, 4), layout="constrained")
plot.error_bound(record, ax=left)
plot.row_weights(record, top=20, ax=right)
figure.savefig("training_error_bound.png", dpi=80)
print("Wrote training_error_bound.png")
