"""Files as people save them, read into Arrow tables.

source -> text -> delimited, arff, json_rows, libsvm     Each format gives a `grid`: named columns
       -> workbook, parquet                              of cells, as they were typed.

cells -> kinds -> conversion    What the cells hold, what that makes a column, and its values.
reader                          Both steps, whole or in batches.
"""

from stumpwise.tables.options import ReadOptions
from stumpwise.tables.reader import open_file, read_table

__all__ = ["ReadOptions", "open_file", "read_table"]
