"""`read_table` beside pyarrow's own typed read: time and memory, at two sizes."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

N_COLUMNS = 30
READERS = {"pyarrow": "pyarrow.csv:read_csv", "stumpwise": "stumpwise:read_table"}

# Each reader gets a process of its own, so that its peak memory is its own.
_MEASURE = """
import pkgutil, sys, time
import pyarrow as pa
read, path = pkgutil.resolve_name(sys.argv[1]), sys.argv[2]
times = []
for _ in range(3):
    start = time.perf_counter()
    read(path)
    times.append(time.perf_counter() - start)
print(min(times), pa.default_memory_pool().max_memory())
"""


def make_table(n_rows: int, mixed: bool) -> pa.Table:
    """Measurements alone or, if `mixed`, also counts, gaps, labels and dates."""
    rng = np.random.default_rng(0)
    columns = [pa.array(rng.normal(size=n_rows).round(6)) for _ in range(N_COLUMNS)]
    if mixed:
        columns[:8] = [pa.array(rng.integers(0, 10**digits, n_rows)) for digits in range(1, 9)]
        for j in range(8, 12):
            columns[j] = pa.array(
                rng.lognormal(size=n_rows).round(2), mask=rng.random(n_rows) < 0.1
            )
        for j in range(12, 16):
            columns[j] = pa.array([f"kind {k}" for k in range(20)]).take(
                rng.integers(0, 20, n_rows)
            )
        columns[16] = pa.array(rng.integers(15_000, 20_000, n_rows).astype("M8[D]"))
    return pa.table(columns, names=[f"x{j}" for j in range(N_COLUMNS)])


def measure(reader: str, path: Path) -> tuple[float, float]:
    """Seconds, the best of three, and the peak of Arrow's memory in MB."""
    output = subprocess.check_output([sys.executable, "-c", _MEASURE, reader, path])
    seconds, peak = map(float, output.split())
    return seconds, peak / 2**20


def run(quick: bool) -> None:
    print(f"Reading a CSV file of {N_COLUMNS} columns (target: within 2x of pyarrow's time)")
    print(f"{'cells':8}{'rows':>10}{'pyarrow':>20}{'stumpwise':>20}{'time ratio':>12}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for mixed in (False, True):
            for n_rows in (20_000, 200_000) if quick else (100_000, 1_000_000):
                pyarrow.csv.write_csv(make_table(n_rows, mixed), path)
                theirs, ours = (measure(reader, path) for reader in READERS.values())
                figures = "".join(f"{s:9.2f} s {mb:5.0f} MB" for s, mb in (theirs, ours))
                name = "mixed" if mixed else "numbers"
                print(f"{name:8}{n_rows:10,}{figures}{ours[0] / theirs[0]:11.2f}x")
