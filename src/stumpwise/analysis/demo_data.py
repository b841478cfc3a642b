"""The data set of `stumpwise demo`, which needs no file and no network."""

import numpy as np
import pyarrow as pa
from sklearn.datasets import load_breast_cancer

from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.analysis.reading import kinds_note
from stumpwise.data.task import Task


def demo_data() -> LabelledRows:
    source = load_breast_cancer()
    X = pa.table(list(source.data.T), names=source.feature_names.tolist())
    y = source.target_names[source.target]
    notes = (
        f"The Wisconsin breast cancer data (Wolberg, Street and Mangasarian): {len(y)} tumours.",
        "The target is 'diagnosis': benign or malignant.",
        kinds_note(X),
    )
    return LabelledRows(
        X, y, None, np.arange(len(y)), "diagnosis", Task.CLASSIFICATION, notes=notes
    )
