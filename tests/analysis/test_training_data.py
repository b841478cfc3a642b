import pytest

from stumpwise.analysis.roles import Roles
from stumpwise.analysis.training_data import read_training_data
from stumpwise.tables import ReadOptions


@pytest.mark.parametrize(
    ("targets", "given", "task", "first"),
    [
        (["1.0", "-1"] * 20, None, "classification", 1),
        (["0.5", "1.5"] * 20, None, "classification", "0.5"),
        ([3, 4, 5, 6] * 10, None, "classification", 3),
        ([3, 4, 5, 6] * 10, "regression", "regression", 3),
        ([0.5, 1, 1.5] * 10, None, "regression", 0.5),
        (range(1, 11), None, "regression", 1),
        (list(range(30)) * 5, None, "regression", 0),
        (list(range(30)) * 5, "classification", "classification", 0),
    ],
)
def test_the_task_follows_from_the_target(tmp_path, targets, given, task, first):
    (path := tmp_path / "data").write_text("x,y\n" + "".join(f"1,{y}\n" for y in targets))
    data = read_training_data(path, ReadOptions(), Roles(task=given))
    assert (data.task, data.y[0]) == (task, first)


def test_a_counter_is_judged_before_rows_are_left_out(tmp_path):
    rows = "".join(f"{n},{n % 7},{('a', 'b', '')[n % 3]}\n" for n in range(60))
    (path := tmp_path / "data").write_text("index,x,y\n" + rows)
    assert list(read_training_data(path, ReadOptions(), Roles()).dropped) == ["index"]


def test_labels_that_differ_by_a_full_stop_are_pointed_out(tmp_path):
    (path := tmp_path / "data").write_text("x,y\n1,yes\n2,yes.\n3,no.\n")
    assert "both 'yes' and 'yes.'" in read_training_data(path, ReadOptions(), Roles()).notes[-1]
