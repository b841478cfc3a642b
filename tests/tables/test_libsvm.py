import pytest
from sklearn.datasets import load_svmlight_file

from stumpwise import read_table
from stumpwise.errors import InputError
from stumpwise.tables import libsvm


def test_lines_become_a_label_and_two_lists(read):
    table = read("# a comment\n-1\n+1 qid:3 7:1.5 2:-2e0 # why\r\n\n1\t0:3\n")
    assert table == {
        "label": [-1, 1, 1],
        "indices": [[], [2, 7], [0]],
        "values": [[], [-2, 1.5], [3]],
    }


@pytest.mark.parametrize("pair", ["3", "a:1", "3:x", "-3:1", "1:2"])
def test_a_broken_pair_is_named(read, pair):
    with pytest.raises(InputError, match="At line 3"):
        read(f"1 1:1\n\n0 1:1 {pair}\n")


def test_agaricus_is_what_scikit_learn_reads(data_dir):
    table = read_table(data_dir / "agaricus.txt.test")
    X, y = load_svmlight_file(data_dir / "agaricus.txt.test")
    assert (libsvm.as_matrix(table, X.shape[1], first_index=1) != X).nnz == 0
    assert table["label"].to_pylist() == y.tolist()


@pytest.mark.parametrize("text", ["1,2 1:1\n3 2:1\n", "3 2:1\n1,2 1:1\n"])
def test_several_labels_are_refused(read, text):
    with pytest.raises(InputError, match="multi-label"):
        read(text)


def test_times_are_not_pairs(read):
    assert read("1\t12:30\n0\t9:45\n")["column2"] == [45000, 35100]
    assert read("1 12:30 7\n0 12:45 8\n")["column3"] == [7, 8]
    assert read("1 1:25 2:30\n0 1:41 2:17\n")["values"] == [[25, 30], [41, 17]]


def test_an_index_below_the_base_is_refused(read):
    with pytest.raises(InputError, match=r"line 2, '0:1' has the index 0"):
        read("1 1:1\n0 0:1\n", index_base=1)


def test_a_few_rows_with_a_huge_index_are_not_trained_on(tmp_path):
    (path := tmp_path / "data").write_text("0 1:1\n1 33554432:1\n")
    with pytest.raises(InputError, match="only 2 values but the index 33,554,432"):
        libsvm.training_matrix(read_table(path))
