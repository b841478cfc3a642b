"""The names of the columns that `stumpwise predict` and the exports answer in."""

PREDICTION = "prediction"


def probability_name(label: object) -> str:
    return f"probability_{label}"


def apart_from(ours: list[str], kept: list[str]) -> list[str]:
    """A kept column called `prediction` becomes `input_prediction`."""
    taken, names = {*ours, *kept}, []
    for name in kept:
        clashes = name in ours
        while clashes and name in taken:
            name = f"input_{name}"
        names.append(name)
    return names
