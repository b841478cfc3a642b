from stumpwise.data.task import Task
from stumpwise.estimators.tuned.recipes import EFFORTS, Cookbook


def lineup(task=Task.CLASSIFICATION, n_rows=5000, scouted=100, **fixed):
    cookbook = Cookbook(
        task, EFFORTS["full"], fixed, n_rows, 2 * (task is Task.CLASSIFICATION), [["hour", 0]]
    )
    return cookbook.lineup(scouted, [["ratio", 1, 2]])


def test_a_table_that_is_soon_overfitted_gets_short_steps():
    assert lineup(scouted=8)[0]["learning_rate"] < lineup(scouted=128)[0]["learning_rate"] / 3


def test_deep_trees_on_a_large_table_have_large_leaves():
    for each in lineup(Task.REGRESSION, 1_000_000, loss="linear"):
        assert min(2 ** each["max_depth"], 1_000_000 / each["min_samples_leaf"]) <= 8_000


def test_many_classes_are_drawn_by_weight_unless_rows_are_few_or_the_user_says():
    def drawing(n_rows, n_classes=5, **fixed):
        cookbook = Cookbook(Task.CLASSIFICATION, EFFORTS["full"], fixed, n_rows, n_classes, [])
        recipes = [cookbook.scout(), *cookbook.lineup(100, [])]
        return {(each.get("sampling"), each.get("subsample")) for each in recipes}

    assert drawing(5000) == {("weighted", 1.0)}
    assert drawing(40_000) == {("weighted", 0.5)}
    assert drawing(500) == drawing(5000, 2) == drawing(5000, algorithm="SAMME") == {(None, None)}
    assert drawing(40_000, subsample=1.0) == {(None, 1.0)}


def test_no_recipe_is_tried_twice():
    fixed = {"max_depth": 1, "min_samples_leaf": 1, "max_features": None, "splitter": "best"}
    fixed |= {"n_estimators": 9, "learning_rate": 1.0, "algorithm": "real", "max_bins": 9}
    chosen = lineup(l2_regularization=1, subsample=1.0, **fixed)
    assert sorted(len(each["derived"]) for each in chosen) == [1, 2]
