import pytest

from stumpwise.plot.style import percent, shortened


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0.0%"), (1, "100.0%"), (0.174, "17.4%"), (0.0003, "0.03%"), (0.99996, "99.996%")],
)
def test_only_none_and_all_read_as_such(share, text):
    assert percent(share) == text


def test_long_labels_are_cut_unless_two_would_look_alike():
    assert shortened(["a" * 40 + "z", "b"], 8) == ["aaaa\N{HORIZONTAL ELLIPSIS}aaz", "b"]
    alike = [f"{'a' * 20}{middle}{'a' * 20}" for middle in "xy"]
    assert shortened(alike) == alike
