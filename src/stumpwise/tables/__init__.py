"""Files as people save them, read into Arrow tables.

source -> text -> delimited, arff      grid: named columns of cells as they were typed
       -> workbook, parquet            kinds: each column as numbers, dates or labels
       -> text -> libsvm               reader: both steps, whole or in batches
"""

from stumpwise.tables.options import ReadOptions
from stumpwise.tables.reader import open_file, read_table

__all__ = ["ReadOptions", "open_file", "read_table"]
