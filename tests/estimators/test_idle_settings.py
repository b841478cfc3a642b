import pytest
from problems import noisy_rows
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from stumpwise import AdaBoostClassifier

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("others", "idle", "remedy"),
    [
        ({}, {"max_leaf_nodes": 31}, "Raise max_depth"),
        ({"max_depth": 3}, {"max_leaf_nodes": 9}, "only 8 leaves"),
        ({"estimator": DecisionTreeClassifier(max_depth=2)}, {"max_depth": 3}, "estimator__max_"),
        ({"algorithm": "logit"}, {"criterion": "entropy"}, "least squares"),
        ({}, {"sampling": "weighted"}, 'algorithm="logit"'),
        ({"algorithm": "logit", "estimator": GaussianNB()}, {"sampling": "weighted"}, "GaussianNB"),
        ({}, {"n_iter_no_change": 1}, "early_stopping=True"),
        ({"estimator": GaussianNB()}, {"max_bins": 4}, "GaussianNB"),
    ],
)
def test_a_setting_with_no_effect_says_so(others, idle, remedy):
    X, y = noisy_rows(60, 2)
    plain = AdaBoostClassifier(n_estimators=3, **others)
    with pytest.warns(UserWarning, match=f"{next(iter(idle))}=.* has no effect.*{remedy}") as said:
        warned = clone(plain).set_params(**idle).fit(X, y)
    assert [each.filename for each in said] == [__file__]
    assert (warned.votes(X) == plain.fit(X, y).votes(X)).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 3, "max_leaf_nodes": 8},
        {"max_depth": None, "max_leaf_nodes": 31},
        {"estimator": DecisionTreeClassifier(max_depth=2), "max_depth": 2},
        {"early_stopping": True, "n_iter_no_change": 5},
    ],
)
def test_settings_that_count_bring_no_warning(settings):
    assert len(AdaBoostClassifier(n_estimators=2, **settings).fit(*noisy_rows(60, 2)))
