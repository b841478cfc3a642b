"""Hashes that tell which rows of an encoded table are copies of each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.table import Matrix, is_sparse


def fingerprints(matrix: Matrix) -> NDArray[np.uint64]:
    """A 64-bit hash of each row. Zeros add nothing, so sparse and dense rows agree."""
    salts = np.random.default_rng(0).integers(2**63, size=matrix.shape[1], dtype=np.uint64) * 2 + 1

    def hashed(values: NDArray[Any], salt: Any) -> NDArray[np.uint64]:
        bits = np.where(np.isnan(values), np.nan, values.astype(np.float64) + 0.0).view(np.uint64)
        for _ in range(2):
            bits = (bits ^ (bits >> 32)) * salt
        return bits

    if is_sparse(matrix):
        running = np.zeros(matrix.nnz + 1, np.uint64)
        np.cumsum(hashed(matrix.data, salts[matrix.indices]), out=running[1:])
        return np.diff(running[matrix.indptr])
    totals = np.zeros(len(matrix), np.uint64)
    for column, salt in zip(matrix.T, salts, strict=True):
        totals += hashed(column, salt)
    return totals


def scrambled(keys: NDArray[np.integer], salt: int = 0) -> NDArray[np.uint64]:
    """A hash of each integer, with every bit as good as random (Steele, Lea and Flood, 2014)."""
    bits: NDArray[Any] = keys.astype(np.uint64) + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


def digest(matrix: Matrix, targets: NDArray[np.number]) -> int:
    """One number for all the rows, in any order. Parts' add up, modulo 2**64.

    It is taken in float32, as two programs may read a file's number a last bit apart.
    """
    columns = [*(matrix.toarray() if is_sparse(matrix) else matrix).T, targets]
    with np.errstate(over="ignore"):
        return int(scrambled(fingerprints(np.array(columns, np.float32).T)).sum())
