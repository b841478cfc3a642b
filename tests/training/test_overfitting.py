import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, make_hastie_10_2
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from stumpwise import AdaBoostClassifier


@pytest.mark.parametrize("last", [SVC(), KNeighborsClassifier()], ids=str)
def test_a_strong_learner_is_no_worse_boosted(last):
    learner, gains, reasons = make_pipeline(StandardScaler(), last), [], ""
    for seed in range(3):
        X, X_test, y, y_test = train_test_split(
            *load_breast_cancer(return_X_y=True), random_state=seed
        )
        model = AdaBoostClassifier(learner, n_estimators=10, random_state=seed).fit(X, y)
        gains.append(model.score(X_test, y_test) - clone(learner).fit(X, y).score(X_test, y_test))
        reasons += model.stop_reason_
    assert np.mean(gains) >= 0
    assert "more mistakes than the learner alone" in reasons


def test_a_weak_learner_keeps_its_rounds():
    learner = DecisionTreeClassifier(max_depth=3, class_weight="balanced")
    model = AdaBoostClassifier(learner, n_estimators=20, random_state=0)
    assert len(model.fit(*make_hastie_10_2(400, random_state=0))) == 20
