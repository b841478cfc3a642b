import numpy as np
import pandas as pd
import pytest

from stumpwise.cli import main

SETTINGS = ["--rounds", "20", "--max-depth", "3", "--learning-rate", "1", "--min-samples-leaf", "1"]
SETTINGS += ["--subsample", "1", "--max-features", "1.0"]


@pytest.fixture(scope="session")
def table():
    """600 rows with awkward names. The target of row 8, counted from 1, is far off."""

    def make(kind, seed=0):
        rng = np.random.default_rng(seed)
        income, gappy = rng.normal(size=(2, 600)).round(3)
        shop = rng.choice(["$b_2$", "</svg><i>", "北京"], 600)
        income[7], gappy[7] = 2.5, 1.0
        signal = 3 * income + gappy + (shop == "北京") + rng.normal(size=600) / 2
        signal[7] = -12
        gappy[::10] = np.nan
        cuts = {"two": [0], "many": [-2, 0, 2], "number": None}[kind]
        labels = np.array(["<b>x</b>", "$a_1$", "收入 & co", "_d"])
        target = signal.round(2) if cuts is None else labels[np.digitize(signal, cuts)]
        return pd.DataFrame({"收入": income, "$a_1$": gappy, "<b>x</b>": shop, "<u>y</u>": target})

    return make


@pytest.fixture(scope="session")
def fit():
    """Run `fit` on a table, with every setting fixed, and leave its files in a folder."""

    def run(folder, frame, *words):
        frame.to_csv(folder / "data.csv", index=False)
        is_number = frame["<u>y</u>"].dtype.kind == "f"
        variant = ["--loss", "linear"] if is_number else ["--algorithm", "samme"]
        files = [folder / "data.csv", "-o", folder / "model.json"]
        assert main(["fit", *map(str, [*files, *SETTINGS, *variant, *words])]) == 0

    return run
