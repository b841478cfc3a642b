"""How the rows of a model's training file belong together, which later scores must respect too."""

from typing import Literal, NamedTuple


class SplitColumns(NamedTuple):
    """The columns by which rows are held out. With neither, they are drawn at random."""

    group: str | None = None
    time: str | None = None

    @property
    def kind(self) -> Literal["random", "group", "time"]:
        return "time" if self.time is not None else "random" if self.group is None else "group"
