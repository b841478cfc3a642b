import pytest

from stumpwise import read_table
from stumpwise.tables import ReadOptions, open_file


@pytest.fixture
def read(tmp_path):
    """Read these bytes or this text as a file, into a dict of columns."""

    def read_content(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options).to_pydict()

    return read_content


@pytest.fixture
def notes(tmp_path):
    """What a command would say about the file that `read` or `column` read last."""

    def notes_on_reading():
        with open_file(tmp_path / "table", ReadOptions()) as file:
            file.read()
            return " ".join(file.grid.notes)

    return notes_on_reading


@pytest.fixture
def column(read):
    """Read these cells as a file's first column."""

    def read_cells(*cells, **options):
        return read("x\ty\n" + "".join(f"{cell}\tw\n" for cell in cells), **options)["x"]

    return read_cells
