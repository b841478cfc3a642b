"""A model that was fitted in Python, given files whose columns have changed type."""

import numpy as np
import pandas as pd
import pytest

from stumpwise import AdaBoostClassifier
from stumpwise.cli import main

Y = np.arange(60) % 3 == 0
WORDS = pd.Series(np.where(Y, "north", "south"))
DAYS = pd.Series(pd.to_datetime(np.where(Y, "2024-01-05 10:00", "2024-01-05 11:00")))
ZONED = DAYS.dt.tz_localize("Asia/Tokyo")


def predict(folder, trained, given, suffix):
    AdaBoostClassifier().fit(pd.DataFrame({"c": trained}), Y * 1).save(folder / "model.json")
    rows, path = pd.DataFrame({"c": given, "other": 1}), folder / f"new.{suffix}"
    getattr(rows, f"to_{suffix}")(path, index=False)
    return main(["predict", str(folder / "model.json"), str(path), "-o", str(folder / "out.csv")])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (Y.astype(str), Y),
        (Y, np.where(Y, "true", "false")),
        (pd.Categorical(Y + 1), Y + 1.0),
        (DAYS.astype(str), DAYS),
        (ZONED, ZONED.dt.tz_convert("Europe/Paris")),
    ],
)
def test_the_same_value_in_another_type_is_matched(tmp_path, trained, given, suffix):
    assert predict(tmp_path, trained, given, suffix) == 0
    assert pd.read_csv(tmp_path / "out.csv").iloc[:, 0].tolist() == Y.tolist()


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("trained", "given", "cause"),
    [(WORDS, WORDS.astype("category").cat.codes, "codes"), (ZONED, DAYS, "time zone")],
)
def test_a_type_that_cannot_be_right_is_refused(tmp_path, capsys, trained, given, cause, suffix):
    assert predict(tmp_path, trained, given, suffix) != 0
    message = capsys.readouterr().err
    assert "'c'" in message
    assert cause in message
    assert not (tmp_path / "out.csv").exists()
