"""The real tables beside the suite, read from the folder that STUMPWISE_DATA names."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets


class Table(NamedTuple):
    name: str
    X: pd.DataFrame
    y: np.ndarray
    regression: bool = False
    n_training: int | None = None  # where its standard split falls, if it has one


def _table(name: str, frame: pd.DataFrame, target: Any, **details: Any) -> Table:
    X = frame.drop(columns=target)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X.columns = [f"x{j}" for j in range(X.shape[1])]  # LightGBM refuses some of the real names
    return Table(name, X, frame[target].to_numpy(), **details)


def real_tables(folder: Path) -> Iterator[Table]:
    def read(*files: str, **options: Any) -> pd.DataFrame:
        parts = [pd.read_csv(folder / file, skipinitialspace=True, **options) for file in files]
        return pd.concat(parts, ignore_index=True)

    yield _table("letter", read("letter.csv.gz"), "letter", n_training=16_000)
    yield _table("satimage", read("satimage.csv.gz"), "class", n_training=4435)
    adult = read("adult_train.csv.gz", "adult_test.csv.gz")
    adult["income"] = adult["income"].str.rstrip(".")
    yield _table("adult", adult, "income", n_training=32_561)
    colic = read("horseColicTraining2.txt", "horseColicTest2.txt", sep="\t", header=None)
    yield _table("horse colic", colic, 21, n_training=299)
    X, y, X_test, y_test = datasets.load_svmlight_files(
        [folder / "agaricus.txt.train", folder / "agaricus.txt.test"]
    )
    mushrooms = pd.DataFrame(np.vstack([X.toarray(), X_test.toarray()]))
    yield _table("agaricus", mushrooms.assign(y=np.append(y, y_test)), "y", n_training=len(y))
    yield _table("spambase", read("spambase.csv.gz"), "spam")
    titanic = read("titanic_train.csv").drop(columns=["PassengerId", "Name", "Ticket", "Cabin"])
    yield _table("titanic", titanic, "Survived")
    red_wine = read("winequality-red.csv", sep=";")
    yield _table("red wine", red_wine, "quality")
    yield _table("skin", read("skin.csv.gz"), "skin")
    # Two classes: with all 23, default LightGBM diverges, which would flatter the mean.
    traffic = read("kddcup99_10pct.csv.gz")
    yield _table("kddcup99", traffic.assign(label=traffic["label"] == "normal."), "label")
    yield _table("red wine", red_wine, "quality", regression=True)
    yield _table("california", read("california.csv.gz"), "median_house_value", regression=True)
