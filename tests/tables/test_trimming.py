import pytest
from file_forms import FORMS

from stumpwise.errors import InputError
from stumpwise.tables import ReadOptions, open_file

NAMES = ["team", "age", "spend"]
TEAMS = [[[f"team {k}", 20 + k + n, 1.5 * n + k] for n in range(1, 5)] for k in range(3)]
ROWS = [row for team in TEAMS for row in team]


def total(label, rows):
    return [label, *(sum(row[j] for row in rows) for j in (1, 2))]


def test_a_row_of_totals_is_left_out(read):
    assert read("firm,x\nShell,1\nEni,2\nTotal,3\n") == {"firm": ["Shell", "Eni"], "x": [1, 2]}
    assert read("firm,x\nTotal,1\nEni,2\nTotal,3\n")["x"] == [1, 2, 3]
    assert read("firm,x\nShell,1\nEni,2\nTotal,2\n")["x"] == [1, 2, 2]


@pytest.mark.parametrize("form", ["workbook", "clean", "decimal commas"])
@pytest.mark.parametrize("label", ["{} Total", "Subtotal", "Total for {}"])
def test_subtotals_are_left_out(read, notes, form, label):
    rows = [row for team in TEAMS for row in [*team, total(label.format(team[0][0]), team)]]
    for below in ([], [total("Grand Total", ROWS)]):
        assert read(FORMS[form](NAMES, rows + below)) == read(FORMS[form](NAMES, ROWS))
    read(FORMS[form](NAMES, rows))
    assert "subtotals" in notes()


def test_rows_that_are_only_called_totals_are_data(read):
    rows = [row for team in TEAMS for row in [*team, ["total loss", 30, 2.5]]]
    assert len(read(FORMS["clean"](NAMES, rows))["age"]) == len(rows)


def test_a_fault_below_a_subtotal_is_placed_by_its_line(read):
    rows = [row for team in TEAMS for row in [*team, total("Total", team)]]
    with pytest.raises(InputError, match="'oops' at line 17"):
        read(FORMS["clean"](NAMES, [*rows, ["team 3", "oops", 1]]))


@pytest.mark.parametrize("form", ["workbook", "clean"])
def test_footnotes_are_left_out_but_not_a_thin_row(read, form):
    def teams(*below):
        return read(FORMS[form](NAMES, [*ROWS, *([cell, None, None] for cell in below)]))["team"]

    assert teams(None, "Figures from the shop", "Draft") == teams("Source: CRM") == teams()
    assert teams("team 4") == [*teams(), "team 4"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("x,y\n,\n1,a\n,\n\n2,b\n,\n,\n", [None, 1, None, 2]), ("x\n1\n\n2\n\n", [1, None, 2])],
)
def test_gaps_between_rows_can_be_kept(tmp_path, text, expected):
    (path := tmp_path / "table").write_text(text)
    with open_file(path, ReadOptions(), keep_gaps=True) as file:
        assert file.read()["x"].to_pylist() == expected
