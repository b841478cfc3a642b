import pytest
from file_forms import FORMS

from stumpwise.errors import InputError

NUMBERS = [str(n / 2) for n in range(30)]


@pytest.mark.parametrize("strays", [["oops"], ["1o", "oops"], ["unknown"] * 12, ["3 kg"]])
def test_strays_among_numbers_are_refused(column, strays):
    with pytest.raises(InputError, match=f"'x' holds numbers, but '{strays[0]}' at line 32"):
        column(*NUMBERS, *strays)


def test_the_remedies_work(column):
    assert column(*NUMBERS, "oops", missing="oops")[-2:] == [14.5, None]
    assert column(*NUMBERS, "oops", text="x")[-2:] == ["14.5", "oops"]
    assert column("1", "-999", missing=["-999"]) == [1, None]


def test_a_real_mix_is_text(column):
    tickets = [*map(str, range(1000, 1030)), *(f"PC {n}" for n in range(10))]
    assert column(*tickets) == tickets
    diagnoses = [*map(str, range(400, 800)), *["V57", "V58", "V53", "E909"] * 3]
    assert column(*diagnoses) == diagnoses
    doors = ["2", "3", "4", "5more"] * 5
    assert column(*doors) == doors


@pytest.mark.parametrize(
    "cells",
    [
        ["00123", "123", "45"],
        [f"{n} {street} St" for n in range(12) for street in ("Main", "High", "Elm")],
        ["3G", "4G", "5G"],
        ["Marketing 2020", "Marketing 2021"],
        ["1 star", "5 stars"] * 5,
        ["59:30", "45:10", "1:02:03", "1:10:00"],
        ["5 kg", "900 g"] * 9,
    ],
)
def test_cells_that_are_not_one_quantity_stay_text(column, cells):
    assert column(*cells) == cells


def test_a_bare_number_among_percentages_must_be_a_share(column):
    with pytest.raises(InputError, match="'10' at line 32"):
        column(*(f"{n}%" for n in range(30)), "10")


def test_text_that_is_mostly_numbers_is_noted(column, notes):
    column(*NUMBERS, *(f"<{n}" for n in range(9)))
    assert "Read 'x' as text, though most cells are numbers" in notes()
    column("1", "a", "b")
    assert notes() == ""


def test_a_number_for_no_value_is_known_in_any_spelling(column, read):
    assert column("1.5", "-999.0", "-9.99e2", missing=-999) == [1.5, None, None]
    parquet = FORMS["parquet"](["x", "y"], [[-999, -999.0], [1, 0.5]])
    assert read(parquet, missing="-999") == {"x": [None, 1], "y": [None, 0.5]}
