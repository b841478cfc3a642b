import pytest

from stumpwise.errors import InputError

NUMBERS = [str(n / 2) for n in range(30)]


@pytest.mark.parametrize("strays", [["oops"], ["#DIV/0!", "1o"], ["unknown"] * 12, ["3 kg"]])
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
    doors = ["2", "3", "4", "5more"] * 5
    assert column(*doors) == doors
