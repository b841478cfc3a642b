import pytest

from stumpwise import read_table


@pytest.fixture
def read(tmp_path):
    """Read these bytes or this text as a file, into a dict of columns."""

    def read_content(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options).to_pydict()

    return read_content


@pytest.fixture
def column(read):
    """Read these cells as a file's first column."""

    def read_cells(*cells, **options):
        return read("x\ty\n" + "".join(f"{cell}\tw\n" for cell in cells), **options)["x"]

    return read_cells
