"""The largest input that is read. Past a limit, a file is refused before it costs much."""

from stumpwise.errors import InputError

MAX_COLUMNS = 100_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_BYTES = 32 * 2**20
MAX_BLANK_BYTES = 32 * 2**20  # of compressed or piped data
MAX_EMPTY_LINES = 2**20  # on end: a sheet has no more rows
MAX_SHEET_CELLS = 100_000_000
MAX_EMPTY_SHEET_CELLS = 3_000_000
MOST_EMPTY_FOR_EACH_FILLED = 50  # besides those
MAX_WORKBOOK_EXPANSION = 200
MAX_LIBSVM_INDEX = 2**25
MAX_UNUSED_LIBSVM_INDEX = 2**20  # in training, where each column takes memory
MAX_FILE_CLASSES = 2_000


def check_columns(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"It has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Check the line ends, or save wide and sparse data in LIBSVM format."
        )


def check_line(n_bytes: int) -> None:
    if n_bytes > MAX_LINE_BYTES:
        raise InputError(
            f"It has a line longer than the limit of {MAX_LINE_BYTES >> 20} MB. "
            "Check that it is a table, with one row on each line."
        )


def check_cells(row: list[str], place: str) -> list[str]:
    if max(map(len, row), default=0) > MAX_CELL_CHARACTERS:
        raise cell_too_long(place)
    return row


def cell_too_long(place: str) -> InputError:
    return InputError(
        f"A cell at {place} is longer than the limit of {MAX_CELL_CHARACTERS:,} characters. "
        "Shorten it, or close the quotation mark that opens it."
    )
