"""Table 7.1 of Harrington's Machine Learning in Action: more stumps, and then overfitting.

This is the one example that needs other files: horseColicTraining2.txt and horseColicTest2.txt,
from the folder Ch07 of https://github.com/pbharrin/machinelearninginaction. Harrington made them
from the Horse Colic data of Mary McLeish and Matt Cecile, in the UCI Machine Learning Repository.

Run: python examples/horse_colic.py FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib import pyplot

from stumpwise import AdaBoostClassifier, plot

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, nargs="?", default=Path(), help="where the two files are")
files = [parser.parse_args().folder / f"horseColic{part}2.txt" for part in ("Training", "Test")]
if not all(file.exists() for file in files):
    parser.exit(1, f"Cannot find {files[0]} and {files[1]}.\n\n{__doc__}")
train, test = map(np.loadtxt, files)
X_train, y_train, X_test, y_test = train[:, :-1], train[:, -1], test[:, :-1], test[:, -1]

# The book's stump: the least weighted error over ten equal steps of each column.
model = AdaBoostClassifier(
    n_estimators=10_000, criterion="error", binning="uniform", max_bins=10, early_stopping=False
).fit(X_train, y_train)

print(f"Stumps  Training mistakes of {len(train)}  Test mistakes of {len(test)}")
for n_stumps in (1, 10, 50, 100, 500, 1_000, 10_000):
    first = model.truncate(n_stumps)
    on_train, on_test = (first.predict(X_train) != y_train), (first.predict(X_test) != y_test)
    print(f"{n_stumps:6}  {on_train.sum():24}  {on_test.sum():19}")

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
plot.error_by_round(model, X_train, y_train, X_test, y_test, ax=left)
left.set_xscale("log")
plot.roc(model.truncate(10), X_train, y_train, ax=right)
right.set_title("Ten stumps, on the training rows", fontsize="medium")
figure.savefig("horse_colic.png", dpi=90)
print("Wrote horse_colic.png")
